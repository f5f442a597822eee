/* The clock, straight from the vDSO: an interposed clock_gettime might use vector registers. */
#include "os/clock.h"

#include "system_call.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <time.h>

static int (*vdso_clock_gettime)(clockid_t clock, struct timespec *now);

void os_clock_start(void)
{
	if (vdso_clock_gettime)
		return;

	void *vdso = dlopen(sizeof(void *) == 8 ? "linux-vdso.so.1" : "linux-gate.so.1",
			    RTLD_LAZY | RTLD_NOLOAD);

	if (vdso)
		*(void **)&vdso_clock_gettime = dlsym(vdso, "__vdso_clock_gettime");
}

int64_t os_time_ns(void)
{
	struct timespec now = { 0, 0 };

	if (vdso_clock_gettime)
		vdso_clock_gettime(CLOCK_MONOTONIC, &now);
	else
		linux_call(SYS_clock_gettime, CLOCK_MONOTONIC, (long)&now, 0, 0);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}
