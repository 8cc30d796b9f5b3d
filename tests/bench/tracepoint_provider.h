#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER yardstick
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoint_provider.h"

#if !defined(TRACEPOINT_PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define TRACEPOINT_PROVIDER_H

#include <lttng/tracepoint.h>

#define INTEGER(name) lttng_ust_field_integer(long, name, value)
LTTNG_UST_TRACEPOINT_EVENT(yardstick, ten_integers, LTTNG_UST_TP_ARGS(long, value),
                           LTTNG_UST_TP_FIELDS(INTEGER(a) INTEGER(b) INTEGER(c) INTEGER(d)
                                                   INTEGER(e) INTEGER(f) INTEGER(g) INTEGER(h)
                                                       INTEGER(i) INTEGER(j)))

#endif

#include <lttng/tracepoint-event.h>
