#include "bench/harness/system.h"

#include "os/clock.h"
#include "os/windows/windows_os.h"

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
