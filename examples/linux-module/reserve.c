/*
 * Reserves every general counter, as perf does before it uses any. Linux has no reservation for
 * the fixed counters, but perf leaves those alone too while it cannot have the general ones.
 */
#include "example.h"

#include <asm/msr-index.h>
#include <asm/nmi.h>
#include <asm/perf_event.h>
#include <linux/errno.h>

/* Linux knows a counter by these addresses, whichever aliases the core goes on to use. */
static unsigned int count_msr(const struct pmu_caps *caps, unsigned int counter)
{
	if (caps->kind == PMU_KIND_PENTIUM4)
		return MSR_P4_BPU_PERFCTR0 + counter;
	return (caps->kind == PMU_KIND_AMD ? MSR_K7_PERFCTR0 : MSR_ARCH_PERFMON_PERFCTR0) + counter;
}

static unsigned int select_msr(const struct pmu_caps *caps, unsigned int counter)
{
	if (caps->kind == PMU_KIND_PENTIUM4)
		return MSR_P4_BPU_CCCR0 + counter;
	return (caps->kind == PMU_KIND_AMD ? MSR_K7_EVNTSEL0 : MSR_ARCH_PERFMON_EVENTSEL0) +
	       counter;
}

static bool reserve_one(const struct pmu_caps *caps, unsigned int counter)
{
	if (!reserve_perfctr_nmi(count_msr(caps, counter)))
		return false;
	if (reserve_evntsel_nmi(select_msr(caps, counter)))
		return true;
	release_perfctr_nmi(count_msr(caps, counter));
	return false;
}

static void release_below(const struct pmu_caps *caps, unsigned int end)
{
	for (unsigned int counter = 0; counter < end; counter++) {
		if (!(caps->counters & PMU_GENERAL(counter)))
			continue;
		release_evntsel_nmi(select_msr(caps, counter));
		release_perfctr_nmi(count_msr(caps, counter));
	}
}

int example_reserve(const struct pmu_caps *caps)
{
	for (unsigned int counter = 0; counter < PMU_FIRST_FIXED; counter++) {
		if (caps->counters & PMU_GENERAL(counter) && !reserve_one(caps, counter)) {
			release_below(caps, counter);
			return -EBUSY;
		}
	}
	return 0;
}

void example_release(const struct pmu_caps *caps)
{
	release_below(caps, PMU_FIRST_FIXED);
}
