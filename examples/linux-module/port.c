/* The core's port in Linux. */
#include "example.h"

#include <asm/msr.h>

/* The _safe forms survive a #GP, and their 32-bit halves keep their names in every kernel. */
static int read_msr_safely(void *context, uint32_t msr, uint64_t *value)
{
	uint32_t low = 0, high = 0;
	int error = rdmsr_safe(msr, &low, &high);

	(void)context;
	*value = (uint64_t)high << 32 | low;
	return error;
}

static int write_msr_safely(void *context, uint32_t msr, uint64_t value)
{
	(void)context;
	return wrmsr_safe(msr, (uint32_t)value, (uint32_t)(value >> 32));
}

int example_make_port(struct pmu_port *port)
{
	pmu_native_port(port, NULL);
	port->read_msr = read_msr_safely;
	port->write_msr = write_msr_safely;
	/* Linux keeps a copy of CR4 and rewrites the register from it, so a module keeps off. */
	port->read_cr4 = NULL;
	port->write_cr4 = NULL;
	return 0;
}
