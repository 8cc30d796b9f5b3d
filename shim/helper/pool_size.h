// The size of libuv's pool, and the size that the program asks for. For the helper only.
#pragma once

#include <stdint.h>

// What UV_THREADPOOL_SIZE stands for now. 0 if it is not set, or cannot be read.
uint32_t pool_size_asked(void);

// 0 while it is not known.
uint32_t pool_size_real(uint32_t asked);
