/* Memory and threads, as hosts.h and journal.h ask for them. mappings.c has the rest. */
#include "kernel.h"
#include "soft/observers/journal/journal.h"

#include <asm/stat.h>
#include <linux/futex.h>
#include <linux/resource.h>
#include <linux/time_types.h>

/* Places are suggested in turn from this much space. If one is taken, the kernel picks another. */
#define ASIDE_BYTES (UINT64_C(16) << 30)

#define SPARSE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static uint64_t aside_start;
static uint64_t aside_used;

void *host_allocate_engine(size_t bytes)
{
	int64_t address = KERNEL(__NR_mmap, 0, bytes, PROT_NONE, SPARSE, -1, 0);

	if (kernel_failed(address))
		return NULL;
	/* After mlockall, memory that can be written is filled in at once. */
	KERNEL(__NR_munlock, address, bytes);
	/* With huge pages, each sparsely used pool would take 2 MB. */
	KERNEL(__NR_madvise, address, bytes, MADV_NOHUGEPAGE);
	if (!KERNEL(__NR_mprotect, (uint64_t)address + PAGE_BYTES, bytes - PAGE_BYTES,
		    PROT_READ | PROT_WRITE))
		return pointer_to((uint64_t)address);
	KERNEL(__NR_munmap, address, bytes);
	return NULL;
}

void *host_allocate(size_t bytes)
{
	uint64_t used = __atomic_fetch_add(&aside_used, page_ceiling(bytes), __ATOMIC_RELAXED);
	int64_t address = KERNEL(__NR_mmap, aside_start ? aside_start + used % ASIDE_BYTES : 0,
				 bytes, PROT_READ | PROT_WRITE, SPARSE, -1, 0);

	return kernel_failed(address) ? NULL : pointer_to((uint64_t)address);
}

void kernel_allocate_below(uint64_t address)
{
	aside_start = address > 4 * ASIDE_BYTES ? page_floor(address) - 2 * ASIDE_BYTES : 0;
}

void host_free(void *memory, size_t bytes)
{
	if (memory)
		KERNEL(__NR_munmap, memory, bytes);
}

void host_discard(void *memory, size_t bytes)
{
	/* Locked memory cannot be discarded. */
	if (KERNEL(__NR_madvise, memory, bytes, MADV_DONTNEED))
		zero_bytes(memory, bytes);
}

void host_populate(const void *memory, size_t bytes)
{
	KERNEL(__NR_madvise, memory, bytes, MADV_POPULATE_WRITE);
}

uint64_t host_memory_limit(void)
{
	return lesser(kernel_limit(RLIMIT_AS), kernel_limit(RLIMIT_DATA));
}

int host_allow_code(void *memory, size_t bytes)
{
	return (int)KERNEL(__NR_mprotect, memory, bytes, PROT_READ | PROT_WRITE | PROT_EXEC);
}

/* With an old size of 0, mremap makes a second view of shared memory. */
static int64_t map_again(void *place, const void *shared, size_t bytes)
{
	return KERNEL(__NR_mremap, shared, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place);
}

/*
 * Under PR_SET_MDWE and systemd's filter, no memory may become executable after it is mapped. So
 * the view to run in comes first, and its copy is then made writable.
 */
int host_map_two_views(uint8_t *memory, size_t bytes)
{
	int64_t result = KERNEL(__NR_mmap, memory + bytes, bytes, PROT_READ | PROT_EXEC,
				MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);

	if (!kernel_failed(result))
		result = map_again(memory, memory + bytes, bytes);
	if (!kernel_failed(result))
		result = KERNEL(__NR_mprotect, memory, bytes, PROT_READ | PROT_WRITE);
	return (int)result;
}

bool host_share(void *place, const void *shared, size_t bytes)
{
	return !kernel_failed(map_again(place, shared, bytes));
}

void host_unshare(void *place, size_t bytes)
{
	KERNEL(__NR_mmap, place, bytes, PROT_READ | PROT_WRITE, SPARSE | MAP_FIXED, -1, 0);
}

/*
 * The kernel fetches a signal mask before it looks at how to apply it, so an impossible `how` tells
 * a bad address from a good one and changes nothing.
 */
bool host_can_read(uint64_t address)
{
	return address && KERNEL(__NR_rt_sigprocmask, -1, address, 0, 8) == -EINVAL;
}

int32_t host_process_id(void)
{
	return (int32_t)KERNEL(__NR_getpid);
}

int32_t host_thread_id(void)
{
	return (int32_t)KERNEL(__NR_gettid);
}

void host_yield(void)
{
	KERNEL(__NR_sched_yield);
}

void host_wait(uint32_t *word, uint32_t value, uint32_t nanoseconds)
{
	const struct __kernel_timespec limit = { 0, nanoseconds };

	KERNEL(__NR_futex, word, FUTEX_WAIT, value, &limit);
}

void host_wake(uint32_t *word)
{
	KERNEL(__NR_futex, word, FUTEX_WAKE, 1);
}

uint32_t journal_pool_fit(bool is_new_file)
{
	uint64_t by_file =
		is_new_file ? kernel_limit(RLIMIT_FSIZE) / 3 / JOURNAL_BYTES : UINT64_MAX;
	uint64_t by_addresses = kernel_limit(RLIMIT_AS) / 16 / JOURNAL_BYTES;

	return (uint32_t)lesser(lesser(by_file, by_addresses), MAX_JOURNALS);
}

uint64_t journal_own_namespace(void)
{
	struct stat status;

	status.st_ino = 0;
	KERNEL(__NR_stat, "/proc/thread-self/ns/pid", &status);
	return status.st_ino;
}
