// Turns the signals that end a program into a request, so that it can tidy up first.
#pragma once

#include <stdbool.h>

// SIGINT, SIGTERM, SIGHUP and SIGQUIT. They interrupt a wait.
void stop_on_signals(void);
bool stop_is_asked(void);
