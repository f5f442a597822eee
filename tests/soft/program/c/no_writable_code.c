/* Forbids memory that is both writable and executable, and then executes its arguments. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SET_MDWE 65 /* Linux 6.3 */
#define REFUSE_EXEC_GAIN 1
#define SKIPPED 77

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define REFUSE_IF_ALL(number, protection)                                                          \
	LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 4), LOAD(args[2]),                \
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, protection),                                   \
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, protection, 0, 1),                             \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

/* What systemd's MemoryDenyWriteExecute= installs on an older kernel. */
static int forbid_by_filter(void)
{
	struct sock_filter rules[] = {
		REFUSE_IF_ALL(SYS_mmap, PROT_WRITE | PROT_EXEC),
		REFUSE_IF_ALL(SYS_mprotect, PROT_EXEC),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(rules) / sizeof(rules[0]), rules };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static void *try_to_map(void *anywhere)
{
	return mmap(anywhere, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	void *page;

	if (argc < 3 || (strcmp(argv[1], "filter") ? prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0)
						   : forbid_by_filter()))
		return SKIPPED;
	if (pthread_create(&thread, NULL, try_to_map, NULL) || pthread_join(thread, &page) ||
	    page != MAP_FAILED)
		return 1;
	execvp(argv[2], argv + 2);
	return 2;
}
