/* Plans at work on the model: right counts, no fault, and everything put back. */
#include "rig.h"

#define REQUESTS_PER_CPU 150
#define FAILING_REQUESTS_PER_CPU 3
#define CR4_OTHER_BITS 0x6e0u

static _Alignas(PMU_BTS_ALIGNMENT) uint8_t trace_memory[PMU_BTS_MIN_BYTES];

/* What each of the core's events means to the model. */
static const enum model_event meanings[] = {
	MODEL_CYCLES,	    MODEL_INSTRUCTIONS, MODEL_REF_CYCLES,    MODEL_CACHE_REFERENCES,
	MODEL_CACHE_MISSES, MODEL_BRANCHES,	MODEL_BRANCH_MISSES, MODEL_SLOTS,
};

static void ignore_branch(void *context, const struct pmu_branch *branch)
{
	(void)context;
	(void)branch;
}

static void make_random_event(struct pmu_event *event)
{
	*event = (struct pmu_event){ .id = rig_below(PMU_RAW + 4), .rings = rig_below(4) };
	if (event->id >= PMU_RAW) {
		event->id = PMU_RAW;
		event->code = rig_below(0x10000) | (uint64_t)!rig_below(3) << rig_below(64);
	}
	if (!rig_below(4))
		event->period = (random_bits() >> rig_below(64)) | 1u << 24;
}

/* Until the CPU takes one. */
static void plan_at_random(void)
{
	do {
		struct pmu_request *request = &rig.request;

		*request = (struct pmu_request){ .event_count = 1 + rig_below(1 + rig_below(12)),
						 .flags = rig_below(8),
						 .delivery = (uint8_t)rig_below(2),
						 .vector = (uint8_t)random_bits() };
		for (uint32_t i = 0; i < request->event_count; i++)
			make_random_event(&request->events[i]);
		if (!rig_below(3))
			request->bts = (struct pmu_bts_request){ 1 + rig_below(2), rig_below(4),
								 trace_memory, sizeof(trace_memory),
								 ignore_branch };
		else if (rig_below(2))
			request->lbr = (struct pmu_lbr_request){ true, rig_below(4),
								 rig_below(2) * rig_below(128) };
	} while (pmu_plan(&rig.plan, &rig.caps, &rig.request));
}

/* As an earlier user, who has since stopped, could have left things. */
static void leave_junk_in_idle_registers(void)
{
	struct model_counter counter;

	rig.model.cr4 = CR4_OTHER_BITS | (random_bits() & (MODEL_CR4_PCE | MODEL_CR4_TSD));
	for (uint32_t number = 0; number < MODEL_COUNTERS; number++) {
		if (!model_find_counter(&rig.model, number, &counter))
			continue;
		write_msr(counter.count_msr, rig_below(1u << 31));
		if (number < MODEL_FIXED && rig.model.cpu.pmu >= MODEL_PMU_ARCHITECTURAL)
			write_msr(counter.control_msr, rig_below(0x40000));
	}
}

static enum model_event meaning_of(uint32_t event)
{
	uint32_t id = rig.request.events[event].id;

	return id < COUNT_OF(meanings) ? meanings[id] : MODEL_NO_EVENT;
}

static void check_counts(void)
{
	uint64_t user[MODEL_EVENTS], kernel[MODEL_EVENTS];
	struct model_counter counter;

	for (uint32_t i = 0; i < MODEL_EVENTS; i++) {
		user[i] = 1 + rig_below(1u << 20);
		kernel[i] = 1 + rig_below(1u << 20);
	}
	pmu_begin(&rig.session);
	model_retire(&rig.model, user, USER_RING);
	model_retire(&rig.model, kernel, KERNEL_RING);
	assert_on_cpu(pmu_end(&rig.session) == 0);
	for (uint32_t i = 0; i < rig.request.event_count; i++) {
		const struct pmu_slot *slot = &rig.plan.slots[i];
		uint32_t rings = rig.request.events[i].rings;
		enum model_event meaning = meaning_of(i);

		assert_on_cpu(model_find_counter(&rig.model, slot->counter, &counter));
		if (counter.idle & ~MODEL_IDLE_UNMODELLED &&
		    (meaning != MODEL_NO_EVENT ||
		     counter.idle & ~(MODEL_IDLE_UNMODELLED | MODEL_IDLE_UNAVAILABLE)))
			fail_msg("on %s: code %#llx on counter %u is idle for reason %#x", rig.name,
				 (unsigned long long)slot->code, slot->counter, counter.idle);
		if (meaning != MODEL_NO_EVENT &&
		    (uint64_t)rig.session.counts[i] !=
			    (rings == PMU_KERNEL ? 0 : user[meaning]) +
				    (rings == PMU_USER ? 0 : kernel[meaning]))
			fail_msg("on %s: %s counted wrong on counter %u", rig.name,
				 pmu_event_name(rig.request.events[i].id), slot->counter);
	}
}

static void run_random_requests(void)
{
	struct registers before;

	for (int i = 0; i < REQUESTS_PER_CPU; i++) {
		if (i == REQUESTS_PER_CPU / 2 && rig.model.cpu.has_x2apic)
			enter_x2apic_mode();
		if (i % 10 == 1)
			leave_junk_in_idle_registers();
		plan_at_random();
		registers_save(&before);

		uint64_t faults = rig.model.totals.faults;
		rig_start("");
		if (rig.request.flags & PMU_USER_RDPMC)
			assert_on_cpu(rig.model.cr4 & MODEL_CR4_PCE);
		if (rig.request.flags & PMU_USER_RDTSC)
			assert_on_cpu(!(rig.model.cr4 & MODEL_CR4_TSD));
		check_counts();
		assert_on_cpu(pmu_verify(&rig.session) == 0);
		assert_on_cpu(pmu_stop(&rig.session) == 0);
		assert_on_cpu(rig.model.totals.faults == faults);
		assert_restored(&before);
	}
}

static void random_plans_count_right_and_restore_everything(void **state)
{
	(void)state;
	for_each_cpu(run_random_requests);
}

/* A port that fails once, at its Nth call. */
static struct pmu_port sound_port;
static int calls_until_failure;

#define FAILING(name, parameters, arguments)                                                       \
	static int failing_##name parameters                                                       \
	{                                                                                          \
		return calls_until_failure-- == 0 ? -1 : sound_port.name arguments;                \
	}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
FAILING(read_msr, (void *model, uint32_t msr, uint64_t *value), (model, msr, value))
FAILING(write_msr, (void *model, uint32_t msr, uint64_t value), (model, msr, value))
FAILING(read_cr4, (void *model, uint64_t *value), (model, value))
FAILING(write_cr4, (void *model, uint64_t value), (model, value))
FAILING(read_apic, (void *model, uint32_t offset, uint32_t *value), (model, offset, value))
FAILING(write_apic, (void *model, uint32_t offset, uint32_t value), (model, offset, value))
/* NOLINTEND(bugprone-macro-parentheses) */

static void fail_at_each_step(void)
{
	struct registers before;
	struct pmu_caps caps;
	uint32_t refusals = 0;

	sound_port = rig.port;

	const struct pmu_port port = { &rig.model,	  sound_port.cpuid,    failing_read_msr,
				       failing_write_msr, sound_port.read_pmc, failing_read_cr4,
				       failing_write_cr4, failing_read_apic,   failing_write_apic };
	for (int request = 0; request < FAILING_REQUESTS_PER_CPU; request++) {
		leave_junk_in_idle_registers();
		plan_at_random();
		registers_save(&before);
		calls_until_failure = -1;
		for (int step = 0; calls_until_failure < 0; step++) {
			calls_until_failure = step;
			if (!request)
				pmu_probe(&caps, &port);

			int error = pmu_start(&rig.session, &port, &rig.plan);
			assert_on_cpu(!error || error == PMU_EPORT);
			refusals += error != 0;
			if (!error)
				assert_on_cpu(pmu_stop(&rig.session) == 0);
			assert_restored(&before);
		}
	}
	assert_on_cpu(refusals);
}

static void port_that_fails_at_any_one_step_leaves_nothing_changed(void **state)
{
	(void)state;
	for_each_cpu(fail_at_each_step);
}

static void share_with_another_session(void)
{
	static struct rig other;
	struct registers before;

	other.caps = rig.caps;
	other.request = (struct pmu_request){ .event_count = 1, .events[0].id = PMU_INSTRUCTIONS };
	assert_on_cpu(rig_plan("instructions") == 0);
	assert_on_cpu(pmu_plan(&other.plan, &other.caps, &other.request) == 0);
	registers_save(&before);
	assert_on_cpu(pmu_start(&other.session, &rig.port, &other.plan) == 0);
	pmu_begin(&other.session);

	/* That plan is now out of date, and a new one goes round the other user. */
	assert_on_cpu(pmu_start(&rig.session, &rig.port, &rig.plan) == PMU_EBUSY);
	assert_on_cpu(rig_probe() == 0 && rig.caps.busy.counters & other.plan.counters);
	if (rig.model.cpu.pmu == MODEL_PMU_P6 || rig.model.cpu.core == MODEL_CORE_OTHER) {
		assert_on_cpu(rig_plan("") == PMU_EBUSY);
		return;
	}
	rig_start("");
	pmu_begin(&rig.session);
	model_retire_event(&rig.model, MODEL_INSTRUCTIONS, 1000, USER_RING);
	assert_on_cpu(pmu_end(&other.session) == 0 && other.session.counts[0] == 1000);

	/* The first to come is the first to go. */
	assert_on_cpu(pmu_stop(&other.session) == 0);
	model_retire_event(&rig.model, MODEL_INSTRUCTIONS, 234, USER_RING);
	assert_on_cpu(pmu_end(&rig.session) == 0 && rig.session.counts[0] == 1234);
	assert_on_cpu(pmu_stop(&rig.session) == 0);
	assert_restored(&before);
}

static void counters_in_use_are_left_alone(void **state)
{
	(void)state;
	for_each_cpu(share_with_another_session);
}

static void wrap_and_pause(void)
{
	rig_start("instructions");

	uint64_t nearly_all = (1ull << rig.plan.slots[0].width_bits) - 10;
	model_retire_event(&rig.model, MODEL_INSTRUCTIONS, nearly_all, USER_RING);
	pmu_begin(&rig.session);
	model_retire_event(&rig.model, MODEL_INSTRUCTIONS, 600, USER_RING);
	assert_on_cpu(pmu_pause(&rig.session) == 0);
	model_retire_event(&rig.model, MODEL_INSTRUCTIONS, 77, USER_RING);
	assert_on_cpu(pmu_resume(&rig.session) == 0);
	model_retire_event(&rig.model, MODEL_INSTRUCTIONS, 400, USER_RING);
	assert_on_cpu(pmu_end(&rig.session) == 0 && rig.session.counts[0] == 1000);
	assert_on_cpu(rig.model.totals.overflows == 1);
}

static void count_is_right_across_a_wrap_and_a_pause(void **state)
{
	(void)state;
	for_each_cpu(wrap_and_pause);
}

static void count_accesses_of_a_read(void)
{
	struct pmu_snapshot snapshot;

	rig_start("instructions,cycles");

	struct model_totals before = rig.model.totals;
	assert_on_cpu(pmu_read(&rig.session, &snapshot) == 0);
	assert_on_cpu(rig.model.totals.msr_writes == before.msr_writes);
	assert_on_cpu(rig.model.totals.rdpmcs - before.rdpmcs == (rig.model.cpu.has_rdpmc ? 2 : 0));
	assert_on_cpu(rig.model.totals.msr_reads - before.msr_reads ==
		      (rig.model.cpu.has_rdpmc ? 0 : 2));
}

static void read_of_two_counters_is_two_reads_and_no_write(void **state)
{
	(void)state;
	for_each_cpu(count_accesses_of_a_read);
}

/* Each read costs 40 branches, and now and then an interrupt adds many more. */
static uint64_t read_at_a_cost(void *model, uint32_t index)
{
	static uint32_t reads;

	model_retire_event(model, MODEL_BRANCHES,
			   ++reads % 7 || rig.session.is_calibrated ? 40 : 900, KERNEL_RING);
	return sound_port.read_pmc(model, index);
}

static void run_1000_branches(void *model)
{
	model_retire_event(model, MODEL_BRANCHES, 1000, KERNEL_RING);
}

static void own_overhead_is_calibrated_away(void **state)
{
	(void)state;
	rig_boot("core2");
	sound_port = rig.port;
	rig.port.read_pmc = read_at_a_cost;
	rig_start("cycles,branches");
	assert_true(rig.session.is_calibrated);
	pmu_begin(&rig.session);
	assert_int_equal(pmu_end(&rig.session), 0);
	assert_int_equal(rig.session.counts[1], 0);
	assert_int_equal(pmu_measure(&rig.session, run_1000_branches, &rig.model), 0);
	assert_int_equal(rig.session.counts[1], 1000);
}

static void stopped_or_stolen_session_gives_no_count(void **state)
{
	(void)state;
	rig_boot("skylake");
	assert_int_equal(pmu_stop(&rig.session), 0);
	rig_start("branches,cycles");
	write_msr(0x38d, 0);
	assert_int_equal(pmu_verify(&rig.session), PMU_ETAKEN);
	assert_int_equal(pmu_stop(&rig.session), 0);
	pmu_begin(&rig.session);
	assert_int_equal(pmu_end(&rig.session), PMU_ESTOPPED);
	assert_int_equal(pmu_resume(&rig.session), PMU_ESTOPPED);
}

static void port_without_cr4_is_refused_before_any_write(void **state)
{
	(void)state;
	rig_boot("skylake");
	rig.port.read_cr4 = NULL;
	rig.request.flags = PMU_USER_RDPMC;
	assert_int_equal(rig_plan("cycles"), 0);

	uint64_t writes = rig.model.totals.msr_writes;
	assert_int_equal(pmu_start(&rig.session, &rig.port, &rig.plan), PMU_EPORT);
	assert_int_equal(rig.model.totals.msr_writes, writes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_plans_count_right_and_restore_everything),
		cmocka_unit_test(port_that_fails_at_any_one_step_leaves_nothing_changed),
		cmocka_unit_test(counters_in_use_are_left_alone),
		cmocka_unit_test(count_is_right_across_a_wrap_and_a_pause),
		cmocka_unit_test(read_of_two_counters_is_two_reads_and_no_write),
		cmocka_unit_test(own_overhead_is_calibrated_away),
		cmocka_unit_test(stopped_or_stolen_session_gives_no_count),
		cmocka_unit_test(port_without_cr4_is_refused_before_any_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
