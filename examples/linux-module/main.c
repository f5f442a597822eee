/* Measures a region of kernel code as the module loads, and writes the counts to the log. */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include "example.h"

#include <linux/irqflags.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/smp.h>

/* The region runs with interrupts off, so it has to be short. */
#define MAX_PASSES 1000000u

static char *events = "instructions,branches";
module_param(events, charp, 0444);
MODULE_PARM_DESC(events, "what to count, such as cycles,r412e");

static unsigned int passes = 1000;
module_param(passes, uint, 0444);
MODULE_PARM_DESC(passes, "how often the loop goes round");

/* Too large for a kernel's stack. */
struct measurement {
	struct pmu_port port;
	struct pmu_caps listed; /* what CPUID claims, and so what is reserved */
	struct pmu_caps caps;
	struct pmu_request request;
	struct pmu_plan plan;
	struct pmu_session session;
	unsigned int cpu;
};

static int measure_reserved(struct measurement *m)
{
	int error = pmu_probe(&m->caps, &m->port);

	if (!error)
		error = pmu_plan(&m->plan, &m->caps, &m->request);
	if (!error)
		error = pmu_start(&m->session, &m->port, &m->plan);
	if (error)
		return error;
	error = pmu_measure(&m->session, example_region, &passes);

	int stop_error = pmu_stop(&m->session);
	return error ? error : stop_error;
}

/* Gives 0 or a PMU_E* code. The reservation comes before the probe, which tries a counter. */
static int measure_here(struct measurement *m)
{
	m->cpu = smp_processor_id();
	if (pmu_identify(&m->listed, &m->port)) {
		m->caps.absence = m->listed.absence;
		return PMU_ENOPMU;
	}
	if (example_reserve(&m->listed))
		return PMU_EBUSY;

	int error = measure_reserved(m);
	example_release(&m->listed);
	return error;
}

static void print_counts(const struct measurement *m)
{
	for (unsigned int i = 0; i < m->request.event_count; i++) {
		const struct pmu_event *event = &m->request.events[i];

		if (event->id == PMU_RAW)
			pr_info("CPU %u: %lld r%llx\n", m->cpu, m->session.counts[i], event->code);
		else
			pr_info("CPU %u: %lld %s\n", m->cpu, m->session.counts[i],
				pmu_event_name(event->id));
	}
}

static int report(const struct measurement *m, int error)
{
	if (!error) {
		print_counts(m);
		return 0;
	}
	if (error == PMU_ENOPMU) {
		pr_err("%s (%s)\n", pmu_error_text(error), pmu_absence_text(m->caps.absence));
		return -ENODEV;
	}
	pr_err("%s\n", pmu_error_text(error));
	if (error == PMU_EBUSY)
		return -EBUSY;
	return error == PMU_EPORT ? -EIO : -EINVAL;
}

static int measure(struct measurement *m)
{
	unsigned long flags;
	int error = pmu_parse_events(&m->request, events);

	if (error)
		return report(m, error);
	error = example_make_port(&m->port);
	if (error)
		return error;
	/*
	 * Counters belong to a CPU, not to a task. With preemption off this task stays on the CPU
	 * and no other runs there; with interrupts off their handlers stay out of the counts too.
	 */
	preempt_disable();
	local_irq_save(flags);
	error = measure_here(m);
	local_irq_restore(flags);
	preempt_enable();
	return report(m, error);
}

static int __init example_init(void)
{
	if (!passes || passes > MAX_PASSES) {
		pr_err("passes cannot be %u; give 1 to %u\n", passes, MAX_PASSES);
		return -EINVAL;
	}

	struct measurement *m = kzalloc(sizeof(*m), GFP_KERNEL);
	if (!m)
		return -ENOMEM;

	int error = measure(m);
	kfree(m);
	return error;
}
module_init(example_init);

/* Nothing is left to undo, but a module without this cannot be unloaded. */
static void __exit example_exit(void)
{
}
module_exit(example_exit);

MODULE_DESCRIPTION("Counts the events of a region of kernel code with tare's ring-0 core");
MODULE_LICENSE("Dual MIT/GPL");
