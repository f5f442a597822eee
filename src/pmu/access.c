/* Registers and CPUID leaves, through the port. */
#include "internal.h"

#define RESTORE_TRIES 3
#define LEAF_RANGE 0xffff0000u

static int checked(int status)
{
	return status ? PMU_EPORT : 0;
}

int pmu_read_msr(const struct pmu_port *port, uint32_t msr, uint64_t *value)
{
	return checked(port->read_msr(port->context, msr, value));
}

int pmu_write_msr(const struct pmu_port *port, uint32_t msr, uint64_t value)
{
	return checked(port->write_msr(port->context, msr, value));
}

int pmu_read_register(const struct pmu_port *port, const struct pmu_write *write, uint64_t *value)
{
	uint32_t word = 0;

	if (write->space == PMU_SPACE_MSR)
		return pmu_read_msr(port, write->address, value);
	if (write->space == PMU_SPACE_CR4)
		return checked(!port->read_cr4 || port->read_cr4(port->context, value));

	int status = !port->read_apic || port->read_apic(port->context, write->address, &word);
	*value = word;
	return checked(status);
}

int pmu_apply(const struct pmu_port *port, const struct pmu_write *write, uint64_t value)
{
	uint64_t others = 0;

	if (write->mask != PMU_WHOLE_REGISTER && pmu_read_register(port, write, &others))
		return PMU_EPORT;
	value = (others & ~write->mask) | (value & write->mask);
	if (write->space == PMU_SPACE_MSR)
		return pmu_write_msr(port, write->address, value);
	if (write->space == PMU_SPACE_CR4)
		return checked(!port->write_cr4 || port->write_cr4(port->context, value));
	return checked(!port->write_apic ||
		       port->write_apic(port->context, write->address, (uint32_t)value));
}

int pmu_restore(const struct pmu_port *port, const struct pmu_write *write, uint64_t value)
{
	for (int i = 0; i < RESTORE_TRIES; i++)
		if (!pmu_apply(port, write, value))
			return 0;
	return PMU_EPORT;
}

void pmu_read_leaf(const struct pmu_port *port, uint32_t number, uint32_t subleaf,
		   struct pmu_leaf *leaf)
{
	uint32_t first = number & LEAF_RANGE;
	uint32_t out[4];

	/* Past its highest leaf, Intel repeats that leaf's data. */
	port->cpuid(port->context, first, 0, out);
	if ((out[0] & LEAF_RANGE) != first || out[0] < number) {
		pmu_zero(leaf, sizeof(*leaf));
		return;
	}
	port->cpuid(port->context, number, subleaf, out);
	leaf->eax = out[0];
	leaf->ebx = out[1];
	leaf->ecx = out[2];
	leaf->edx = out[3];
}
