/* On its way out: include the headers that this one includes. */
#ifndef OS_OS_H
#define OS_OS_H

#include "clock.h"
#include "count/markers/platform.h"
#include "file.h"
#include "memory.h"
#include "process.h"
#include "thread.h"

#define os_start() (os_clock_start(), 0)
#define os_lock markers_lock
#define os_unlock markers_unlock
#define os_process_mark markers_process_mark
#define os_call_preserving marker_call_preserving

#endif
