#include "mappings.h"

#include "kernel.h"

#include <linux/fcntl.h>
#include <linux/shm.h>

#define DONTNEED_LOCKED 24 /* Linux 5.18 */

static uint32_t set_range(struct code_range *range, uint64_t start, uint64_t bytes)
{
	uint64_t end = start + page_ceiling(bytes);

	range->start = start;
	range->end = end;
	return end > start;
}

uint32_t mappings_changed_by(const struct soft_cpu *cpu, int64_t result,
			     struct code_range changed[MAX_CHANGED_RANGES])
{
	uint64_t address = cpu->gpr[SOFT_RDI];
	uint64_t bytes = cpu->gpr[SOFT_RSI];
	uint32_t count;

	switch (cpu->gpr[SOFT_RAX]) {
	case __NR_munmap:
	case __NR_mprotect:
	case __NR_pkey_mprotect:
	case __NR_remap_file_pages:
		/* One that fails may have done part of its work. */
		return result == -EINVAL ? 0 : set_range(changed, address, bytes);
	case __NR_mmap:
		return cpu->gpr[SOFT_R10] & MAP_FIXED ? set_range(changed, address, bytes) : 0;
	case __NR_madvise:
		/* This throws away patches to a private view of a file. */
		return cpu->gpr[SOFT_RDX] == MADV_DONTNEED || cpu->gpr[SOFT_RDX] == DONTNEED_LOCKED
			       ? set_range(changed, address, bytes)
			       : 0;
	case __NR_mremap:
		if (kernel_failed(result))
			return 0;
		count = set_range(changed, address, bytes);
		return count + set_range(&changed[count], (uint64_t)result, cpu->gpr[SOFT_RDX]);
	case __NR_shmdt:
		/* The size is not given, but forgetting any of a range forgets all of it. */
		return set_range(changed, address, PAGE_BYTES);
	case __NR_shmat:
		/* Nor is it here, so all that lies above is in doubt. */
		return cpu->gpr[SOFT_RDX] & SHM_REMAP && !kernel_failed(result)
			       ? set_range(changed, (uint64_t)result, UINT64_MAX / 4)
			       : 0;
	default:
		return 0;
	}
}

bool mappings_gives_writable_view(const struct soft_cpu *cpu)
{
	return (cpu->gpr[SOFT_R10] & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED &&
	       (KERNEL(__NR_fcntl, cpu->gpr[SOFT_R8], F_GETFL) & O_ACCMODE) == O_RDWR;
}

bool mappings_is_of_image(const struct soft_cpu *cpu)
{
	uint32_t header = 0;

	KERNEL(__NR_pread64, cpu->gpr[SOFT_R8], &header, sizeof(header), 0);
	return is_image_magic(header);
}
