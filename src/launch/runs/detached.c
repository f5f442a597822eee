#include "runs.h"

#include "base/units.h"
#include "count/backends/perf/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RING_BYTES (64u << 10)
#define MAPPING_PATH_OFFSET 72u /* in a PERF_RECORD_MMAP2 */
#define VDSO "[vdso]"
#define USER_TIME_SLACK_NS 10000000u

void exec_tally_take(struct exec_tally *tally, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
		tally->execs++;
	else if (record->type == PERF_RECORD_LOST)
		tally->has_gap = true;
	else if (record->type == PERF_RECORD_MMAP2 &&
		 record->size >= MAPPING_PATH_OFFSET + sizeof(VDSO))
		tally->loads +=
			!memcmp((const char *)record + MAPPING_PATH_OFFSET, VDSO, sizeof(VDSO));
}

static void mark_as_short(struct event_result *result)
{
	if (result->quality == TARE_INVALID)
		return;
	result->quality = TARE_ESTIMATED;
	snprintf(result->reason, sizeof(result->reason),
		 "it lacks a setuid, setgid or unreadable program that was run, which the kernel "
		 "does not count; use a plain copy of that");
}

void exec_tally_judge(const struct exec_tally *tally, struct event_result *result)
{
	if (tally->has_gap || tally->execs <= tally->loads || !getauxval(AT_SYSINFO_EHDR))
		return;
	if (tally->loads)
		mark_as_short(result);
	else
		event_invalidate(result, "the kernel does not count a setuid, setgid or unreadable "
					 "program; use a plain copy of it");
}

/* Only an event that names a CPU can be both inherited and mapped. Gives 0 or an errno. */
static int add_ring(struct exec_watch *watch, pid_t child, int cpu)
{
	struct perf_event_attr attribute = { .type = PERF_TYPE_SOFTWARE,
					     .size = sizeof(attribute),
					     .config = PERF_COUNT_SW_DUMMY,
					     .disabled = true,
					     .enable_on_exec = true,
					     .inherit = true,
					     .exclude_kernel = true,
					     .exclude_hv = true,
					     .mmap = true,
					     .mmap2 = true,
					     .comm = true,
					     .comm_exec = true,
					     .watermark = true,
					     .wakeup_watermark = RING_BYTES / 4 };
	int fd =
		(int)syscall(SYS_perf_event_open, &attribute, child, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno;

	void *ring = mmap(NULL, PAGE_BYTES + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring != MAP_FAILED)
		watch->rings[watch->ring_count++] = ring;
	fcntl(fd, F_SETOWN, getpid());
	fcntl(fd, F_SETSIG, SIGCHLD);
	fcntl(fd, F_SETFL, O_ASYNC);
	/* The mapping keeps the event. */
	close(fd);
	return ring == MAP_FAILED ? ENOMEM : 0;
}

void exec_watch_start(struct exec_watch *watch, pid_t child)
{
	long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

	watch->tally.has_gap = cpu_count > MAX_WATCHED_CPUS || perf_seccomp_kills();
	for (int cpu = 0; cpu < cpu_count && !watch->tally.has_gap; cpu++) {
		int cause = add_ring(watch, child, cpu);

		/* That CPU is offline. */
		watch->tally.has_gap = cause && cause != ENODEV;
	}
}

static void drain_ring(struct exec_tally *tally, struct perf_event_mmap_page *ring)
{
	const uint64_t *words = (const uint64_t *)ring + PAGE_BYTES / sizeof(uint64_t);
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	union {
		struct perf_event_header header;
		uint64_t words[MAPPING_PATH_OFFSET / sizeof(uint64_t) + 1];
	} start;

	/* A ring tells of a loss only with its next record, and there may be none. */
	tally->has_gap |= head - ring->data_tail > RING_BYTES - PAGE_BYTES;
	for (uint64_t at = ring->data_tail; at < head; at += start.header.size) {
		for (size_t i = 0; i < ARRAY_COUNT(start.words); i++)
			start.words[i] = words[(at / sizeof(uint64_t) + i) %
					       (RING_BYTES / sizeof(uint64_t))];
		exec_tally_take(tally, &start.header);
	}
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

void exec_watch_drain(struct exec_watch *watch)
{
	for (uint32_t i = 0; i < watch->ring_count; i++)
		drain_ring(&watch->tally, watch->rings[i]);
	if (watch->tally.has_gap)
		exec_watch_end(watch);
}

void exec_watch_judge(const struct exec_watch *watch, uint64_t user_ns, uint64_t enabled_ns,
		      struct event_result *result)
{
	exec_tally_judge(&watch->tally, result);
	/* The time of a short process all passes for user time, with that of its exit. */
	if (watch->tally.has_gap && user_ns > enabled_ns + enabled_ns / 2 + USER_TIME_SLACK_NS)
		mark_as_short(result);
}

void exec_watch_end(struct exec_watch *watch)
{
	while (watch->ring_count)
		munmap(watch->rings[--watch->ring_count], PAGE_BYTES + RING_BYTES);
}
