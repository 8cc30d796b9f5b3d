// Decides when to look at a thread, and records what it finds. For the helper only.
// A loop pays nothing for this: the watchdog reads what the loop writes anyway.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread;

struct watchdog_plan {
  bool loops_are_active; // so a span may start at any moment, unannounced
  uint64_t tick;         // ns between looks while they are
  uint64_t next_look;    // ns from now
};

void watchdog_start(void);
struct watchdog_plan watchdog_look(bool is_last);

// Sleeps, and records any time for which the whole process was stopped meanwhile.
void watchdog_sleep(uint64_t duration);

// Whether any loop has worked in this period, and whether any was held up.
bool watchdog_saw_work(void);
bool watchdog_saw_trouble(void);
void watchdog_end_period(void);
void watchdog_report_gaps(void);
void watchdog_retire(struct thread *thread);
