#include "port_windows.h"

#include <ntddk.h>

#define EXCEPTION_UNWIND_FLAGS 0x66u
#define IA32_APIC_BASE 0x1bu
#define APIC_BASE_X2APIC (1u << 10)
#define APIC_BASE_ENABLED (1u << 11)
#define APIC_BASE_ADDRESS 0xffffffffff000ull

/* In port_windows_msr.S, since gcc has no __try. */
int port_windows_read_msr(void *context, uint32_t msr, uint64_t *value);
int port_windows_write_msr(void *context, uint32_t msr, uint64_t value);
extern const char port_windows_rdmsr[], port_windows_wrmsr[], port_windows_failed[];

/* The exception handler of those two. */
int port_windows_on_fault(const EXCEPTION_RECORD *record, void *frame, CONTEXT *context);

int port_windows_on_fault(const EXCEPTION_RECORD *record, void *frame, CONTEXT *context)
{
	(void)frame;
	/* A handler is also called when someone else unwinds through its frame. */
	if (record->ExceptionFlags & EXCEPTION_UNWIND_FLAGS ||
	    (record->ExceptionAddress != port_windows_rdmsr &&
	     record->ExceptionAddress != port_windows_wrmsr))
		return ExceptionContinueSearch;
#ifdef _WIN64
	context->Rip = (uintptr_t)port_windows_failed;
#else
	context->Eip = (uintptr_t)port_windows_failed;
#endif
	return ExceptionContinueExecution;
}

static void *map_apic(void)
{
	uint64_t base;

	if (port_windows_read_msr(NULL, IA32_APIC_BASE, &base) ||
	    (base & (APIC_BASE_ENABLED | APIC_BASE_X2APIC)) != APIC_BASE_ENABLED)
		return NULL;

	PHYSICAL_ADDRESS address = { .QuadPart = (LONGLONG)(base & APIC_BASE_ADDRESS) };
	/* The older call maps executable memory, which Memory Integrity forbids. */
	UNICODE_STRING name = RTL_CONSTANT_STRING(L"MmMapIoSpaceEx");
	void *(NTAPI * map)(PHYSICAL_ADDRESS, SIZE_T, ULONG) = MmGetSystemRoutineAddress(&name);
	return map ? map(address, PAGE_SIZE, PAGE_READWRITE | PAGE_NOCACHE)
		   : MmMapIoSpace(address, PAGE_SIZE, MmNonCached);
}

void port_windows_open(struct pmu_port *port)
{
	pmu_native_port(port, map_apic());
	port->read_msr = port_windows_read_msr;
	port->write_msr = port_windows_write_msr;
	/* A hypervisor that offers the MSRs may still fault on RDPMC, and that would be fatal. */
	port->read_pmc = NULL;
}

void port_windows_close(struct pmu_port *port)
{
	if (port->context)
		MmUnmapIoSpace(port->context, PAGE_SIZE);
}
