/*
 * The overflow handler, and the ring that takes its samples.
 *
 * An event's count is its counter plus `reloaded`, modulo the counter's width. Samples fall due at
 * multiples of the period in that count, so what is counted on the way to the handler goes towards
 * the next sample, and N events give N / period interrupts.
 */
#include "internal.h"

#define MAX_ROUNDS 100
#define MAX_BACK_OFF 65536u

/* These cores raise a spurious NMI if the LVT entry is unmasked before the counters run again. */
#define UNMASK_LAST                                                                                \
	(PMU_DESIGN(HASWELL) | PMU_DESIGN(BROADWELL) | PMU_DESIGN(SKYLAKE) |                       \
	 PMU_DESIGN(ICE_LAKE) | PMU_DESIGN(GOLDEN_COVE) | PMU_DESIGN(LION_COVE) |                  \
	 PMU_DESIGN(TREMONT))

static void put_sample(struct pmu_sample_ring *ring, const struct pmu_sample *sample)
{
	uint32_t written = ring->written;

	if (written - __atomic_load_n(&ring->taken, __ATOMIC_ACQUIRE) >= ring->capacity) {
		ring->dropped++;
		return;
	}

	struct pmu_sample *place = &ring->samples[written & (ring->capacity - 1)];
	place->address = sample->address;
	place->weight = sample->weight;
	place->event = sample->event;
	__atomic_store_n(&ring->written, written + 1, __ATOMIC_RELEASE);
}

bool pmu_take_sample(struct pmu_sample_ring *ring, struct pmu_sample *sample)
{
	uint32_t taken = ring->taken;

	if (taken == __atomic_load_n(&ring->written, __ATOMIC_ACQUIRE))
		return false;

	const struct pmu_sample *place = &ring->samples[taken & (ring->capacity - 1)];
	sample->address = place->address;
	sample->weight = place->weight;
	sample->event = place->event;
	__atomic_store_n(&ring->taken, taken + 1, __ATOMIC_RELEASE);
	return true;
}

void pmu_arm_periods(struct pmu_session *session)
{
	const struct pmu_request *request = session->plan->request;

	for (uint32_t i = 0; i < request->event_count; i++)
		session->reloaded[i] = session->next_due[i] = request->events[i].period;
}

/*
 * Gives 1 if the counter has passed zero, 0 if not, or an error. Its top bit tells, since not
 * every CPU has a status register.
 */
static int read_overflow(const struct pmu_session *session, uint32_t event, uint64_t *value)
{
	const struct pmu_slot *slot = &session->plan->slots[event];

	if (!session->plan->request->events[event].period)
		return 0;
	if (pmu_read_counter(session, event, value))
		return PMU_EPORT;
	*value &= R_LOW_BITS(slot->width_bits);
	return !(*value >> (slot->width_bits - 1));
}

/* How many events from `count` until the next interrupt. */
static uint64_t advance_period(struct pmu_session *session, uint32_t event, uint64_t count)
{
	const struct pmu_slot *slot = &session->plan->slots[event];
	uint64_t period = session->plan->request->events[event].period;
	uint64_t overshoot = count - session->next_due[event];

	session->next_due[event] += period;
	/* If the handler's own events fill a period, nothing else would ever run again. */
	if (overshoot >= period) {
		session->late_interrupts++;
		session->next_due[event] =
			count + period +
			(overshoot < MAX_BACK_OFF / 2 ? 2 * overshoot : MAX_BACK_OFF);
		if (session->next_due[event] - count > slot->max_period)
			session->next_due[event] = count + slot->max_period;
	}

	uint64_t left = session->next_due[event] - count;
	uint64_t step = slot->period_step;
	return left < slot->min_period ? slot->min_period : (left + step - 1) & ~(step - 1);
}

static int reload(struct pmu_session *session, uint32_t event, uint64_t value, uint64_t address)
{
	const struct pmu_request *request = session->plan->request;
	const struct pmu_slot *slot = &session->plan->slots[event];
	uint64_t count = value + session->reloaded[event];
	uint64_t left = advance_period(session, event, count);
	struct pmu_sample sample;

	if (pmu_write_msr(session->port, slot->load_msr, -left & R_LOW_BITS(slot->width_bits)) ||
	    (slot->partner_msr &&
	     pmu_write_msr(session->port, slot->partner_msr, R_AMD_MERGE_NEGATIVE)))
		return PMU_EPORT;
	session->reloaded[event] = count + left;
	session->reloads++;
	sample.address = address;
	sample.weight = count - session->last_sampled[event];
	sample.event = event;
	session->last_sampled[event] = count;
	if (request->sample_ring)
		put_sample(request->sample_ring, &sample);
	if (request->on_sample)
		request->on_sample(request->context, &sample);
	return 0;
}

/* With everything halted. Gives the number of causes, or an error. */
static int serve_causes(struct pmu_session *session, uint64_t address)
{
	int causes = 0;

	if (pmu_bts_is_due(session->plan) && !session->is_draining) {
		pmu_bts_empty(session);
		causes++;
	}
	for (uint32_t i = 0; i < session->plan->request->event_count; i++) {
		uint64_t value = 0;
		int result = read_overflow(session, i, &value);

		if (result < 0 || (result && reload(session, i, value, address)))
			return PMU_EPORT;
		causes += result;
	}
	return causes;
}

static bool has_cause(const struct pmu_session *session)
{
	uint64_t value;

	for (uint32_t i = 0; i < session->plan->request->event_count; i++)
		if (read_overflow(session, i, &value) > 0)
			return true;
	return pmu_bts_is_due(session->plan);
}

static int write_again(const struct pmu_session *session, enum pmu_role role)
{
	const struct pmu_write *write = pmu_find_write(session->plan, role);

	return write ? pmu_restore(session->port, write, write->value) : 0;
}

/* Whatever fails, the rest is still done: a counter left halted would be silently wrong. */
static int serve_once(struct pmu_session *session, uint64_t address, bool unmasks_last)
{
	uint8_t state = session->state;
	int errors = pmu_halt(session);

	session->state = PMU_PAUSED;

	int causes = serve_causes(session, address);
	session->state = state;
	errors |= write_again(session, PMU_ROLE_ACKNOWLEDGE);
	/* Intel masks the entry at each delivery. */
	if (!unmasks_last)
		errors |= write_again(session, PMU_ROLE_LVT);
	if (state == PMU_RUNNING)
		errors |= pmu_run(session);
	if (unmasks_last)
		errors |= write_again(session, PMU_ROLE_LVT);
	return errors ? PMU_EPORT : causes;
}

/* An NMI can come after its overflow was served. One such is claimed, or the host would panic. */
static int claim_echo(struct pmu_session *session)
{
	bool was_expected = session->expects_echo;

	session->expects_echo = false;
	return was_expected;
}

int pmu_interrupt(struct pmu_session *session, uint64_t address)
{
	if (session->state == PMU_STOPPED)
		return claim_echo(session);

	const struct pmu_caps *caps = session->plan->caps;
	bool unmasks_last = pmu_is_design(caps, UNMASK_LAST);
	int causes = 0;

	/* An overflow while the entry is still masked raises nothing, so look again afterwards. */
	for (int round = 0; round < MAX_ROUNDS; round++) {
		int result = serve_once(session, address, unmasks_last);

		if (result < 0)
			return result;
		causes += result;
		if (!unmasks_last || session->state != PMU_RUNNING || !has_cause(session))
			break;
	}
	if (!causes)
		return session->is_draining || claim_echo(session);
	session->interrupts++;
	session->expects_echo = causes > 1 || caps->kind == PMU_KIND_AMD;
	return 1;
}

int pmu_end_of_interrupt(const struct pmu_session *session)
{
	const struct pmu_port *port = session->port;

	/* A stray vector can come before the first start, or after a plan that failed. */
	if (!port || !session->plan->caps)
		return PMU_ESTOPPED;
	if (pmu_has(session->plan->caps, PMU_IN_X2APIC_MODE))
		return pmu_write_msr(port, R_X2APIC_MSR(R_APIC_EOI), 0);
	return !port->write_apic || port->write_apic(port->context, R_APIC_EOI, 0) ? PMU_EPORT : 0;
}
