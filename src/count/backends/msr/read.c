/* The msr backend's reads, which run within markers. */
#include "msr.h"

#include <sys/syscall.h>

void msr_source_start(struct source *base)
{
	struct msr_source *source = (struct msr_source *)base;

	source->start_ticks = __builtin_ia32_rdtsc();
	source->start_error = pmu_read(&source->counters->session, &source->before);
}

static bool is_on_cpu(uint32_t cpu)
{
	uint32_t here = cpu;

	linux_call(SYS_getcpu, (long)&here, 0, 0, 0);
	return here == cpu;
}

void msr_source_stop(struct source *base, struct meter *meter)
{
	const struct msr_source *source = (const struct msr_source *)base;
	const struct msr_counters *counters = source->counters;
	struct pmu_snapshot after;
	int error = pmu_read(&counters->session, &after);
	uint64_t ticks = __builtin_ia32_rdtsc() - source->start_ticks;
	bool has_left = !is_on_cpu(counters->cpu);

	if (!error)
		error = source->start_error;
	/* The kernel does not know that the counters are in use, and may hand them to perf. */
	if (!error)
		error = pmu_verify(&counters->session);
	for (uint32_t i = 0; i < counters->events.request.event_count; i++) {
		uint32_t position = counters->events.positions[i];
		enum flaw flaw = msr_flaw(counters, i, error);

		if (has_left)
			flaw = FLAW_LEFT_CPU;
		else if (core_may_have_wrapped(ticks, counters->plan.slots[i].width_bits))
			flaw = FLAW_MAY_HAVE_WRAPPED;
		meter->segment_flaws[position] = (uint8_t)flaw;
		meter->segment[position] = error ? 0
						 : (int64_t)pmu_difference(&counters->session, i,
									   &source->before, &after);
	}
}
