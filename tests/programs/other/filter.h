// Seccomp filters that kill, as systemd's SystemCallFilter= does.
#pragma once

#include <seccomp.h>
#include <stdbool.h>
#include <string.h>

// `names` is a list with commas: of the only calls that are allowed, or of those that are not.
static inline bool install_filter(char *names, bool are_allowed) {
  scmp_filter_ctx filter = seccomp_init(are_allowed ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ALLOW);
  seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
  for (const char *name; (name = strsep(&names, ","));)
    seccomp_rule_add(filter, are_allowed ? SCMP_ACT_ALLOW : SCMP_ACT_KILL_PROCESS,
                     seccomp_syscall_resolve_name(name), 0);
  return seccomp_load(filter) == 0;
}
