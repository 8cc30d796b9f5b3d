// What a verdict says beside its results: all that was left out of them.
#pragma once

#include "summary/gate/run.h"
#include "summary/gate/verdict.h"

void notes_add(struct verdict *verdict, const struct judged_run *run);
