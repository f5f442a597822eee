#include "bench/harness/call_loops.h"

#include <stddef.h>
#include <sys/mman.h>

/* Tries ever farther off. Below comes first, since above a program is where its heap grows. */
struct loop_pages *loop_pages_map_near(uintptr_t address)
{
	for (uintptr_t gap = 16 * LOOP_PAGE_BYTES; gap <= CALL_REACH_BYTES; gap *= 2) {
		uintptr_t hint = address > 2 * gap ? address - gap : address + gap;
		struct loop_pages *pages =
			mmap((void *)(hint & -LOOP_PAGE_BYTES), sizeof(*pages),
			     PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (pages == MAP_FAILED)
			return NULL;
		if (sizeof(void *) == 4 ||
		    (uintptr_t)pages - address + CALL_REACH_BYTES <= 2 * CALL_REACH_BYTES)
			return pages;
		loop_pages_unmap(pages);
	}
	return NULL;
}

bool loop_pages_seal(struct loop_pages *pages)
{
	return !mprotect(pages, sizeof(*pages), PROT_READ | PROT_EXEC);
}

void loop_pages_unmap(struct loop_pages *pages)
{
	munmap(pages, sizeof(*pages));
}
