// Clears away a trace that was recorded only to be read once.
#pragma once

// Follows no link. Says so if anything is left.
void temporary_trace_remove(const char *folder);
