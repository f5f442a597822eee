#include "kernel.h"

/* Places are suggested in turn from this much space. If one is taken, the kernel picks another. */
#define ASIDE_BYTES (UINT64_C(16) << 30)

static uint64_t aside_start;
static uint64_t aside_used;

static void *allocate(uint64_t suggestion, size_t bytes)
{
	int64_t address = KERNEL(__NR_mmap, suggestion, bytes, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return kernel_failed(address) ? NULL : pointer_to((uint64_t)address);
}

void *kernel_allocate_near(size_t bytes)
{
	return allocate(0, bytes);
}

void *kernel_allocate(size_t bytes)
{
	if (!aside_start)
		return allocate(0, bytes);

	uint64_t used = __atomic_fetch_add(&aside_used, page_ceiling(bytes), __ATOMIC_RELAXED);
	return allocate(aside_start + used % ASIDE_BYTES, bytes);
}

void kernel_allocate_below(uint64_t address)
{
	aside_start = address > 4 * ASIDE_BYTES ? page_floor(address) - 2 * ASIDE_BYTES : 0;
}
