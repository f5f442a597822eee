#include "bench/harness/system.h"

#include "os/clock.h"
#include "os/windows/windows_os.h"

#include <stddef.h>
#include <string.h>

#define GRANULE_BYTES ((uintptr_t)65536)

/*
 * Windows keeps a thread's CPU time only to the scheduler's tick of 16 ms, and has no cheap count
 * of its switches. So the thread is taken never to be off the CPU, and the median deals with that.
 */
void system_read_usage(struct thread_usage *usage)
{
	*usage = (struct thread_usage){ .cpu_ns = os_time_ns(),
					.cpu = (int32_t)windows_current_cpu() };
}

uint32_t system_cpu_count(void)
{
	DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);

	return count ? count : 1;
}

uint32_t system_terminal_columns(void)
{
	CONSOLE_SCREEN_BUFFER_INFO screen;

	if (!GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen))
		return 0;
	return (uint32_t)(screen.srWindow.Right - screen.srWindow.Left + 1);
}

/* A console would read the bytes in its own code page. */
bool system_print(FILE *stream, const char *text)
{
	HANDLE handle = GetStdHandle(stream == stdout ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
	DWORD mode;

	if (GetConsoleMode(handle, &mode))
		return !fflush(stream) && !windows_write_console(handle, text);
	return fputs(text, stream) >= 0 && !fflush(stream);
}

static void (*interrupt_handler)(void);

/* It runs on a thread of its own. */
static BOOL WINAPI on_interrupt(DWORD event)
{
	void (*handler)(void) = NULL;

	if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT)
		handler = __atomic_exchange_n(&interrupt_handler, NULL, __ATOMIC_SEQ_CST);
	if (handler)
		handler();
	return handler != NULL;
}

void system_catch_interrupt(void (*handler)(void))
{
	__atomic_store_n(&interrupt_handler, handler, __ATOMIC_SEQ_CST);
	SetConsoleCtrlHandler(on_interrupt, handler != NULL);
}

static struct loop_pages *allocate_at(uintptr_t address)
{
	return VirtualAlloc((void *)(address & -GRANULE_BYTES), sizeof(struct loop_pages),
			    MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
}

struct loop_pages *loop_pages_map_near(uintptr_t address)
{
	struct loop_pages *pages = NULL;

	for (uintptr_t gap = GRANULE_BYTES; !pages && gap <= CALL_REACH_BYTES; gap += gap / 2) {
		pages = address > gap + GRANULE_BYTES ? allocate_at(address - gap) : NULL;
		pages = pages ? pages : allocate_at(address + gap);
	}
	return pages;
}

bool loop_pages_seal(struct loop_pages *pages)
{
	DWORD former;

#ifdef _WIN64
	/*
	 * Without this, an exception could not get from the body to a handler round the harness. It
	 * is version 1, and a prologue of 6 bytes with three steps: sub 40, push rbp and push rbx.
	 */
	static const uint8_t steps[] = { 1, 6, 3, 0, 6, 0x42, 2, 0x50, 1, 0x30 };
	RUNTIME_FUNCTION *functions = (RUNTIME_FUNCTION *)pages->unwinding;
	DWORD steps_offset = offsetof(struct loop_pages, unwinding) + 2 * sizeof(*functions);

	memcpy((uint8_t *)pages + steps_offset, steps, sizeof(steps));
	for (DWORD i = 0; i < 2; i++)
		functions[i] = (RUNTIME_FUNCTION){ i * LOOP_PAGE_BYTES, (i + 1) * LOOP_PAGE_BYTES,
						   steps_offset };
	RtlAddFunctionTable(functions, 2, (uintptr_t)pages);
#endif
	return VirtualProtect(pages, sizeof(*pages), PAGE_EXECUTE_READ, &former);
}

void loop_pages_unmap(struct loop_pages *pages)
{
#ifdef _WIN64
	RtlDeleteFunctionTable((RUNTIME_FUNCTION *)pages->unwinding);
#endif
	VirtualFree(pages, 0, MEM_RELEASE);
}
