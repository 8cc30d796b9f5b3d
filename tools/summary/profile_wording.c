#include "summary/profile_wording.h"

#include "summary/wording.h"

enum { SHOWN = 4 };
#define LEAST_SHOWN 0.02
#define MARGIN_WORTH_TELLING 0.06
#define LEAST_BLAMED 0.2

static const char *say_next(const char *text, const struct process *process,
                            const struct frame *frame, double share) {
  return say("%s%s%s %s", text ? text : "", text ? ", " : "", say_frame(process, frame),
             say_share(share));
}

const char *say_busiest(const struct process *process, const struct profile *profile) {
  g_autoptr(GArray) functions = profile_functions(profile);
  const char *text = NULL;
  for (guint i = 0; i < MIN(functions->len, SHOWN); i++) {
    const struct function_share *function = &g_array_index(functions, struct function_share, i);
    if (!i || function->self >= LEAST_SHOWN)
      text = say_next(text, process, function->frame, function->self);
  }
  if (!text)
    return say("too few samples to tell (%s)", say_number(profile->samples));
  double margin = profile_margin(profile);
  return margin > MARGIN_WORTH_TELLING ? say("%s; give or take %.0f points", text, 100 * margin)
                                       : text;
}

// Of a chain of callers with the same time, the innermost says most.
static int compare_totals(const void *a, const void *b) {
  const struct function_share *first = a;
  const struct function_share *second = b;
  int order = descending((float)first->total, (float)second->total);
  return order ? order : descending((float)first->own, (float)second->own);
}

const char *say_busiest_callers(const struct process *process, const struct profile *profile) {
  g_autoptr(GArray) functions = profile_functions(profile);
  g_array_sort(functions, compare_totals);
  const char *text = NULL;
  int shown = 0;
  FOR_EACH_VALUE (const struct function_share, function, functions) {
    if (function->frame->owner == OWNER_USER && function->total - function->self >= 0.05 &&
        shown++ < SHOWN)
      text = say_next(text, process, function->frame, function->total);
  }
  return text;
}

const char *say_busiest_routes(const struct profile *profile) {
  g_autoptr(GArray) requests = profile_requests(profile);
  return say_requests(requests, OF_REQUESTS);
}

const struct frame *profile_culprit(const struct profile *profile) {
  g_autoptr(GArray) functions = profile_functions(profile);
  const struct function_share *own = NULL;
  const struct function_share *dependency = NULL;
  FOR_EACH_VALUE (const struct function_share, function, functions) {
    if (function->own >= LEAST_BLAMED && (!own || function->own > own->own))
      own = function;
    if (!dependency && function->frame->package && function->self >= LEAST_BLAMED)
      dependency = function;
  }
  return own ? own->frame : dependency ? dependency->frame : NULL;
}
