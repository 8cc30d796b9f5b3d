// The schema as LTTng-UST tracepoints. LTTng includes this file many times, by design.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER uvscope
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "provider_events.h"

#if !defined(PROVIDER_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define PROVIDER_EVENTS_H

#include <lttng/tracepoint.h>

#include "events.h"

#define UST_u8(name) lttng_ust_field_integer(uint8_t, name, fields->name)
#define UST_u16(name) lttng_ust_field_integer(uint16_t, name, fields->name)
#define UST_u32(name) lttng_ust_field_integer(uint32_t, name, fields->name)
#define UST_u64(name) lttng_ust_field_integer(uint64_t, name, fields->name)
#define UST_i32(name) lttng_ust_field_integer(int32_t, name, fields->name)
#define UST_i64(name) lttng_ust_field_integer(int64_t, name, fields->name)
#define UST_text(name) lttng_ust_field_string(name, fields->name ? fields->name : "")
#define UST_phases(name) lttng_ust_field_array(uint64_t, name, fields->name, PHASE_COUNT)
#define UST_bytes(name)                                                                            \
  lttng_ust_field_sequence(uint8_t, name, fields->name.data, uint16_t, fields->name.size)
#define UST_FIELD(event, type, name) UST_##type(name)
#define UST_EVENT(name)                                                                            \
  LTTNG_UST_TRACEPOINT_EVENT(                                                                      \
      uvscope, name, LTTNG_UST_TP_ARGS(uint64_t, source, const struct name##_event *, fields),     \
      LTTNG_UST_TP_FIELDS(lttng_ust_field_integer_hex(uint64_t, source, source)                    \
                              FIELDS_##name(UST_FIELD, name)))

TRACE_EVENTS(UST_EVENT)

#endif

#include <lttng/tracepoint-event.h>
