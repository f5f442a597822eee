#include "linux.h"

#include <stddef.h>

const struct backend *const backends[] = { &perf_backend, &soft_backend, &clock_backend, NULL };
const char backend_names[] = "auto, perf, soft or clock";
