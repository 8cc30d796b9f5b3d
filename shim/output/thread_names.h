// The names of the helper thread, which `uvscope attach` reads too.
#pragma once

// The name says what it is ready for.
#define ATTACH_THREAD_LOADING "uvscope-load"
#define ATTACH_THREAD_IDLE "uvscope-idle"
#define ATTACH_THREAD_RECORDING "uvscope"
