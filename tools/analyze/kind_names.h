// The name that a kind of job has in reports: fs.stat, crypto.pbkdf2, addon:bcrypt.
#pragma once

#include "events.h"

// Interned.
const char *kind_name(const struct job_kind_event *kind);
