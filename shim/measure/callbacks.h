// Learns the phase from the callbacks themselves: where libuv's public API takes a timer, idle,
// prepare, check or close callback, it is handed a thunk that notes the phase and calls the real
// one. That needs no private symbol, and adds no handle to the loop.
#pragma once

#include <stdbool.h>
#include <uv.h>

typedef void (*handle_callback)(uv_handle_t *handle);

// Once, before the rest.
void callbacks_load(void);

// HOOK_FILTER handlers. Any thread.
handle_callback callback_filter_timer(uv_handle_t *handle, handle_callback callback);
handle_callback callback_filter_idle(uv_handle_t *handle, handle_callback callback);
handle_callback callback_filter_prepare(uv_handle_t *handle, handle_callback callback);
handle_callback callback_filter_check(uv_handle_t *handle, handle_callback callback);
handle_callback callback_filter_close(uv_handle_t *handle, handle_callback callback);

// Between recordings on demand, no thunks are handed out.
void callbacks_set_dormant(bool is_dormant);

// On the loop's thread. Reports a gap if a started handle has no thunk, as when the compiler
// inlined its start function. In a recording on demand, it gives each a thunk instead.
void callbacks_check_wrapped(const uv_loop_t *uv);

// On the helper, since a filter may call nothing.
void callbacks_report_gaps(void);
