// Follows a process that never stops showing new stacks.
#include "analyze/stacks.h"
#include "summary/follow.h"
#include "support/unit.h"
#include "support/write_event.h"

#define PERIOD ((uint64_t)(200 * MS))

enum { PERIODS = 200, STACKS_PER_PERIOD = 500, REUSE_DISTANCE = 12000, MOST_KEPT = 34000 };
enum { STALLING = 1, HANGING = 2 }; // two loops, each with the thread of the same number

static struct ctf_writer writer;
static uint64_t now = PERIOD;
static uint32_t last_number;

#define APPEND(...) APPEND_EVENT(writer, events, now, __VA_ARGS__)

// Its one frame has the stack's number as its line.
static uint32_t append_stack(void) {
  uint32_t frame = ++last_number;
  APPEND(frame, .frame = frame, .function = "work", .file = "/srv/app.js", .line = frame + 1);
  APPEND(stack, .stack = ++last_number, .frames = {(uint8_t *)&frame, sizeof frame});
  return last_number;
}

static uint32_t stack_of_stall(uint64_t start) {
  uint32_t newest = 2 + 2 * STACKS_PER_PERIOD * (uint32_t)(start / PERIOD);
  return newest > REUSE_DISTANCE ? newest - REUSE_DISTANCE : newest;
}

static void append_period(bool ends_hang) {
  for (int i = 0; i < STACKS_PER_PERIOD; i++)
    append_stack();
  APPEND(sample, .tid = STALLING, .time = now + PERIOD / 4, .stack = stack_of_stall(now));
  APPEND(span, .loop = STALLING, .serial = now, .start = now, .finished = true,
         .phases = {PERIOD / 2});
  if (now <= PERIODS * PERIOD)
    APPEND(span, .loop = HANGING, .serial = 1, .start = PERIOD, .finished = ends_hang,
           .phases = {now});
  now += PERIOD;
  APPEND(heartbeat, .time = now);
  ctf_writer_flush(&writer);
}

static void check_culprits(const struct slice *slice, void *counts) {
  FOR_EACH_VALUE (const struct moment, moment, slice->timeline) {
    const struct stall *stall = counted_stall(moment);
    assert_non_null(stall->blame.culprit);
    assert_int_equal(stall->blame.culprit->line,
                     stall->loop->id == HANGING ? 2 : stack_of_stall(stall->start));
    ((unsigned *)counts)[stall->loop->id]++;
  }
}

UNIT_TEST(old_stacks_go_and_every_culprit_is_named) {
  unsigned counts[HANGING + 1] = {0};
  g_autofree char *folder = g_dir_make_tmp("uvscope-stacks-XXXXXX", NULL);
  struct follower *follower =
      follower_open(folder, SECOND, (struct analyzer_options){0},
                    (struct slice_sink){check_culprits, counts, .moments = MOMENT_BIT(JUDGED)});
  assert_int_equal(ctf_writer_open(&writer, folder, "process-1", 0, (uint64_t)1 << 40), 0);
  APPEND(process, .format = TRACE_FORMAT, .identity = 1, .pid = 1, .start = now, .is_node = true,
         .stall = (uint64_t)(50 * MS));
  for (uint32_t id = STALLING; id <= HANGING; id++)
    APPEND(loop, .loop = id, .tid = id, .role = id == STALLING ? ROLE_MAIN : ROLE_WORKER,
           .stage = STAGE_READY, .start = now, .ready = now);
  uint32_t oldest = append_stack();
  APPEND(sample, .tid = HANGING, .time = now + PERIOD / 4, .stack = oldest);
  for (int period = 1; period <= PERIODS + 2; period++) {
    append_period(period == PERIODS);
    if (period % 50 == 0 || period > PERIODS)
      follower_update(follower);
  }
  assert_true(counts[STALLING] >= PERIODS);
  assert_int_equal(counts[HANGING], 1);

  const struct process *process = follower->analyzer->processes->pdata[0];
  unsigned kept = 0;
  for (uint32_t number = 1; number <= last_number; number++)
    kept += stack_store_get(process->tracker->stacks, number) != NULL;
  assert_in_range(kept, REUSE_DISTANCE, MOST_KEPT);
  follower_free(follower);
  ctf_writer_release(&writer);
  assert_true(g_spawn_sync(NULL, (char *[]){"rm", "-r", folder, NULL}, NULL, G_SPAWN_SEARCH_PATH,
                           NULL, NULL, NULL, NULL, NULL, NULL));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(old_stacks_go_and_every_culprit_is_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
