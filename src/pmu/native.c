/* The port that runs the real instructions. */
#include "pmu.h"

static void native_cpuid_leaf(void *context, uint32_t leaf, uint32_t subleaf, uint32_t out[4])
{
	(void)context;
	__asm__ volatile("cpuid"
			 : "=a"(out[0]), "=b"(out[1]), "=c"(out[2]), "=d"(out[3])
			 : "a"(leaf), "c"(subleaf)
			 : "memory");
}

static int native_rdmsr_status(void *context, uint32_t msr, uint64_t *value)
{
	uint32_t low, high;

	(void)context;
	__asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr) : "memory");
	*value = (uint64_t)high << 32 | low;
	return 0;
}

static int native_wrmsr_status(void *context, uint32_t msr, uint64_t value)
{
	(void)context;
	__asm__ volatile("wrmsr"
			 :
			 : "c"(msr), "a"((uint32_t)value), "d"((uint32_t)(value >> 32))
			 : "memory");
	return 0;
}

static uint64_t native_rdpmc_value(void *context, uint32_t index)
{
	uint32_t low, high;

	(void)context;
	__asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index) : "memory");
	return (uint64_t)high << 32 | low;
}

/* In both syntaxes: under -masm=intel, AT&T's would assemble as a move the other way. */
static int native_get_cr4(void *context, uint64_t *value)
{
	uintptr_t word;

	(void)context;
	__asm__ volatile("mov {%%cr4, %0|%0, cr4}" : "=r"(word));
	*value = word;
	return 0;
}

static int native_set_cr4(void *context, uint64_t value)
{
	(void)context;
	__asm__ volatile("mov {%0, %%cr4|cr4, %0}" : : "r"((uintptr_t)value) : "memory");
	return 0;
}

/* The APIC takes only aligned 32-bit loads and stores. */
static int native_get_apic(void *context, uint32_t offset, uint32_t *value)
{
	*value = ((volatile uint32_t *)context)[offset / sizeof(uint32_t)];
	return 0;
}

static int native_set_apic(void *context, uint32_t offset, uint32_t value)
{
	((volatile uint32_t *)context)[offset / sizeof(uint32_t)] = value;
	return 0;
}

void pmu_native_port(struct pmu_port *port, volatile void *xapic)
{
	port->context = (void *)(uintptr_t)xapic;
	port->cpuid = native_cpuid_leaf;
	port->read_msr = native_rdmsr_status;
	port->write_msr = native_wrmsr_status;
	port->read_pmc = native_rdpmc_value;
	port->read_cr4 = native_get_cr4;
	port->write_cr4 = native_set_cr4;
	port->read_apic = xapic ? native_get_apic : NULL;
	port->write_apic = xapic ? native_set_apic : NULL;
}
