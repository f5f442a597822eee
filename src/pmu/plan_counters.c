/* The writes that load and start the counters, for each kind of PMU. */
#include "internal.h"

#define NEHALEM_COUNTERS 4u

static uint32_t global_control(const struct pmu_caps *caps)
{
	return caps->kind == PMU_KIND_AMD ? R_AMD_GLOBAL_CTL : R_IA32_PERF_GLOBAL_CTRL;
}

static struct pmu_write *add_for_counter(struct pmu_plan *plan, enum pmu_role role,
					 uint32_t counter, uint64_t value)
{
	struct pmu_slot slot;

	pmu_locate(plan->caps, counter, &slot);

	struct pmu_write *write =
		pmu_add_write(plan, role, role == PMU_ROLE_LOAD ? slot.load_msr : slot.control_msr,
			      PMU_WHOLE_REGISTER, value);
	write->counter = (uint8_t)counter;
	return write;
}

static struct pmu_write *add_for_event(struct pmu_plan *plan, enum pmu_role role, uint32_t event,
				       uint64_t value)
{
	struct pmu_write *write = add_for_counter(plan, role, plan->slots[event].counter, value);

	write->event = (uint8_t)event;
	return write;
}

static uint64_t select_value(const struct pmu_plan *plan, uint32_t event)
{
	const struct pmu_slot *slot = &plan->slots[event];

	return slot->code | pmu_ring_bits(slot->rings, R_SELECT_USR, R_SELECT_OS) |
	       (plan->request->events[event].period ? R_SELECT_INT : 0);
}

static bool needs_nehalem_reset(const struct pmu_plan *plan)
{
	const struct pmu_caps *caps = plan->caps;
	const uint64_t all = R_LOW_BITS(NEHALEM_COUNTERS);

	/* It takes all four counters. Under a hypervisor, that is the host's job. */
	return pmu_is_design(caps, PMU_DESIGN(NEHALEM) | PMU_DESIGN(WESTMERE)) &&
	       pmu_has(caps, PMU_HAS_GLOBAL_CONTROL) && !pmu_has(caps, PMU_HAS_HYPERVISOR) &&
	       plan->counters & all && (caps->counters & ~caps->busy.counters & all) == all;
}

/* Errata AAK100, AAP53 and BD53: a counter can miscount until these events have run on it. */
static void reset_nehalem_counters(struct pmu_plan *plan)
{
	static const uint8_t events[NEHALEM_COUNTERS] = { 0xb5, 0xd2, 0xb1, 0xb1 };
	const uint64_t all = R_LOW_BITS(NEHALEM_COUNTERS);

	for (uint32_t i = 0; i < NEHALEM_COUNTERS; i++) {
		add_for_counter(plan, PMU_ROLE_LOAD, i, 0);
		add_for_counter(plan, PMU_ROLE_ERRATUM_SELECT, i,
				events[i] | R_SELECT_EN | R_SELECT_USR | R_SELECT_OS);
	}
	pmu_add_write(plan, PMU_ROLE_ERRATUM_PULSE, R_IA32_PERF_GLOBAL_CTRL, all, all);
	pmu_add_write(plan, PMU_ROLE_ERRATUM_PULSE, R_IA32_PERF_GLOBAL_CTRL, all, 0);
	for (uint32_t i = 0; i < NEHALEM_COUNTERS; i++)
		if (!(plan->counters >> i & 1))
			add_for_counter(plan, PMU_ROLE_IDLE, i, 0);
}

static void load_counters(struct pmu_plan *plan)
{
	for (uint32_t i = 0; i < plan->request->event_count; i++) {
		const struct pmu_slot *slot = &plan->slots[i];
		uint64_t value = -plan->request->events[i].period & R_LOW_BITS(slot->width_bits);

		add_for_event(plan, PMU_ROLE_LOAD, i, value);
		/* Erratum N15: a single write can be lost. */
		if (plan->caps->kind == PMU_KIND_PENTIUM4)
			add_for_event(plan, PMU_ROLE_LOAD, i, value);
	}
	for (uint32_t i = 0; i < plan->request->event_count; i++) {
		uint32_t counter = plan->slots[i].counter + 1u;

		if (!plan->slots[i].partner_msr)
			continue;
		add_for_counter(plan, PMU_ROLE_LOAD, counter,
				plan->request->events[i].period ? R_AMD_MERGE_NEGATIVE : 0);
		add_for_counter(plan, PMU_ROLE_MERGE, counter, R_SELECT_AMD_MERGE | R_SELECT_EN);
	}
}

static void select_general(struct pmu_plan *plan, uint64_t enable, uint64_t run_bits)
{
	for (uint32_t i = 0; i < plan->request->event_count; i++)
		if (!pmu_is_fixed(plan->slots[i].counter))
			add_for_event(plan, PMU_ROLE_SELECT, i, select_value(plan, i) | enable)
				->run_bits = run_bits;
}

static void select_fixed(struct pmu_plan *plan)
{
	uint64_t mask = 0, value = 0;

	for (uint32_t i = 0; i < plan->request->event_count; i++) {
		const struct pmu_slot *slot = &plan->slots[i];
		uint32_t shift = R_FIXED_FIELD_BITS * (slot->counter % PMU_FIRST_FIXED);
		uint64_t bits = pmu_ring_bits(slot->rings, R_FIXED_USR, R_FIXED_OS) |
				(plan->request->events[i].period ? R_FIXED_PMI : 0);

		if (!pmu_is_fixed(slot->counter))
			continue;
		mask |= R_LOW_BITS(R_FIXED_FIELD_BITS) << shift;
		value |= bits << shift;
	}
	if (mask)
		pmu_add_write(plan, PMU_ROLE_FIXED_CONTROL, R_IA32_FIXED_CTR_CTRL, mask, value);
}

static void select_pentium4_events(struct pmu_plan *plan)
{
	bool is_second = pmu_has(plan->caps, PMU_IS_SECOND_THREAD);

	for (uint32_t i = 0; i < plan->request->event_count; i++) {
		const struct pmu_slot *slot = &plan->slots[i];
		uint64_t rings =
			pmu_ring_bits(slot->rings, is_second ? R_ESCR_T1_USR : R_ESCR_T0_USR,
				      is_second ? R_ESCR_T1_OS : R_ESCR_T0_OS);

		add_for_event(plan, PMU_ROLE_ESCR, i, (uint32_t)slot->code | rings)->address =
			pmu_escr_of(slot->counter);
	}
}

static void acknowledge_old_overflows(struct pmu_plan *plan)
{
	const struct pmu_caps *caps = plan->caps;
	bool is_amd = caps->kind == PMU_KIND_AMD;
	uint64_t bits = plan->counters;

	if (plan->request->bts.mode)
		bits |= R_STATUS_DS_BUFFER;
	if (pmu_lbr_will_freeze(plan) && (is_amd || caps->version >= 4))
		bits |= R_STATUS_LBR_FROZEN;
	if (bits)
		pmu_add_write(plan, PMU_ROLE_ACKNOWLEDGE,
			      is_amd ? R_AMD_GLOBAL_STATUS_CLR : R_IA32_PERF_GLOBAL_OVF_CTRL,
			      PMU_WHOLE_REGISTER, bits);
}

void pmu_plan_counter_setup(struct pmu_plan *plan, uint64_t partners)
{
	const struct pmu_caps *caps = plan->caps;
	bool has_global_control = pmu_has(caps, PMU_HAS_GLOBAL_CONTROL);
	bool resets_nehalem = needs_nehalem_reset(plan);

	plan->needs.counters = plan->counters | partners;
	if (resets_nehalem)
		plan->needs.counters |= R_LOW_BITS(NEHALEM_COUNTERS);
	/* After a reset the general counters' bits are set, so a select would start its counter. */
	if (has_global_control && plan->counters)
		pmu_add_write(plan, PMU_ROLE_HALT, global_control(caps), plan->needs.counters, 0);
	if (resets_nehalem)
		reset_nehalem_counters(plan);
	load_counters(plan);
	if (caps->kind == PMU_KIND_PENTIUM4)
		select_pentium4_events(plan);
	if (has_global_control) {
		select_general(plan, R_SELECT_EN, 0);
		select_fixed(plan);
		acknowledge_old_overflows(plan);
	}
}

static void start_pentium(struct pmu_plan *plan)
{
	uint64_t mask = 0, value = 0, run_bits = 0;

	for (uint32_t i = 0; i < plan->request->event_count; i++) {
		const struct pmu_slot *slot = &plan->slots[i];
		uint32_t shift = R_CESR_FIELD_BITS * slot->counter;

		mask |= R_CESR_FIELD << shift;
		value |= slot->code << shift;
		run_bits |= pmu_ring_bits(slot->rings, R_CESR_USR, R_CESR_OS) << shift;
	}
	pmu_add_write(plan, PMU_ROLE_CESR, R_P5_CESR, mask, value | run_bits)->run_bits = run_bits;
}

static void start_pentium4(struct pmu_plan *plan)
{
	for (uint32_t i = 0; i < plan->request->event_count; i++)
		add_for_event(plan, PMU_ROLE_CCCR, i,
			      plan->slots[i].code >> 32 << R_CCCR_ESCR_SELECT_SHIFT |
				      R_CCCR_ANY_THREAD | R_CCCR_ENABLE)
			->run_bits = R_CCCR_ENABLE;
}

/* Only select 0 has EN, and it runs both counters. With no ring bit, a counter stays still. */
static void start_p6(struct pmu_plan *plan)
{
	for (uint32_t counter = 2; counter--;) {
		uint64_t enable = counter ? 0 : R_SELECT_EN;
		struct pmu_write *write = NULL;

		for (uint32_t i = 0; i < plan->request->event_count; i++)
			if (plan->slots[i].counter == counter)
				write = add_for_event(plan, PMU_ROLE_SELECT, i,
						      select_value(plan, i) | enable);
		if (!write)
			write = add_for_counter(plan,
						counter ? PMU_ROLE_IDLE : PMU_ROLE_SHARED_ENABLE,
						counter, enable);
		write->run_bits = enable;
	}
}

void pmu_plan_counter_start(struct pmu_plan *plan)
{
	const struct pmu_caps *caps = plan->caps;
	/* The counters that only Nehalem's reset needed stay off. */
	uint64_t running = caps->kind == PMU_KIND_AMD ? plan->needs.counters : plan->counters;

	if (!plan->counters)
		return;
	if (pmu_has(caps, PMU_HAS_GLOBAL_CONTROL))
		pmu_add_write(plan, PMU_ROLE_RUN, global_control(caps), running, running)
			->run_bits = running;
	else if (caps->kind == PMU_KIND_PENTIUM)
		start_pentium(plan);
	else if (caps->kind == PMU_KIND_PENTIUM4)
		start_pentium4(plan);
	else if (caps->kind == PMU_KIND_P6)
		start_p6(plan);
	else
		select_general(plan, R_SELECT_EN, R_SELECT_EN);
}
