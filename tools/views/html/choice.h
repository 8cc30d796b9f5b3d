// Which processes and loops get a place on the page.
#pragma once

#include "summary/summary.h"

// A new set of processes and judged loops: those of the first findings, and then the worst.
GHashTable *choose_subjects(const struct summary *summary);
