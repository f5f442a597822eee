/* When the translator starts and stops following the program's signal handlers. */
#include "linux.h"

#include <link.h>
#include <pthread.h>
#include <signal.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): glibc's and the linker's names. */
/* Sanitizers and the JVM's libjsig put their own in front of sigaction, but not of this. */
extern const char __sigaction[] __attribute__((weak));
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
#pragma weak _DYNAMIC
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static void follow_once(void)
{
	soft_region_follow_signals(__sigaction ? (uint64_t)__sigaction : (uint64_t)sigaction);
}

void linux_follow_signals(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, follow_once);
}

/* libtare.so stays until the process ends, but a plugin that has libtare.a in it need not. */
static bool can_be_unloaded(void)
{
	if (__ehdr_start.e_type == ET_EXEC)
		return false;
	for (const ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_FLAGS_1 && entry->d_un.d_val & (DF_1_NODELETE | DF_1_PIE))
			return false;
	return true;
}

static __attribute__((destructor)) void leave_signals(void)
{
	if (can_be_unloaded())
		soft_region_leave_signals();
}
