#include "summary/gate/run.h"

#include "summary/measures.h"
#include "analyze/stalls.h"
#include "summary/gate/allow.h"
#include "summary/gate/own_waits.h"
#include "symbols/text.h"
#include "summary/load.h"

const char *culprit_name(const char *function, const char *file) {
  g_autofree char *base = file ? g_path_get_basename(file) : NULL;
  g_autofree char *name = base ? g_strdup_printf("%s (%s)", function, base) : g_strdup(function);
  return text_intern(name);
}

static void *entry_of(GHashTable *table, const void *key, size_t size) {
  void *entry = g_hash_table_lookup(table, key);
  if (!entry)
    g_hash_table_insert(table, (void *)key, entry = g_malloc0(size));
  return entry;
}

static void keep_longer(struct charge *kept, struct stall *stall, double length) {
  if (length <= kept->length)
    return;
  stall_unref(kept->stall);
  *kept = (struct charge){stall_ref(stall), length};
}

static bool is_allowed(const struct stall *stall, void *context) {
  struct judged_run *run = context;
  const char *entry = allow_stall(run->budget, stall);
  if (!entry)
    return false;
  struct allowance *allowance = entry_of(run->allowances, entry, sizeof *allowance);
  allowance->stalls++;
  allowance->longest = MAX(allowance->longest, stall->duration);
  return true;
}

static void take_span(struct stall *span, void *context) {
  struct judged_run *run = context;
  const struct process *process = span->loop->process;
  double wall = span->duration + span->excused;
  if (!loop_is_judged(span->loop) || wall <= 0)
    return;
  struct loop_account *account = entry_of(run->accounts, span->loop, sizeof *account);
  double inside = MIN(wall, window_overlap(process, span->start, span->start + (uint64_t)wall + 1));
  double own = span->duration * inside / wall;
  bool is_startup = span->phase == STALL_PHASE_STARTUP;
  if (span->counts || is_startup)
    keep_longer(&account->longest[span->phase], span, own);
  run->excused += span->counts ? inside - own : 0;
  // A stop that met a waiting loop is all excused, and was never part of a phase.
  if (span->duration > 0)
    account->set_aside[span->phase] += span->counts ? inside - own : inside;
  const struct frame *culprit = span->blame.culprit;
  if (span->counts && culprit)
    keep_longer(entry_of(run->culprits, culprit_name(culprit->function, culprit->file),
                         sizeof(struct charge)),
                span, own);
}

static void account_free(void *item) {
  struct loop_account *account = item;
  for (int phase = 0; phase < STALL_PHASE_COUNT; phase++)
    stall_unref(account->longest[phase].stall);
  g_free(account);
}

static void charge_free(void *charge) {
  stall_unref(((struct charge *)charge)->stall);
  g_free(charge);
}

struct judged_run *run_load(const struct budget *budget, char *const *paths, size_t count) {
  struct judged_run *run = g_new(struct judged_run, 1);
  *run = (struct judged_run){.budget = budget,
                             .accounts = g_hash_table_new_full(NULL, NULL, NULL, account_free),
                             .culprits = g_hash_table_new_full(NULL, NULL, NULL, charge_free),
                             .allowances = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             .waits = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
  struct model_options options = budget->analysis;
  options.context = run;
  options.is_allowed = is_allowed;
  options.on_span = take_span;
  run->model = analysis_load(paths, count, &options);
  if (!run->model) {
    run_free(run);
    return NULL;
  }
  FOR_EACH (const struct process, process, run->model->processes) {
    g_autofree struct own_wait *waits = own_waits(process, options.excuse_descheduled);
    for (guint i = 0; i < process->pool.kinds->len; i++)
      g_hash_table_insert(run->waits, process->pool.kinds->pdata[i],
                          g_memdup2(&waits[i], sizeof *waits));
  }
  return run;
}

void run_free(struct judged_run *run) {
  g_hash_table_unref(run->waits);
  g_hash_table_unref(run->allowances);
  g_hash_table_unref(run->culprits);
  g_hash_table_unref(run->accounts);
  g_clear_pointer(&run->model, model_free);
  g_free(run);
}

const struct loop_account *run_account(const struct judged_run *run, const struct loop *loop) {
  static const struct loop_account empty;
  const struct loop_account *account = g_hash_table_lookup(run->accounts, loop);
  return account ? account : &empty;
}

struct activity run_activity(const struct judged_run *run, const struct loop *loop) {
  const double *set_aside = run_account(run, loop)->set_aside;
  struct activity activity = loop->activity;
  for (int phase = 0; phase < PHASE_COUNT; phase++)
    activity.phases[phase] = MAX(0, activity.phases[phase] - set_aside[phase]);
  activity.startup = MAX(0, activity.startup - set_aside[STALL_PHASE_STARTUP]);
  return activity;
}
