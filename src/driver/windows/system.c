/* What the dispatcher needs from Windows, apart from the PMU. */
#include "shell.h"

#define POOL_TAG 0x65726174u /* "tare" */

typedef NTSTATUS NTAPI number_finder(ULONG, PROCESSOR_NUMBER *);
typedef void NTAPI group_pinner(GROUP_AFFINITY *, GROUP_AFFINITY *);
typedef void NTAPI group_unpinner(GROUP_AFFINITY *);

static KMUTEX mutex;
/* Every Windows since 7 has these, but Wine does not. */
static number_finder *find_number;
static group_pinner *pin_in_group;
static group_unpinner *unpin_from_group;

void (*system_find(const wchar_t *name))(void)
{
	UNICODE_STRING string;

	RtlInitUnicodeString(&string, name);
	return (void (*)(void))MmGetSystemRoutineAddress(&string);
}

static void *allocate(size_t bytes)
{
	return ExAllocatePoolWithTag(NonPagedPoolNx, bytes, POOL_TAG);
}

static void release(void *memory)
{
	ExFreePoolWithTag(memory, POOL_TAG);
}

static void lock(void)
{
	KeWaitForSingleObject(&mutex, Executive, KernelMode, FALSE, NULL);
}

static void unlock(void)
{
	KeReleaseMutex(&mutex, FALSE);
}

static void run_undisturbed(void (*function)(void *), void *argument)
{
	KIRQL former;

	KeRaiseIrql(DISPATCH_LEVEL, &former);
	function(argument);
	KeLowerIrql(former);
}

/* Below DISPATCH_LEVEL, the thread is on that CPU by the time that its affinity has been set. */
static void run_in_any_group(uint32_t cpu, void (*function)(void *), void *argument)
{
	PROCESSOR_NUMBER number = { 0 };
	GROUP_AFFINITY former;

	find_number(cpu, &number);

	GROUP_AFFINITY only = { .Mask = (KAFFINITY)1 << number.Number, .Group = number.Group };
	pin_in_group(&only, &former);
	run_undisturbed(function, argument);
	unpin_from_group(&former);
}

static void run_in_first_group(uint32_t cpu, void (*function)(void *), void *argument)
{
	KAFFINITY former = KeSetSystemAffinityThreadEx((KAFFINITY)1 << cpu);

	run_undisturbed(function, argument);
	KeRevertToUserAffinityThreadEx(former);
}

void system_fill_host(struct driver_host *host)
{
	find_number = (number_finder *)system_find(L"KeGetProcessorNumberFromIndex");
	pin_in_group = (group_pinner *)system_find(L"KeSetSystemGroupAffinityThread");
	unpin_from_group = (group_unpinner *)system_find(L"KeRevertToUserGroupAffinityThread");

	bool has_groups = find_number && pin_in_group && unpin_from_group;
	KeInitializeMutex(&mutex, 0);
	host->cpu_count = KeQueryActiveProcessorCountEx(has_groups ? ALL_PROCESSOR_GROUPS : 0);
	host->run_on = has_groups ? run_in_any_group : run_in_first_group;
	host->allocate = allocate;
	host->release = release;
	host->lock = lock;
	host->unlock = unlock;
}
