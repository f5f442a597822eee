/* The real PMU, and what Windows has to say about it. */
#include "ports/port_windows.h"
#include "shell.h"

/* Where the HAL sends the counters' interrupt, on x86 and x64. */
#define PERFORMANCE_VECTOR 0xfeu
/* Of the interrupted address in a KTRAP_FRAME, which mingw's headers do not define. */
#define TRAP_FRAME_IP_OFFSET (sizeof(void *) == 8 ? 0x168 : 0x68)
#define SYSTEM_KERNEL_VA_SHADOW_INFORMATION 196u
#define KVA_SHADOW_ENABLED 1u

typedef NTSTATUS NTAPI counter_allocator(GROUP_AFFINITY *, ULONG, void *, HANDLE *);
typedef NTSTATUS NTAPI counter_freer(HANDLE);
/* On x86 the HAL passes the frame in ECX, and pushes nothing. */
typedef void FASTCALL interrupt_handler(void *trap_frame);

NTSYSAPI NTSTATUS NTAPI ZwQuerySystemInformation(ULONG, void *, ULONG, ULONG *);

static struct pmu_port port;
static counter_allocator *allocate_counters;
static counter_freer *free_counters;
static HANDLE counters;

static const struct pmu_port *port_of(uint32_t cpu)
{
	(void)cpu;
	return &port;
}

/* With no list of CPUs or counters, it asks for all. A HAL that keeps no such book says so. */
static bool claim(void)
{
	NTSTATUS status = allocate_counters && free_counters
				  ? allocate_counters(NULL, 0, NULL, &counters)
				  : STATUS_NOT_SUPPORTED;

	if (!NT_SUCCESS(status))
		counters = NULL;
	return NT_SUCCESS(status) || status == STATUS_NOT_SUPPORTED ||
	       status == STATUS_NOT_IMPLEMENTED;
}

static void unclaim(void)
{
	if (counters)
		free_counters(counters);
	counters = NULL;
}

static void FASTCALL on_interrupt(void *trap_frame)
{
	uintptr_t address = *(const uintptr_t *)((const char *)trap_frame + TRAP_FRAME_IP_OFFSET);

	driver_interrupt(&shell_driver, KeGetCurrentProcessorNumberEx(NULL), address,
			 (uint32_t)(uintptr_t)PsGetCurrentProcessId());
}

/* Wine's table of HAL functions is junk. It is known by its lack of the allocator. */
static bool set_handler(interrupt_handler *handler)
{
	return allocate_counters &&
	       NT_SUCCESS(HalSetSystemInformation(HalProfileSourceInterruptHandler, sizeof(handler),
						  &handler));
}

static bool hook(void)
{
	return set_handler(on_interrupt);
}

static void unhook(void)
{
	set_handler(NULL);
}

/* Only a kernel too old to know the question is taken to have none without saying so. */
static bool has_isolation(void)
{
	ULONG flags = 0;
	NTSTATUS status = ZwQuerySystemInformation(SYSTEM_KERNEL_VA_SHADOW_INFORMATION, &flags,
						   sizeof(flags), NULL);

	return NT_SUCCESS(status) ? flags & KVA_SHADOW_ENABLED
				  : status != STATUS_INVALID_INFO_CLASS;
}

/* No user address is above this: in 32 bits the limit depends on how Windows was booted. */
static uint64_t find_user_limit(void)
{
	const uintptr_t *highest = (const uintptr_t *)system_find(L"MmHighestUserAddress");

	return highest ? *highest : UINTPTR_MAX >> 1;
}

NTSTATUS hardware_open(struct driver_host *host)
{
	allocate_counters = (counter_allocator *)system_find(L"HalAllocateHardwareCounters");
	free_counters = (counter_freer *)system_find(L"HalFreeHardwareCounters");
	port_windows_open(&port);
	host->flags = DRIVER_CAN_RDPMC | (has_isolation() ? DRIVER_HAS_ISOLATION : 0);
	host->vector = PERFORMANCE_VECTOR;
	host->user_limit = find_user_limit();
	host->port_of = port_of;
	host->claim = claim;
	host->unclaim = unclaim;
	host->hook = hook;
	host->unhook = unhook;
	return STATUS_SUCCESS;
}

void hardware_close(void)
{
	port_windows_close(&port);
}
