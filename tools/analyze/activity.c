#include "analyze/activity.h"

void activity_add_counts(struct activity *activity, const struct loop_summary_event *summary) {
  activity->turns += (double)summary->turns;
  activity->timeout_finite += (double)summary->timeout_finite;
  activity->timeout_infinite += (double)summary->timeout_infinite;
  activity->woken_by_event += (double)summary->woken_by_event;
  activity->woken_by_signal += (double)summary->woken_by_signal;
  distribution_add_encoded(&activity->timeouts, summary->timeouts, 1, 0);
  distribution_add_encoded(&activity->timer_lateness, summary->timer_lateness, 1, 0);
}

double activity_add_times(struct activity *activity, const struct loop_summary_event *summary,
                          double share) {
  double busy = 0;
  for (int i = 0; i < PHASE_COUNT; i++) {
    activity->phases[i] += share * (double)summary->phases[i];
    busy += (double)summary->phases[i];
  }
  activity->waited += share * (double)summary->waited;
  activity->probed += share * (double)summary->probed;
  distribution_add_encoded(&activity->spans, summary->spans, share, busy);
  return share * (busy + (double)summary->probed);
}

void activity_add_span(struct activity *activity, const uint64_t phases[PHASE_COUNT],
                       double length) {
  double whole = (double)span_length(phases);
  for (int i = 0; whole > 0 && i < PHASE_COUNT; i++)
    activity->phases[i] += (double)phases[i] * (length / whole);
  distribution_add(&activity->spans, length);
}

void activity_merge(struct activity *into, const struct activity *from, int sign) {
  add_signed(&into->turns, from->turns, sign);
  add_signed(&into->timeout_finite, from->timeout_finite, sign);
  add_signed(&into->timeout_infinite, from->timeout_infinite, sign);
  add_signed(&into->woken_by_event, from->woken_by_event, sign);
  add_signed(&into->woken_by_signal, from->woken_by_signal, sign);
  add_signed(&into->waited, from->waited, sign);
  add_signed(&into->probed, from->probed, sign);
  add_signed(&into->startup, from->startup, sign);
  for (int i = 0; i < PHASE_COUNT; i++)
    add_signed(&into->phases[i], from->phases[i], sign);
  distribution_merge(&into->spans, &from->spans, sign);
  distribution_merge(&into->timeouts, &from->timeouts, sign);
  distribution_merge(&into->timer_lateness, &from->timer_lateness, sign);
}

void activity_clear(struct activity *activity) {
  distribution_clear(&activity->spans);
  distribution_clear(&activity->timeouts);
  distribution_clear(&activity->timer_lateness);
  *activity = (struct activity){0};
}

double activity_time(const struct activity *activity) {
  double time = activity->waited + activity->probed + activity->startup;
  for (int i = 0; i < PHASE_COUNT; i++)
    time += activity->phases[i];
  return time;
}

double activity_utilization(const struct activity *activity) {
  double time = activity_time(activity);
  return time > 0 ? 1 - activity->waited / time : NAN;
}

double activity_saturation(const struct activity *activity) {
  double time = activity_time(activity);
  return time > 0 ? MIN(1, distribution_excess(&activity->spans, SATURATED_LAG) / time) : NAN;
}

double activity_lag(const struct activity *activity, double share) {
  double time = activity_time(activity);
  if (!(time > 0))
    return NAN;
  return share < 1 ? distribution_lag(&activity->spans, time, share) : activity->spans.max;
}

double activity_phase(const struct activity *activity, const struct loop *loop, enum phase phase) {
  if (process_lacks(loop->process, FIGURE_PHASES | FIGURE_LAG))
    return NAN;
  if (!process_lacks(loop->process, FIGURE_PENDING))
    return activity->phases[phase];
  if (phase == PHASE_POLL)
    return activity->phases[PHASE_POLL] + activity->phases[PHASE_PENDING];
  return phase == PHASE_PENDING ? NAN : activity->phases[phase];
}

double activity_turns(const struct activity *activity, const struct loop *loop) {
  return process_lacks(loop->process, FIGURE_TURNS) ? NAN : activity->turns;
}

static double turns_but(const struct activity *activity, const struct loop *loop, double others) {
  double turns = activity_turns(activity, loop);
  return turns < others ? 0 : turns - others;
}

double activity_zero_timeouts(const struct activity *activity, const struct loop *loop) {
  return turns_but(activity, loop, activity->timeout_finite + activity->timeout_infinite);
}

double activity_woken_by_timeout(const struct activity *activity, const struct loop *loop) {
  return turns_but(activity, loop,
                   activity->woken_by_event + activity->woken_by_signal + loop->is_waiting);
}
