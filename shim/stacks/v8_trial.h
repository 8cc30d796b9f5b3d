// Tries a derived layout on the JavaScript that is running, against V8's own account of it.
#pragma once

#include "stacks/gc_log.h"
#include "stacks/v8_isolate.h"

// On the isolate's thread, under a HandleScope, while v8_layout_on_trial(). It may have to be
// repeated, since it needs a few frames of JavaScript beneath it. It runs none itself.
void v8_trial_run(void *isolate, const struct gc_log *gc);
