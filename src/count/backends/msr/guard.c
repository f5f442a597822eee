/*
 * The guard shares this process's memory, so it sees the session as it was last left, and copies no
 * page. It needs no signal handler here, and outlives SIGKILL, a crash and exec alike. It sends no
 * SIGCHLD, and a plain wait() does not see it.
 */
#include "msr.h"

#include "base/error.h"
#include "os/memory.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_BYTES (64u << 10)
#define MAX_FDS_TO_TRY 4096

/* The guard has its maker's thread-local storage, so it must not call libc or check a canary. */
#define WITHOUT_LIBC __attribute__((no_stack_protector, no_sanitize("address", "undefined")))

static WITHOUT_LIBC void close_between(int first, int last)
{
	if (first > last || !linux_call(SYS_close_range, first, last, 0, 0))
		return;
	for (int fd = first; fd <= last && fd < MAX_FDS_TO_TRY; fd++)
		linux_call(SYS_close, fd, 0, 0, 0);
}

static WITHOUT_LIBC int watch(void *argument)
{
	struct msr_counters *counters = argument;
	int own_end = counters->guard.fds[1];
	int low = own_end < counters->device.fd ? own_end : counters->device.fd;
	int high = own_end < counters->device.fd ? counters->device.fd : own_end;
	char byte = 0;

	/* Or it would keep the program's pipes open, and die with its process group. */
	linux_call(SYS_close, counters->guard.fds[0], 0, 0, 0);
	close_between(0, low - 1);
	close_between(low + 1, high - 1);
	close_between(high + 1, INT32_MAX);
	linux_call(SYS_setsid, 0, 0, 0, 0);
	linux_call(SYS_prctl, PR_SET_NAME, (long)"tare-msr-guard", 0, 0);
	linux_call(SYS_write, own_end, (long)&byte, 1, 0);
	while (linux_call(SYS_read, own_end, (long)&byte, 1, 0) == -EINTR)
		continue;
	return pmu_stop(&counters->session) != 0;
}

static int fail_to_start(struct msr_guard *guard)
{
	int error = fail(TARE_ENOMEM,
			 "cannot start the process that restores the counters: %s; see the limits "
			 "in 'ulimit -a'",
			 strerror(errno));

	msr_guard_end(guard);
	return error;
}

int msr_guard_start(struct msr_counters *counters)
{
	struct msr_guard *guard = &counters->guard;
	sigset_t all, former;
	char byte;

	guard->stack = os_map(STACK_BYTES);
	if (!guard->stack || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, guard->fds))
		return fail_to_start(guard);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &former);
	guard->process_id = clone(watch, (char *)guard->stack + STACK_BYTES, CLONE_VM, counters);
	close(guard->fds[1]);

	bool is_ready = guard->process_id > 0 && read(guard->fds[0], &byte, 1) == 1;
	pthread_sigmask(SIG_SETMASK, &former, NULL);
	guard->fds[1] = -1;
	return is_ready ? 0 : fail_to_start(guard);
}

void msr_guard_end(struct msr_guard *guard)
{
	/* Closing alone would not do, as the child of a fork may have a copy. */
	if (guard->fds[0] >= 0) {
		shutdown(guard->fds[0], SHUT_RDWR);
		close(guard->fds[0]);
	}
	while (guard->process_id > 0 && waitpid(guard->process_id, NULL, (int)__WCLONE) < 0 &&
	       errno == EINTR)
		continue;
	if (guard->stack)
		os_unmap(guard->stack, STACK_BYTES);
	*guard = (struct msr_guard){ .fds = { -1, -1 } };
}
