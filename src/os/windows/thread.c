#include "os/thread.h"

#include "base/error.h"
#include "windows_os.h"

#include <stdlib.h>

struct os_stack os_thread_stack(void)
{
	MEMORY_BASIC_INFORMATION used;

	/* The part in use reaches from here to the top. */
	if (!VirtualQuery(__builtin_frame_address(0), &used, sizeof(used)))
		return (struct os_stack){ 0, 0 };

	uintptr_t low = (uintptr_t)used.AllocationBase;
	return (struct os_stack){ low, (uintptr_t)used.BaseAddress + used.RegionSize - low };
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
