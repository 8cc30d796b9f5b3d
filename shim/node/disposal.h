// Keeps an isolate from being disposed of while another thread looks at it.
#pragma once

// On the isolate's thread, before it is disposed of.
void disposal_note(void *isolate);

// Holds up all disposals until the second call. Returns the calling thread's copy of a thread-local
// variable, in which each thread keeps the isolate that it last disposed of: V8 makes an isolate
// current while it takes it apart.
void *const *disposal_hold(void);
void disposal_allow(void);

// In a forked child.
void disposal_reset(void);
