/* sandbox HOW... PROGRAM: shuts itself in, in each of the named ways, and executes the program. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_SKIP 77
#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define GIVE(action) BPF_STMT(BPF_RET | BPF_K, action)

/* A socket is death, and no file may be opened for writing. */
static long add_filter(bool is_by_prctl, unsigned flags)
{
	struct sock_filter steps[] = {
		LOAD(nr),
		SKIP_UNLESS(BPF_JEQ, SYS_socket, 1),
		GIVE(SECCOMP_RET_KILL_PROCESS),
		SKIP_UNLESS(BPF_JEQ, SYS_open, 4),
		LOAD(args[1]),
		SKIP_UNLESS(BPF_JSET, O_ACCMODE, 1),
		GIVE(SECCOMP_RET_ERRNO | EPERM),
		GIVE(SECCOMP_RET_ALLOW),
		SKIP_UNLESS(BPF_JEQ, SYS_openat, 3),
		LOAD(args[2]),
		SKIP_UNLESS(BPF_JSET, O_ACCMODE, 1),
		GIVE(SECCOMP_RET_ERRNO | EPERM),
		GIVE(SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return is_by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
			   : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
}

/* Only the child returns. */
static long clone_apart(void)
{
	long child = syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWPID | SIGCHLD, 0);
	int status = 0;

	if (child <= 0)
		return child;
	wait(&status);
	exit(WEXITSTATUS(status));
}

static long shut_in(const char *how)
{
	if (!strcmp(how, "prctl"))
		return add_filter(true, 0);
	if (!strcmp(how, "seccomp"))
		return add_filter(false, SECCOMP_FILTER_FLAG_TSYNC);
	if (!strcmp(how, "listener"))
		return add_filter(false, SECCOMP_FILTER_FLAG_NEW_LISTENER);
	return clone_apart();
}

int main(int count, char **words)
{
	int first = 1;

	for (; first < count && words[first][0] != '/'; first++)
		if (shut_in(words[first]) < 0)
			return EXIT_SKIP;
	execv(words[first], words + first);
	return 1;
}
