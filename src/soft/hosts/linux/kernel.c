#include "kernel.h"

/* Places are suggested in turn from this much space. If one is taken, the kernel picks another. */
#define ASIDE_BYTES (UINT64_C(16) << 30)

#define SPARSE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static uint64_t aside_start;
static uint64_t aside_used;

void *kernel_allocate_near(size_t bytes)
{
	int64_t address = KERNEL(__NR_mmap, 0, bytes, PROT_NONE, SPARSE, -1, 0);

	if (kernel_failed(address))
		return NULL;
	/* After mlockall, memory that can be written is filled in at once. */
	KERNEL(__NR_munlock, address, bytes);
	if (!KERNEL(__NR_mprotect, address, bytes, PROT_READ | PROT_WRITE))
		return pointer_to((uint64_t)address);
	KERNEL(__NR_munmap, address, bytes);
	return NULL;
}

void *kernel_allocate(size_t bytes)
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
