#include "survivors.h"

#include "base/units.h"
#include "count/backends/perf/perf.h"

#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * An inherited event hangs up when its last heir has gone, and no program can tell that it has one.
 * Only a mapped event can be polled, and only one that names a CPU can be mapped.
 */
static bool watch_by_event(struct survivors *survivors, pid_t child)
{
	struct perf_event_attr attribute = { .type = PERF_TYPE_SOFTWARE,
					     .size = sizeof(attribute),
					     .config = PERF_COUNT_SW_DUMMY,
					     .disabled = true,
					     .inherit = true,
					     .exclude_kernel = true,
					     .exclude_hv = true };

	if (perf_seccomp_kills())
		return false;

	int fd = (int)syscall(SYS_perf_event_open, &attribute, child, sched_getcpu(), -1,
			      PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return false;

	void *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		close(fd);
		return false;
	}
	*survivors = (struct survivors){ .page = page, .fd = fd };
	return true;
}

/* Gives how many it wrote, or -1 if the kernel does not tell. */
static int list_children(pid_t *ids, int most)
{
	FILE *file = fopen("/proc/thread-self/children", "re");
	char word[16];
	int count = 0;

	if (!file)
		return -1;
	while (count < most && fscanf(file, "%15s", word) == 1)
		ids[count++] = (pid_t)strtol(word, NULL, 10);
	fclose(file);
	return count;
}

void survivors_watch(struct survivors *survivors, pid_t child)
{
	if (watch_by_event(survivors, child))
		return;
	survivors->adopts_orphans = !prctl(PR_SET_CHILD_SUBREAPER, 1);
	survivors->earlier_count = list_children(survivors->earlier, MAX_EARLIER_CHILDREN);
}

/* Gives the id of one that has ended, 0 if all are running, or -1 if there are none. */
static pid_t find_ended_child(void)
{
	siginfo_t info = { 0 };

	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT))
		return -1;
	return info.si_code == CLD_TRAPPED ? 0 : info.si_pid;
}

void survivors_reap(const struct survivors *survivors, pid_t child)
{
	for (pid_t id; survivors->adopts_orphans && (id = find_ended_child()) > 0 && id != child;)
		waitpid(id, NULL, 0);
}

static bool has_adopted_any(const struct survivors *survivors)
{
	pid_t ids[MAX_EARLIER_CHILDREN + 1];
	int count = list_children(ids, MAX_EARLIER_CHILDREN + 1);
	int known = 0;

	if (count < 0)
		return find_ended_child() >= 0;
	for (int i = 0; i < count; i++)
		for (int j = 0; j < survivors->earlier_count; j++)
			known += ids[i] == survivors->earlier[j];
	return known < count;
}

bool survivors_finish(struct survivors *survivors)
{
	bool are_left = false;

	if (survivors->page) {
		struct pollfd event = { .fd = survivors->fd };

		are_left = poll(&event, 1, 0) == 0;
		munmap(survivors->page, PAGE_BYTES);
		close(survivors->fd);
	} else if (survivors->adopts_orphans) {
		survivors_reap(survivors, 0);
		are_left = has_adopted_any(survivors);
		prctl(PR_SET_CHILD_SUBREAPER, 0);
	}
	*survivors = (struct survivors){ 0 };
	return are_left;
}
