/*
 * Runs a command under a seccomp filter that refuses perf_event_open: with EPERM as Docker does,
 * with ENOSYS as Podman does, or by killing the caller as systemd does.
 * Usage: without_perf [--enosys|--kill] PROGRAM [ARGUMENT...]
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXIT_SKIP 77

static int refuse_perf(uint32_t action)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

int main(int argc, char **argv)
{
	uint32_t action = SECCOMP_RET_ERRNO | EPERM;
	char **command = argv + 1;

	if (argc > 1 && *argv[1] == '-')
		action = strcmp(*command++, "--kill") ? SECCOMP_RET_ERRNO | ENOSYS
						      : SECCOMP_RET_KILL_PROCESS;
	if (!*command || refuse_perf(action))
		return EXIT_SKIP;
	execv(*command, command);
	return 1;
}
