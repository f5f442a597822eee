/* Threads and the environment on Windows. */
#include "count/backends/step/step.h"
#include "windows_os.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* There is no fork, so it never changes. */
static uint32_t process_mark = 1;
volatile uint32_t *os_process_mark = &process_mark;

static SRWLOCK lock = SRWLOCK_INIT;
static OS_THREAD_LOCAL void *watched_state;

void os_lock(void)
{
	AcquireSRWLockExclusive(&lock);
}

void os_unlock(void)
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

int os_start(void)
{
	return 0;
}

void os_watch_thread(void *state)
{
	watched_state = state;
}

struct os_stack os_thread_stack(void)
{
	MEMORY_BASIC_INFORMATION used;

	/* The part in use reaches from here to the top. */
	if (!VirtualQuery(__builtin_frame_address(0), &used, sizeof(used)))
		return (struct os_stack){ 0, 0 };

	uintptr_t low = (uintptr_t)used.AllocationBase;
	return (struct os_stack){ low, (uintptr_t)used.BaseAddress + used.RegionSize - low };
}

uint32_t os_process_id(void)
{
	return GetCurrentProcessId();
}

/* The loader fills in the import table before any code runs. */
void os_bind_markers(void)
{
}

/* Takes the text, and gives a copy that lasts. Each distinct text is kept once. */
static const char *keep(char *text)
{
	static struct kept {
		char *text;
		struct kept *next;
	} * all;
	static SRWLOCK all_lock = SRWLOCK_INIT;

	AcquireSRWLockExclusive(&all_lock);
	struct kept *kept = all;
	while (kept && strcmp(kept->text, text) != 0)
		kept = kept->next;
	if (!kept && (kept = malloc(sizeof(*kept)))) {
		*kept = (struct kept){ text, all };
		all = kept;
	} else {
		free(text);
	}
	ReleaseSRWLockExclusive(&all_lock);
	return kept ? kept->text : NULL;
}

/* From the system, since the program may have another C runtime than the library. */
const char *os_environment(const char *name)
{
	wchar_t *wide_name = windows_widen(name);
	DWORD count = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
	wchar_t *wide = count ? calloc(count, sizeof(*wide)) : NULL;
	char *value = NULL;

	if (wide && GetEnvironmentVariableW(wide_name, wide, count) < count)
		value = windows_narrow(wide);
	free(wide);
	free(wide_name);
	return value ? keep(value) : NULL;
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

void os_call_preserving(void (*function)(void *), void *argument)
{
	struct call call = { function, argument };

	step_call_preserving(call_keeping_errors, &call);
}

/* No handler interrupts a running thread here. */
enum os_work os_find_work(void)
{
	return OS_WORK_IS_CALLER;
}

uint32_t windows_current_cpu(void)
{
	PROCESSOR_NUMBER processor;

	GetCurrentProcessorNumberEx(&processor);

	uint32_t cpu = processor.Number;
	for (WORD group = 0; group < processor.Group; group++)
		cpu += GetActiveProcessorCount(group);
	return cpu;
}

struct os_pin {
	HANDLE thread;
	GROUP_AFFINITY former;
};

static bool find_cpu(GROUP_AFFINITY *affinity, uint32_t cpu)
{
	for (WORD group = 0; group < GetActiveProcessorGroupCount(); group++) {
		if (cpu < GetActiveProcessorCount(group) && cpu < 8 * sizeof(KAFFINITY)) {
			*affinity = (GROUP_AFFINITY){ .Mask = (KAFFINITY)1 << cpu, .Group = group };
			return true;
		}
		cpu -= GetActiveProcessorCount(group);
	}
	return false;
}

int os_pin(struct os_pin **out, int32_t cpu)
{
	struct os_pin *pin = calloc(1, sizeof(*pin));
	uint32_t chosen = cpu < 0 ? windows_current_cpu() : (uint32_t)cpu;
	GROUP_AFFINITY affinity;

	if (!pin)
		return fail_out_of_memory();
	pin->thread = OpenThread(THREAD_SET_INFORMATION | THREAD_QUERY_INFORMATION, FALSE,
				 GetCurrentThreadId());
	if (pin->thread && find_cpu(&affinity, chosen) &&
	    SetThreadGroupAffinity(pin->thread, &affinity, &pin->former)) {
		*out = pin;
		return 0;
	}
	if (pin->thread)
		CloseHandle(pin->thread);
	free(pin);
	return fail(TARE_EINVAL,
		    "cannot pin this thread to CPU %u; choose one below %lu that the process's "
		    "affinity allows",
		    chosen, GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

void os_pin_next(struct os_pin *pin)
{
	GROUP_AFFINITY next = pin->former;
	PROCESSOR_NUMBER here;

	GetCurrentProcessorNumberEx(&here);

	KAFFINITY later = next.Mask >> here.Number >> 1 << here.Number << 1;
	next.Mask = later ? later : next.Mask;
	next.Mask &= 0 - next.Mask;
	SetThreadGroupAffinity(pin->thread, &next, NULL);
}

void os_unpin(struct os_pin *pin)
{
	if (!pin)
		return;
	SetThreadGroupAffinity(pin->thread, &pin->former, NULL);
	CloseHandle(pin->thread);
	free(pin);
}
