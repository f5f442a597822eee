/* Threads on Windows. */
#include "count/markers/platform.h"

#include "count/markers/thread.h"
#include "os/thread.h"
#include "os/windows/windows_os.h"

#include <errno.h>

/* There is no fork, so it never changes. */
static uint32_t process_mark = 1;
volatile uint32_t *markers_process_mark = &process_mark;

static SRWLOCK lock = SRWLOCK_INIT;
static OS_THREAD_LOCAL void *watched_state;

void markers_lock(void)
{
	AcquireSRWLockExclusive(&lock);
}

void markers_unlock(void)
{
	ReleaseSRWLockExclusive(&lock);
}

static void NTAPI on_loader_event(void *module, DWORD reason, void *reserved)
{
	HMODULE pinned;

	(void)reserved;
	/* Threads and the trap's handler refer to the library until the process ends. */
	if (reason == DLL_PROCESS_ATTACH)
		GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
					   GET_MODULE_HANDLE_EX_FLAG_PIN,
				   module, &pinned);
	if (reason == DLL_THREAD_DETACH && watched_state)
		thread_exit(watched_state);
}

/* Unlike DllMain, it is called in a program too. */
static const PIMAGE_TLS_CALLBACK loader_callback __attribute__((section(".CRT$XLT"), used)) =
	on_loader_event;

int markers_start(void)
{
	return 0;
}

void markers_watch_thread(void *state)
{
	watched_state = state;
}

/* The loader fills in the import table before any code runs. */
void markers_bind(void)
{
}

struct call {
	void (*function)(void *);
	void *argument;
};

static void call_keeping_errors(void *argument)
{
	const struct call *call = argument;
	DWORD last_error = GetLastError();
	int saved = errno;

	call->function(call->argument);
	errno = saved;
	SetLastError(last_error);
}

void marker_call_preserving(void (*function)(void *), void *argument)
{
	struct call call = { function, argument };

	tracer_call_preserving(call_keeping_errors, &call);
}

/* No handler interrupts a running thread here. */
enum marker_work marker_find_work(void)
{
	return WORK_IS_CALLER;
}
