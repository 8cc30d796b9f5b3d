// Sends a verdict to the outputs that the options and the CI system ask for.
#pragma once

#include "summary/gate/verdict.h"

// --junit, --markdown, --github and --no-github.
extern const struct option_spec publish_options[];

// Each is false after a message. The first is for before a long run, and writes nothing.
bool publish_is_possible(const struct arguments *arguments, const struct budget *budget);
bool publish(const struct verdict *verdict, const struct arguments *arguments);
