/* From capabilities and a request to a list of writes. Nothing here touches the CPU. */
#include "internal.h"

#define KNOWN_FLAGS (PMU_USER_RDPMC | PMU_USER_RDTSC | PMU_NO_CALIBRATION)
/* Besides two for each event: the Nehalem's erratum, the shared registers, and tracing. */
#define MOST_OTHER_WRITES (14u + 6u + 4u)

_Static_assert(2 * PMU_MAX_EVENTS + MOST_OTHER_WRITES <= PMU_MAX_WRITES, "a plan could overflow");

struct pmu_write *pmu_add_write(struct pmu_plan *plan, enum pmu_role role, uint32_t address,
				uint64_t mask, uint64_t value)
{
	struct pmu_write *write = &plan->writes[plan->write_count++];

	write->space = PMU_SPACE_MSR;
	write->role = (uint8_t)role;
	write->event = PMU_NO_EVENT;
	write->address = address;
	write->mask = mask;
	write->value = value;
	return write;
}

const struct pmu_write *pmu_find_write(const struct pmu_plan *plan, enum pmu_role role)
{
	for (uint32_t i = 0; i < plan->write_count; i++)
		if (plan->writes[i].role == role)
			return &plan->writes[i];
	return NULL;
}

static bool is_sane(const struct pmu_request *request)
{
	const struct pmu_sample_ring *ring = request->sample_ring;

	return request->event_count <= PMU_MAX_EVENTS && !(request->flags & ~KNOWN_FLAGS) &&
	       request->delivery <= PMU_DELIVER_BY_HOST && request->bts.mode <= PMU_BTS_INTERRUPT &&
	       request->bts.rings <= PMU_BOTH_RINGS && request->lbr.rings <= PMU_BOTH_RINGS &&
	       request->lbr.kinds <= PMU_LBR_ALL_KINDS &&
	       !(request->bts.mode && request->lbr.is_wanted) &&
	       (!ring ||
		(ring->samples && ring->capacity && !(ring->capacity & (ring->capacity - 1))));
}

static int check_periods(struct pmu_plan *plan)
{
	const struct pmu_caps *caps = plan->caps;

	for (uint32_t i = 0; i < plan->request->event_count; i++) {
		const struct pmu_slot *slot = &plan->slots[i];
		uint64_t period = plan->request->events[i].period;

		if (!period)
			continue;
		plan->failed_event = i;
		if (caps->kind == PMU_KIND_PENTIUM || caps->kind == PMU_KIND_PENTIUM4)
			return PMU_ENOINTERRUPT;
		if (period < slot->min_period || period > slot->max_period ||
		    period & (slot->period_step - 1))
			return PMU_EPERIOD;
		plan->sampled_counters |= R_BIT(slot->counter);
	}
	plan->failed_event = PMU_NO_EVENT;
	return 0;
}

static int plan_cr4(struct pmu_plan *plan)
{
	uint32_t flags = plan->request->flags;
	uint64_t set = flags & PMU_USER_RDPMC ? R_CR4_PCE : 0;
	uint64_t cleared = flags & PMU_USER_RDTSC ? R_CR4_TSD : 0;

	if (set && !pmu_has(plan->caps, PMU_HAS_USER_RDPMC))
		return PMU_ENORDPMC;
	if (set | cleared)
		pmu_add_write(plan, PMU_ROLE_CR4, 0, set | cleared, set)->space = PMU_SPACE_CR4;
	return 0;
}

static int plan_lvt(struct pmu_plan *plan)
{
	const struct pmu_request *request = plan->request;
	bool is_x2apic = pmu_has(plan->caps, PMU_IN_X2APIC_MODE);
	bool is_nmi = request->delivery == PMU_DELIVER_NMI;

	if (!plan->sampled_counters && request->bts.mode != PMU_BTS_INTERRUPT)
		return 0;
	if (!pmu_has(plan->caps, PMU_HAS_APIC))
		return PMU_ENOINTERRUPT;
	if (request->delivery == PMU_DELIVER_BY_HOST)
		return 0;
	if (!is_nmi && request->vector < R_FIRST_FREE_VECTOR)
		return PMU_EVECTOR;
	plan->needs.interrupt = true;
	pmu_add_write(plan, PMU_ROLE_LVT,
		      is_x2apic ? R_X2APIC_MSR(R_APIC_LVT_PERFMON) : R_APIC_LVT_PERFMON,
		      R_LVT_MASK | R_LVT_DELIVERY_MODE | R_LVT_VECTOR,
		      is_nmi ? R_LVT_NMI : request->vector)
		->space = is_x2apic ? PMU_SPACE_MSR : PMU_SPACE_APIC;
	return 0;
}

static int plan_setup(struct pmu_plan *plan)
{
	uint64_t partners;
	int error = pmu_place(plan, &partners);

	if (!error)
		error = check_periods(plan);
	if (error)
		return error;
	pmu_plan_counter_setup(plan, partners);
	error = pmu_bts_plan_setup(plan);
	if (!error)
		error = pmu_lbr_plan_setup(plan);
	if (!error)
		error = plan_cr4(plan);
	return error ? error : plan_lvt(plan);
}

int pmu_plan(struct pmu_plan *plan, const struct pmu_caps *caps, const struct pmu_request *request)
{
	pmu_zero(plan, sizeof(*plan));
	plan->failed_event = PMU_NO_EVENT;
	if (!is_sane(request))
		return PMU_EINVAL;
	if (caps->kind == PMU_KIND_NONE)
		return PMU_ENOPMU;
	plan->caps = caps;
	plan->request = request;

	int error = plan_setup(plan);
	if (!error && ((plan->needs.debug_store && caps->busy.debug_store) ||
		       (plan->needs.branch_recording && caps->busy.branch_recording)))
		error = PMU_EBUSY;
	if (error) {
		/* So that a plan that failed cannot be started. */
		plan->caps = NULL;
		plan->write_count = 0;
		return error;
	}
	plan->first_run_write = plan->write_count;
	pmu_plan_counter_start(plan);
	plan->first_trace_write = plan->write_count;
	pmu_bts_plan_start(plan);
	pmu_lbr_plan_start(plan);
	return 0;
}
