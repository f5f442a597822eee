/* A steady clock. */
#pragma once

#include <stdint.h>

/* Has os_time_ns take the fastest way from now on. It may be called more than once. */
void os_clock_start(void);
/* Touches no vector register. */
int64_t os_time_ns(void);
