#include "base/cli.h"
#include "launch/lttng_session.h"

bool lttng_session_start(struct lttng_session *session, const char *output, bool full_detail,
                         uint64_t tag) {
  (void)session, (void)output, (void)full_detail, (void)tag;
  return !fail(
      "there is no LTTng on macOS. Leave out --lttng, and uvscope writes the trace itself.");
}

void lttng_session_finish(struct lttng_session *session) {
  (void)session;
}
