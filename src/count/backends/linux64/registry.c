#include "os/linux/linux.h"

#include <stddef.h>

const struct backend *const backends[] = { &perf_backend, &soft_backend, &clock_backend, NULL };
const struct backend *const backends_on_request[] = { &msr_backend, NULL };
const char backend_names[] = "auto, perf, soft, msr or clock";
