/*
 * Where the answer is exact, the assembly has no operands but constants, so that the compiler has
 * nothing to put between it and the markers.
 */
#include "kernels.h"

#include "bench/bench.h"
#include "machine.h"
#include "os/memory.h"

#ifdef __x86_64__
#define SP "%%rsp"
#else
#define SP "%%esp"
#endif

#define PAGE_BYTES ((size_t)4096)
#define LINE_BYTES ((size_t)64)
/* A new page and a new cache set at each step, in an order that no prefetcher follows. */
#define CHASE_STRIDE (PAGE_BYTES + LINE_BYTES)
#define CHASE_NEXT(line) (((line)*1229 + 1) % KERNEL_CHASED_LINES)

bool kernel_empty(tare *set)
{
	tare_begin(set);
	tare_end();
	return true;
}

bool kernel_loop(tare *set)
{
	tare_begin(set);
	__asm__ volatile("	mov %0, %%ecx\n"
			 "1:	dec %%ecx\n"
			 "	jnz 1b\n"
			 :
			 : "i"(KERNEL_PASSES)
			 : "ecx", "cc");
	tare_end();
	return true;
}

/* Each pass has three loads (two moves and the return), two stores, and a call. */
bool kernel_memory_and_calls(tare *set)
{
	tare_begin(set);
	__asm__ volatile("	lea -144(" SP "), " SP "\n"
			 "	mov %0, %%ecx\n"
			 "	jmp 2f\n"
			 "1:	ret\n"
			 "2:	mov %%ecx, (" SP ")\n"
			 "	mov (" SP "), %%eax\n"
			 "	mov (" SP "), %%eax\n"
			 "	call 1b\n"
			 "	dec %%ecx\n"
			 "	jnz 2b\n"
			 "	lea 144(" SP "), " SP "\n"
			 :
			 : "i"(KERNEL_PASSES)
			 : "eax", "ecx", "cc", "memory");
	tare_end();
	return true;
}

bool kernel_page_touches(tare *set)
{
	char *pages = doctor_map_small_pages(KERNEL_PAGES * PAGE_BYTES);

	if (!pages)
		return false;
	tare_begin(set);
	for (size_t page = 0; page < KERNEL_PAGES; page++)
		__asm__ volatile("movb $1, (%0)" : : "r"(pages + page * PAGE_BYTES) : "memory");
	tare_end();
	os_unmap(pages, KERNEL_PAGES * PAGE_BYTES);
	return true;
}

/* The lines are flushed first, so they miss however large the caches are. */
bool kernel_pointer_chase(tare *set)
{
	char *lines = doctor_map_small_pages(KERNEL_CHASED_LINES * CHASE_STRIDE);
	uint32_t left = KERNEL_CHASED_LINES;
	char *line = lines;

	if (!lines)
		return false;
	for (size_t i = 0; i < KERNEL_CHASED_LINES; i++) {
		*(char **)(lines + i * CHASE_STRIDE) = lines + CHASE_NEXT(i) * CHASE_STRIDE;
		__builtin_ia32_clflush(lines + i * CHASE_STRIDE);
	}
	__builtin_ia32_mfence();
	tare_begin(set);
	__asm__ volatile("1:	mov (%0), %0\n"
			 "	dec %1\n"
			 "	jnz 1b\n"
			 : "+r"(line), "+r"(left)
			 :
			 : "cc", "memory");
	tare_end();
	os_unmap(lines, KERNEL_CHASED_LINES * CHASE_STRIDE);
	return true;
}

/* It branches on the top bit of a linear congruential generator, seeded anew each time. */
bool kernel_random_branches(tare *set)
{
	uintptr_t state = (uintptr_t)__builtin_ia32_rdtsc();
	uint32_t left = KERNEL_COIN_TOSSES;

	tare_begin(set);
	__asm__ volatile("1:	imul %2, %0\n"
			 "	inc %0\n"
			 "	js 2f\n"
			 "	nop\n"
			 "2:	dec %1\n"
			 "	jnz 1b\n"
			 : "+&r"(state), "+&r"(left)
			 : "r"((uintptr_t)UINT64_C(6364136223846793005))
			 : "cc");
	tare_end();
	return true;
}

bool kernel_sleep(tare *set)
{
	tare_begin(set);
	doctor_sleep(KERNEL_WAIT_NS);
	tare_end();
	return true;
}

bool kernel_spin(tare *set)
{
	struct thread_usage start, now;

	tare_begin(set);
	system_read_usage(&start);
	do
		system_read_usage(&now);
	while (now.cpu_ns - start.cpu_ns < KERNEL_WAIT_NS);
	tare_end();
	return true;
}
