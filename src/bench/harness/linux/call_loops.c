/* Copies the pattern of a call loop to within a direct call's reach of its function. */
#include "bench/harness/system.h"

#include "bench/harness/loop_pattern.h"

#include <sys/mman.h>

#define PAGE_BYTES ((uintptr_t)4096)
/* The body's loop, the baseline's, and its `ret`: each in a page of its own, as the body is. */
#define LOOPS_BYTES (3 * PAGE_BYTES)
#define REACH_BYTES ((uintptr_t)1 << 30)

/* Tries ever farther off. Below comes first, since above a program is where its heap grows. */
static uint8_t *map_near(uintptr_t address)
{
	for (uintptr_t gap = 16 * PAGE_BYTES; gap <= REACH_BYTES; gap *= 2) {
		uintptr_t hint = (address > 2 * gap ? address - gap : address + gap) & -PAGE_BYTES;
		uint8_t *code = mmap((void *)hint, LOOPS_BYTES, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (code == MAP_FAILED)
			return NULL;
		if (sizeof(void *) == 4 ||
		    (uintptr_t)code - address + REACH_BYTES <= 2 * REACH_BYTES)
			return code;
		munmap(code, LOOPS_BYTES);
	}
	return NULL;
}

struct call_loops system_make_loops(tare_bench_function function)
{
	uint8_t *code = map_near((uintptr_t)function);

	if (!code)
		return (struct call_loops){ NULL, NULL };

	uint8_t *nothing = code + LOOPS_BYTES - PAGE_BYTES / 2;
	*nothing = OPCODE_RET;
	loop_pattern_write(code, (uintptr_t)function);
	loop_pattern_write(code + PAGE_BYTES, (uintptr_t)nothing);
	if (!mprotect(code, LOOPS_BYTES, PROT_READ | PROT_EXEC))
		return (struct call_loops){ (loop_function)code,
					    (loop_function)(code + PAGE_BYTES) };
	munmap(code, LOOPS_BYTES);
	return (struct call_loops){ NULL, NULL };
}

void system_free_loops(struct call_loops loops)
{
	if (loops.body)
		munmap((void *)loops.body, LOOPS_BYTES);
}
