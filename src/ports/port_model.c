#include "port_model.h"

static void forward_cpuid(void *model, uint32_t leaf, uint32_t subleaf, uint32_t out[4])
{
	model_cpuid(model, leaf, subleaf, out);
}

static int forward_rdmsr(void *model, uint32_t msr, uint64_t *value)
{
	return model_rdmsr(model, msr, value);
}

static int forward_wrmsr(void *model, uint32_t msr, uint64_t value)
{
	return model_wrmsr(model, msr, value);
}

/* A fault shows in the model's totals. */
static uint64_t forward_rdpmc(void *model, uint32_t index)
{
	uint64_t value;

	model_rdpmc(model, index, &value);
	return value;
}

static int get_cr4(void *model, uint64_t *value)
{
	*value = ((const struct model *)model)->cr4;
	return 0;
}

static int set_cr4(void *model, uint64_t value)
{
	((struct model *)model)->cr4 = value;
	return 0;
}

static int forward_apic_read(void *model, uint32_t offset, uint32_t *value)
{
	return model_apic_read(model, offset, value);
}

static int forward_apic_write(void *model, uint32_t offset, uint32_t value)
{
	return model_apic_write(model, offset, value);
}

void port_on_model(struct pmu_port *port, struct model *model)
{
	port->context = model;
	port->cpuid = forward_cpuid;
	port->read_msr = forward_rdmsr;
	port->write_msr = forward_wrmsr;
	port->read_pmc = forward_rdpmc;
	port->read_cr4 = get_cr4;
	port->write_cr4 = set_cr4;
	port->read_apic = forward_apic_read;
	port->write_apic = forward_apic_write;
}

int port_probe_model(struct pmu_caps *caps, const struct pmu_port *port)
{
	const struct model *model = port->context;
	int error = pmu_probe(caps, port);

	caps->features &= ~PMU_IN_LONG_MODE;
	caps->features |= model->long_mode ? PMU_IN_LONG_MODE : 0;
	return error;
}

/* Through a volatile pointer, or the compiler would call memcpy. */
static bool copy(volatile uint8_t *to, const uint8_t *from, size_t size)
{
	while (size--)
		*to++ = *from++;
	return true;
}

static bool read_own_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	(void)context;
	return address && copy(bytes, (const uint8_t *)(uintptr_t)address, size);
}

static bool write_own_memory(void *context, uint64_t address, const void *bytes, size_t size)
{
	(void)context;
	return address && copy((uint8_t *)(uintptr_t)address, bytes, size);
}

void port_share_memory(struct model *model)
{
	model->memory.read = read_own_memory;
	model->memory.write = write_own_memory;
}
