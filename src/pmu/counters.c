/* Where each counter's registers are, and whether someone is using it. */
#include "internal.h"

#define ESCR_RINGS (R_ESCR_T0_USR | R_ESCR_T0_OS | R_ESCR_T1_USR | R_ESCR_T1_OS)

static void locate_architectural(const struct pmu_caps *caps, uint32_t index, struct pmu_slot *slot)
{
	if (caps->version >= 6) {
		slot->control_msr = R_IA32_PMC_V6_GP0_CFG_A + R_V6_STRIDE * index;
		slot->count_msr = slot->load_msr = R_IA32_PMC_V6_GP0_CTR + R_V6_STRIDE * index;
		return;
	}
	slot->control_msr = R_IA32_PERFEVTSEL0 + index;
	slot->count_msr = R_IA32_PMC0 + index;
	if (pmu_has(caps, PMU_HAS_FULL_WIDTH_WRITES))
		slot->load_msr = R_IA32_A_PMC0 + index;
}

static void locate_general(const struct pmu_caps *caps, uint32_t index, struct pmu_slot *slot)
{
	if (caps->kind == PMU_KIND_PENTIUM) {
		slot->control_msr = R_P5_CESR;
		slot->count_msr = R_P5_CTR0 + index;
	} else if (caps->kind == PMU_KIND_PENTIUM4) {
		slot->control_msr = R_P4_CCCR0 + index;
		slot->count_msr = R_P4_COUNTER0 + index;
	} else if (caps->kind != PMU_KIND_AMD) {
		locate_architectural(caps, index, slot);
	} else if (pmu_has(caps, PMU_HAS_EXTENDED_COUNTERS)) {
		slot->control_msr = R_AMD_CORE_PERF_CTL0 + R_AMD_CORE_STRIDE * index;
		slot->count_msr = R_AMD_CORE_PERF_CTR0 + R_AMD_CORE_STRIDE * index;
	} else {
		slot->control_msr = R_AMD_PERF_CTL0 + index;
		slot->count_msr = R_AMD_PERF_CTR0 + index;
	}
}

void pmu_locate(const struct pmu_caps *caps, uint32_t counter, struct pmu_slot *slot)
{
	uint32_t index = counter % PMU_FIRST_FIXED;

	slot->counter = (uint8_t)counter;
	slot->load_msr = slot->partner_msr = 0;
	if (pmu_is_fixed(counter)) {
		slot->width_bits = caps->fixed_width_bits;
		slot->rdpmc_index = R_RDPMC_FIXED + index;
		slot->control_msr = R_IA32_FIXED_CTR_CTRL;
		slot->count_msr = caps->version >= 6 ? R_IA32_PMC_V6_FX0_CTR + R_V6_STRIDE * index
						     : R_IA32_FIXED_CTR0 + index;
	} else {
		slot->width_bits = caps->general_width_bits;
		slot->rdpmc_index = pmu_has(caps, PMU_HAS_RDPMC) ? index : PMU_NO_RDPMC;
		locate_general(caps, index, slot);
	}
	if (!slot->load_msr)
		slot->load_msr = slot->count_msr;
}

/*
 * An ESCR can feed several counters but holds one event. Giving each ESCR a counter of its own
 * turns the Pentium 4 into a CPU like the others, whose events each have a set of counters.
 */
uint32_t pmu_escr_of(uint32_t counter)
{
	static const uint16_t escrs[] = {
		[0] = R_P4_FSB_ESCR0,	   [1] = R_P4_BSU_ESCR0,      [2] = R_P4_FSB_ESCR0 + 1,
		[3] = R_P4_BSU_ESCR0 + 1,  [12] = R_P4_CRU_ESCR0,     [13] = R_P4_CRU_ESCR2,
		[14] = R_P4_CRU_ESCR0 + 1, [15] = R_P4_CRU_ESCR2 + 1,
	};

	return counter < PMU_LENGTH(escrs) ? escrs[counter] : 0;
}

static int add_counter_usage(const struct pmu_caps *caps, const struct pmu_port *port,
			     uint32_t counter, struct pmu_usage *usage)
{
	uint64_t control, escr = 0, running = R_SELECT_EN, interrupting = R_SELECT_INT;
	struct pmu_slot slot;

	pmu_locate(caps, counter, &slot);
	if (pmu_read_msr(port, slot.control_msr, &control))
		return PMU_EPORT;
	if (pmu_is_fixed(counter)) {
		control >>= R_FIXED_FIELD_BITS * (counter - PMU_FIRST_FIXED);
		running = R_FIXED_OS | R_FIXED_USR;
		interrupting = R_FIXED_PMI;
	} else if (caps->kind == PMU_KIND_PENTIUM) {
		control >>= R_CESR_FIELD_BITS * counter;
		running = R_CESR_OS | R_CESR_USR;
		interrupting = 0;
	} else if (caps->kind == PMU_KIND_PENTIUM4) {
		running = R_CCCR_ENABLE;
		interrupting = R_CCCR_OVF_PMI;
		if (pmu_escr_of(counter) && pmu_read_msr(port, pmu_escr_of(counter), &escr))
			return PMU_EPORT;
	}
	if (control & running || escr & ESCR_RINGS)
		usage->counters |= R_BIT(counter);
	/* One bit runs both of a P6's counters, so whoever sets it may clear it under the other. */
	if (caps->kind == PMU_KIND_P6 && usage->counters)
		usage->counters = caps->counters;
	if (usage->counters >> counter & 1 && control & interrupting)
		usage->interrupt = true;
	return 0;
}

static int add_trace_usage(const struct pmu_caps *caps, const struct pmu_port *port,
			   struct pmu_usage *usage)
{
	uint64_t debugctl = 0, pebs = 0, lbr = 0;
	bool has_bts = pmu_has(caps, PMU_HAS_BTS);
	bool is_amd = caps->lbr.kind == PMU_LBR_AMD;

	if (((has_bts || caps->lbr.kind) && pmu_read_msr(port, R_IA32_DEBUGCTL, &debugctl)) ||
	    (has_bts && pmu_has(caps, PMU_HAS_PEBS) &&
	     pmu_read_msr(port, R_IA32_PEBS_ENABLE, &pebs)) ||
	    (caps->lbr.kind >= PMU_LBR_ARCHITECTURAL &&
	     pmu_read_msr(port, is_amd ? R_AMD_DBG_EXTN_CFG : R_IA32_LBR_CTL, &lbr)))
		return PMU_EPORT;

	bool is_tracing = has_bts && debugctl & pmu_debugctl_trace_bits(caps, R_DEBUGCTL_TR);
	usage->debug_store = is_tracing || pebs;
	usage->branch_recording = is_tracing || debugctl & R_DEBUGCTL_LBR ||
				  lbr & (is_amd ? R_DBG_EXTN_LBRV2EN : R_LBR_CTL_EN);
	if (is_tracing && debugctl & pmu_debugctl_trace_bits(caps, R_DEBUGCTL_BTINT))
		usage->interrupt = true;
	return 0;
}

int pmu_find_usage(const struct pmu_caps *caps, const struct pmu_port *port,
		   struct pmu_usage *usage)
{
	pmu_zero(usage, sizeof(*usage));
	for (uint32_t counter = 0; counter < PMU_COUNTER_BITS; counter++)
		if (caps->counters >> counter & 1 && add_counter_usage(caps, port, counter, usage))
			return PMU_EPORT;
	return add_trace_usage(caps, port, usage);
}
