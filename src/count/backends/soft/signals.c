/* When the translator follows the program's signal handlers, and when a signal must wait. */
#include "count/markers/thread.h"
#include "soft.h"

#include <asm/hwcap2.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>

/* Code further from a marker's stack is that of a child which shares the thread's storage. */
#define MARKER_STACK_BYTES (64u << 10)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): glibc's and the linker's names. */
/* Sanitizers and the JVM's libjsig put their own in front of sigaction, but not of this. */
extern const char __sigaction[] __attribute__((weak));
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
#pragma weak _DYNAMIC
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static void let_signals_in(struct thread *thread)
{
	uint64_t signals = thread->held_signals;

	thread->let_signals_in = NULL;
	thread->may_never_finish = false;
	thread->held_signals = 0;
	soft_unblock_signals(signals);
}

static bool wait_for_marker(uint64_t rsp, uint64_t signals)
{
	struct thread *thread = this_thread;

	if (!thread)
		return false;

	uint64_t stack = (uint64_t)thread->marker_stack;
	/* The tracer has let go, and the marker is about to start. */
	if (!stack && thread->traced_frames)
		stack = soft_region_stop_rsp((const struct soft_region *)thread->tracer);
	if (stack - rsp >= MARKER_STACK_BYTES)
		return false;
	thread->let_signals_in = let_signals_in;
	thread->may_never_finish |= !signals;
	if (!thread->may_never_finish)
		__atomic_fetch_or(&thread->held_signals, signals, __ATOMIC_RELAXED);
	return !thread->may_never_finish;
}

static void follow_once(void)
{
	soft_region_follow_signals(__sigaction ? (uint64_t)__sigaction : (uint64_t)sigaction,
				   wait_for_marker, getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE);
}

void soft_backend_follow_signals(void)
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
