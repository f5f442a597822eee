/*
 * A seccomp filter may answer perf_event_open by killing the caller, as systemd's do by default.
 * No filter can be read without privileges, so a child makes the first call.
 */
#include "count/markers/platform.h"
#include "kernel.h"
#include "os/linux/system_call.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_STACK_BYTES 2048

/* Filters can only be added, so the answer holds until their number changes. */
static struct {
	int filter_count;
	bool kills;
} known;

static int count_filters(void)
{
	int mode = prctl(PR_GET_SECCOMP);
	int count;

	if (!mode)
		return 0;
	/* Before Linux 5.9, or with no descriptor free, all that shows is whether there are any. */
	if (!perf_kernel_setting("/proc/thread-self/status", "Seccomp_filters:", &count))
		count = mode > 0 ? -1 : 0;
	return count;
}

static __attribute__((no_sanitize("address"))) int make_call(void *unused)
{
	(void)unused;
	linux_call(SYS_perf_event_open, 0, 0, -1, -1);
	return 0;
}

/*
 * The child shares this memory: a copy would be slow, and would leave every page to fault again in
 * some region. It sends no SIGCHLD, and a plain wait() does not see it.
 */
static bool child_dies(void)
{
	_Alignas(16) char stack[CHILD_STACK_BYTES];
	int was_dumpable = prctl(PR_GET_DUMPABLE);
	int status = 0;
	sigset_t all, former;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &former);
	/* A core dump would be litter, and before Linux 5.16 would end all that share the memory.
	 */
	prctl(PR_SET_DUMPABLE, 0);

	pid_t child = clone(make_call, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, NULL);
	if (child > 0)
		syscall(SYS_wait4, child, &status, __WCLONE, NULL);
	prctl(PR_SET_DUMPABLE, was_dumpable == 1);
	pthread_sigmask(SIG_SETMASK, &former, NULL);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
}

bool perf_seccomp_kills(void)
{
	int count = count_filters();

	if (!count)
		return false;
	markers_lock();
	if (known.filter_count != count)
		known.kills = child_dies();
	known.filter_count = count;

	bool kills = known.kills;
	markers_unlock();
	return kills;
}
