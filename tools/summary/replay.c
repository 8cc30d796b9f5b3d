#include "summary/replay.h"

// A job that used less of a core than this gets it whenever it wakes, and no rival slows it down.
#define LIGHT_DEMAND 0.1
#define SATURATED 0.75

struct running {
  double finish; // on its heap's clock
  double demand;
  bool is_dns;
};

struct heap {
  struct running items[POOL_SIZE_MAX];
  size_t count;
  double clock;
};

// Heavy jobs share the cores, so they all slow down alike: their heap's clock runs slow.
struct simulation {
  const struct replay_input *input;
  unsigned size;
  struct heap light;
  struct heap heavy;
  double demand; // of the heavy jobs, in cores
  unsigned looking_up;
  unsigned never_ending;
  size_t arrived;
  size_t next[2];       // the first job that has not started, of the others and of look-ups
  size_t look_up_place; // how many jobs had arrived when the look-ups last went to the back
  double *max_waits;
};

static void heap_push(struct heap *heap, struct running item) {
  size_t at = heap->count++;
  for (; at > 0 && heap->items[(at - 1) / 2].finish > item.finish; at = (at - 1) / 2)
    heap->items[at] = heap->items[(at - 1) / 2];
  heap->items[at] = item;
}

static struct running heap_pop(struct heap *heap) {
  struct running first = heap->items[0];
  struct running last = heap->items[--heap->count];
  size_t at = 0;
  for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
    child += child + 1 < heap->count && heap->items[child + 1].finish < heap->items[child].finish;
    if (heap->items[child].finish >= last.finish)
      break;
    heap->items[at] = heap->items[child];
  }
  heap->items[at] = last;
  return first;
}

static double heap_time_left(const struct heap *heap) {
  return heap->count ? MAX(0, heap->items[0].finish - heap->clock) : INFINITY;
}

static bool is_dns(const struct replay_input *input, const struct job *job) {
  return ((const struct job_kind *)input->kinds->pdata[job->kind])->is_dns;
}

// Jobs too short for the CPU clock are taken as all computing, and open ones as all waiting.
static double demand_of(const struct job *job) {
  if (job->state == JOB_QUEUED || job->state == JOB_RUNNING || job->run <= 0)
    return 0;
  return job->cpu < 0 ? 1 : MIN(1, job->cpu / job->run);
}

static double arrival_of(const struct replay_input *input, size_t index) {
  return (double)(int64_t)(input->jobs[index].queued - input->jobs[0].queued);
}

static void note_wait(struct simulation *simulation, size_t index, double until) {
  double *max = &simulation->max_waits[simulation->input->jobs[index].kind];
  *max = fmax(*max, MAX(0, until - arrival_of(simulation->input, index)));
}

static void start(struct simulation *simulation, size_t index) {
  const struct job *job = &simulation->input->jobs[index];
  note_wait(simulation, index, simulation->light.clock);
  struct running item = {job->run, demand_of(job), is_dns(simulation->input, job)};
  simulation->looking_up += item.is_dns;
  if (job->state == JOB_RUNNING && job->run >= STUCK_RUN) {
    simulation->never_ending++;
    return;
  }
  struct heap *heap = item.demand < LIGHT_DEMAND ? &simulation->light : &simulation->heavy;
  simulation->demand += heap == &simulation->heavy ? item.demand : 0;
  item.finish += heap->clock;
  heap_push(heap, item);
}

static size_t next_waiting(struct simulation *simulation, bool dns) {
  size_t *next = &simulation->next[dns];
  const struct job *jobs = simulation->input->jobs;
  while (*next < simulation->arrived &&
         (is_dns(simulation->input, &jobs[*next]) != dns || jobs[*next].state == JOB_CANCELLED))
    ++*next;
  return *next;
}

// All look-ups share one place in the queue. Each time that it comes up it goes to the back, and
// one of them starts if they are under their limit. See worker() in libuv's src/threadpool.c.
static bool is_turn_of_look_up(struct simulation *simulation) {
  size_t look_up = next_waiting(simulation, true);
  if (look_up == simulation->arrived ||
      MAX(look_up, simulation->look_up_place) > next_waiting(simulation, false))
    return false;
  simulation->look_up_place = simulation->arrived;
  return simulation->looking_up < dns_worker_limit(simulation->size);
}

static void fill_workers(struct simulation *simulation) {
  while (simulation->light.count + simulation->heavy.count + simulation->never_ending <
         simulation->size) {
    bool takes_dns = is_turn_of_look_up(simulation);
    if (next_waiting(simulation, takes_dns) == simulation->arrived)
      return;
    start(simulation, simulation->next[takes_dns]++);
  }
}

// Moves to the next arrival or finish. False if there is none.
static bool advance(struct simulation *simulation) {
  const struct replay_input *input = simulation->input;
  double pace = simulation->demand > input->cores ? input->cores / simulation->demand : 1;
  double to_light = heap_time_left(&simulation->light);
  double to_heavy = heap_time_left(&simulation->heavy) / pace;
  double to_arrival = simulation->arrived < input->count
                          ? MAX(0, arrival_of(input, simulation->arrived) - simulation->light.clock)
                          : INFINITY;
  double step = MIN(to_arrival, MIN(to_light, to_heavy));
  if (!isfinite(step))
    return false;
  simulation->light.clock += step;
  simulation->heavy.clock += step * pace;
  if (step == to_light) {
    simulation->looking_up -= heap_pop(&simulation->light).is_dns;
  } else if (step == to_heavy) {
    struct running item = heap_pop(&simulation->heavy);
    simulation->looking_up -= item.is_dns;
    simulation->demand -= item.demand;
  } else {
    simulation->arrived++;
  }
  return true;
}

struct what_if replay_run(const struct replay_input *input, unsigned size) {
  struct what_if result = {size, g_new(double, input->kinds->len), 0};
  for (guint kind = 0; kind < input->kinds->len; kind++)
    result.max_waits[kind] = NAN;
  g_autofree struct simulation *simulation = g_new0(struct simulation, 1);
  simulation->input = input;
  simulation->size = MIN(size, POOL_SIZE_MAX);
  simulation->max_waits = result.max_waits;
  while (advance(simulation))
    fill_workers(simulation);
  for (int dns = 0; dns < 2; dns++)
    for (; next_waiting(simulation, dns) < input->count; simulation->next[dns]++)
      note_wait(simulation, simulation->next[dns], time_between(input->jobs[0].queued, input->end));
  for (guint kind = 0; kind < input->kinds->len; kind++)
    result.max_wait = fmax(result.max_wait, result.max_waits[kind]);
  return result;
}

struct appetite {
  double used;   // cores
  double wanted; // more than that, if rivals kept jobs that never slept off the CPU
};

static bool is_always_awake(const struct job *job) {
  return job->never_slept || (job->state == JOB_RUNNING && job->cpu >= job->run);
}

// Of the full pool, during the worst wait.
static struct appetite appetite_of(const struct pool *pool) {
  const struct job *worst = &((const struct starvation *)pool->victims->pdata[0])->worst;
  uint64_t wait_end = worst->queued + (uint64_t)worst->wait;
  struct appetite appetite = {0};
  FOR_EACH_VALUE (const struct job, job, pool->slow_jobs) {
    uint64_t start = job->queued + (uint64_t)job->wait;
    double share =
        time_between(MAX(start, worst->queued), MIN(start + (uint64_t)job->run, wait_end)) /
        worst->wait;
    appetite.used += share * demand_of(job);
    appetite.wanted += share * (is_always_awake(job) ? 1 : demand_of(job));
  }
  return appetite;
}

static bool starves_none(const struct replay_input *input, unsigned size) {
  struct what_if result = replay_run(input, size);
  g_free(result.max_waits);
  return result.max_wait < STARVED_WAIT_NS;
}

static unsigned least_sufficient(const struct replay_input *input, unsigned low, unsigned high) {
  while (low + 1 < high) {
    unsigned middle = (low + high) / 2;
    *(starves_none(input, middle) ? &high : &low) = middle;
  }
  return high;
}

void replay_what_if(struct pool *pool) {
  const struct process *process = pool->process;
  if (!pool->slow_jobs->len || !pool->size)
    return;
  struct replay_input input = {&g_array_index(pool->slow_jobs, struct job, 0), pool->slow_jobs->len,
                               pool->kinds, process->cores > 0 ? process->cores : INFINITY,
                               process->end};
  struct appetite appetite = appetite_of(pool);
  pool->is_cpu_bound = appetite.wanted >= SATURATED * input.cores;
  if (pool->is_cpu_bound && pool->size >= input.cores && appetite.used > 0)
    input.cores = appetite.used; // the rest went to other threads
  unsigned too_small = pool->size;
  for (unsigned size = 8; size <= POOL_SIZE_MAX && (!pool->sufficient_size || size <= 32);
       size *= 2) {
    if (size <= pool->size)
      continue;
    struct what_if result = replay_run(&input, size);
    if (result.max_wait >= STARVED_WAIT_NS) {
      too_small = size;
    } else if (!pool->sufficient_size) {
      pool->sufficient_size = least_sufficient(&input, too_small, size);
      if (pool->sufficient_size < size)
        g_array_append_vals(pool->what_if,
                            (struct what_if[]){replay_run(&input, pool->sufficient_size)}, 1);
    }
    g_array_append_val(pool->what_if, result);
  }
}
