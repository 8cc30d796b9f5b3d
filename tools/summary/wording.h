// How numbers and names read in a sentence. Results live until the program ends, and need no
// freeing. Text from the traced program passes through unescaped.
#pragma once

#include "analyze/model.h"

G_GNUC_PRINTF(1, 2) const char *say(const char *format, ...);

// "412 ms", "9.4 s"; "n/a" for NAN.
const char *say_time(double nanoseconds);
const char *say_share(double share);
// "1 stall", "1,200 stalls".
const char *say_count(double count, const char *noun);
const char *say_number(double count);

// Relative to where the process ran, if it lies there.
const char *say_path(const struct process *process, const char *path);
// "parseBody (src/upload.js:48)".
const char *say_frame(const struct process *process, const struct frame *frame);
// "JSON.parse < parseBody (src/upload.js:48) < onRequest (src/server.js:17)". NULL with no stack.
const char *say_blame(const struct process *process, const struct blame *blame);
// "node server.js (pid 4312)".
const char *say_process(const struct process *process);
// "main loop", "worker loop (thread 4320)".
const char *say_loop(const struct loop *loop);

// Frees all that was said so far, for a program that runs on. Findings stay valid.
void say_forget(void);
