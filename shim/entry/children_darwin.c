#include "entry/children.h"

// A child with an environment of its own is not followed here.
void children_load(void) {}
