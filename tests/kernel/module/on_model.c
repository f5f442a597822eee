/*
 * Takes the place of the example module's port and region. The port is the model, and complains of
 * any write that is made with interrupts on or without the kernel's reservation.
 */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include "example.h"
#include "port_model.h"

#include <asm/nmi.h>
#include <linux/irqflags.h>
#include <linux/module.h>

/* What each read of a counter costs, for calibration to take off. */
#define READ_INSTRUCTIONS 7u
#define READ_BRANCHES 2u

static char *profile = "core2";
module_param(profile, charp, 0444);

/* Another user, who holds the last counter. */
static bool rival;
module_param(rival, bool, 0444);

static struct model model;
static struct pmu_port model_port;

static unsigned int count_msr(unsigned int counter)
{
	return (model.cpu.pmu == MODEL_PMU_AMD ? 0xc0010004u : 0xc1u) + counter;
}

static unsigned int select_msr(unsigned int counter)
{
	return (model.cpu.pmu == MODEL_PMU_AMD ? 0xc0010000u : 0x186u) + counter;
}

/* Bit i: counter i is reserved. Bit 16 + i: its select is. */
static unsigned int find_reserved(void)
{
	unsigned int reserved = 0;

	for (unsigned int i = 0; model.cpu.general_mask >> i; i++) {
		if (reserve_perfctr_nmi(count_msr(i)))
			release_perfctr_nmi(count_msr(i));
		else
			reserved |= 1u << i;
		if (reserve_evntsel_nmi(select_msr(i)))
			release_evntsel_nmi(select_msr(i));
		else
			reserved |= 1u << (16 + i);
	}
	return reserved;
}

static int checked_write(void *context, uint32_t msr, uint64_t value)
{
	WARN_ON_ONCE(!irqs_disabled());
	WARN_ON_ONCE(find_reserved() != (model.cpu.general_mask << 16 | model.cpu.general_mask));
	return WARN_ON_ONCE(model_port.write_msr(context, msr, value));
}

static uint64_t costly_read(void *context, uint32_t index)
{
	model_retire_event(&model, MODEL_INSTRUCTIONS, READ_INSTRUCTIONS, 0);
	model_retire_event(&model, MODEL_BRANCHES, READ_BRANCHES, 0);
	return model_port.read_pmc(context, index);
}

int example_make_port(struct pmu_port *port)
{
	static struct model_cpu cpu;

	if (!model_cpu_from_profile(&cpu, profile))
		return -ENOENT;
	model_init(&model, &cpu);
	port_on_model(&model_port, &model);
	*port = model_port;
	port->write_msr = checked_write;
	port->read_pmc = costly_read;
	pr_info("reserved at first: %#x\n", find_reserved());
	if (rival)
		reserve_evntsel_nmi(select_msr(__fls(cpu.general_mask)));
	return 0;
}

void example_region(void *passes)
{
	uint64_t count = *(const unsigned int *)passes;

	WARN_ON(!irqs_disabled());
	model_retire_event(&model, MODEL_INSTRUCTIONS, 2 * count, 0);
	model_retire_event(&model, MODEL_BRANCHES, count, 0);
}
