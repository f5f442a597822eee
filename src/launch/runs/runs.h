/* What a recorder that reads the kernel's counters by itself shares with the runs that do. */
#pragma once

#include "detached.h"
#include "launch/run.h"

#define DECLARE_RUN(name) extern const struct run_operations name##_run;
BACKENDS(DECLARE_RUN)
