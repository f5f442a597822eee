/* Copies the pattern of a call loop to within a direct call's reach of its function. */
#include "bench/harness/system.h"

#include "bench/harness/loop_pattern.h"
#include "os/windows/windows_os.h"

#include <string.h>

#define PAGE_BYTES ((uintptr_t)4096)
#define GRANULE_BYTES ((uintptr_t)65536)
#define REACH_BYTES ((uintptr_t)1 << 30)

/* The loops and the baseline's `ret` are each in a page of their own, as the body is. */
struct loop_pages {
	uint8_t loops[2][PAGE_BYTES];
#ifdef _WIN64
	RUNTIME_FUNCTION functions[2];
	uint8_t unwinding[12];
#endif
	_Alignas(PAGE_BYTES / 2) uint8_t nothing;
};

static struct loop_pages *allocate_at(uintptr_t address)
{
	return VirtualAlloc((void *)(address & -GRANULE_BYTES), sizeof(struct loop_pages),
			    MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
}

static struct loop_pages *allocate_near(uintptr_t address)
{
	struct loop_pages *pages = NULL;

	for (uintptr_t gap = GRANULE_BYTES; !pages && gap <= REACH_BYTES; gap += gap / 2) {
		pages = address > gap + GRANULE_BYTES ? allocate_at(address - gap) : NULL;
		pages = pages ? pages : allocate_at(address + gap);
	}
	return pages;
}

/* Without this, an exception could not get from the body to a handler round the harness. */
static void describe_frames(struct loop_pages *pages, bool exist)
{
#ifdef _WIN64
	/* Version 1, and a prologue of 6 bytes with three steps: sub 40, push rbp and push rbx. */
	static const uint8_t unwinding[] = { 1, 6, 3, 0, 6, 0x42, 2, 0x50, 1, 0x30 };

	if (!exist) {
		RtlDeleteFunctionTable(pages->functions);
		return;
	}
	memcpy(pages->unwinding, unwinding, sizeof(unwinding));
	for (DWORD i = 0; i < 2; i++)
		pages->functions[i] = (RUNTIME_FUNCTION){ i * PAGE_BYTES, (i + 1) * PAGE_BYTES,
							  offsetof(struct loop_pages, unwinding) };
	RtlAddFunctionTable(pages->functions, 2, (uintptr_t)pages);
#else
	(void)pages, (void)exist;
#endif
}

struct call_loops system_make_loops(tare_bench_function function)
{
	struct loop_pages *pages = allocate_near((uintptr_t)function);
	DWORD former;

	if (!pages)
		return (struct call_loops){ NULL, NULL };

	const struct call_loops loops = { (loop_function)pages->loops[0],
					  (loop_function)pages->loops[1] };
	loop_pattern_write(pages->loops[0], (uintptr_t)function);
	loop_pattern_write(pages->loops[1], (uintptr_t)&pages->nothing);
	pages->nothing = OPCODE_RET;
	describe_frames(pages, true);
	if (VirtualProtect(pages, sizeof(*pages), PAGE_EXECUTE_READ, &former))
		return loops;
	system_free_loops(loops);
	return (struct call_loops){ NULL, NULL };
}

void system_free_loops(struct call_loops loops)
{
	if (!loops.body)
		return;
	describe_frames((struct loop_pages *)loops.body, false);
	VirtualFree((void *)loops.body, 0, MEM_RELEASE);
}
