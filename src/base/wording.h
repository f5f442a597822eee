/* The words of portable messages that differ between platforms. */
#pragma once

/* The backend that counts exactly. */
#if defined(_WIN32) || defined(__i386__)
#define TRACER_NAME "step"
#else
#define TRACER_NAME "soft"
#endif

#ifdef _WIN32
/* The backend that reads a PMU. */
#define HARDWARE_NAME "driver"
#define TEMPORARY_VARIABLE "TMP"
/* How a thread can get away from the tracer. */
#define WAYS_OUT "the unwinding after a fault, or a handler's jump"
#define WHOLE_PROGRAM_REMEDY "counting the whole program needs Linux"
#else
#define HARDWARE_NAME "perf"
#define TEMPORARY_VARIABLE "TMPDIR"
#define WHOLE_PROGRAM_REMEDY "leave out --regions to count the whole program"
#define WAYS_OUT "a signal handler's jump, a fork or a cancellation"
#endif
