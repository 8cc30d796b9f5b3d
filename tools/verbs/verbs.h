#pragma once

#include "cli/cli.h"

extern const struct verb record_verb;
extern const struct verb report_verb;
extern const struct verb doctor_verb;
