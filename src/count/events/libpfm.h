/* libpfm4, which is loaded on first use. Linux only. */
#pragma once

#include <perfmon/pfmlib.h>
#include <stdbool.h>

/* The installed library may know more processors than the header that tare was built with. */
#define LIBPFM_PMU_LIMIT (4 * PFM_PMU_MAX)

/* False if it cannot be had. It reads its environment variables in the first call only. */
bool libpfm_load(void);
