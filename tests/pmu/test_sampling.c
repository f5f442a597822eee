/* An interrupt every N events. */
#include "rig.h"

#define VECTOR 0xf0u
#define RING_CAPACITY 128u

static struct pmu_sample samples[RING_CAPACITY];
static struct pmu_sample_ring ring;

static void request_samples(uint32_t id, uint64_t period)
{
	ring = (struct pmu_sample_ring){ .samples = samples, .capacity = RING_CAPACITY };
	rig.request.sample_ring = &ring;
	rig.request.events[rig.request.event_count++] =
		(struct pmu_event){ .id = id, .period = period };
}

static bool can_sample(void)
{
	return rig.model.cpu.pmu != MODEL_PMU_PENTIUM && rig.model.cpu.pmu != MODEL_PMU_PENTIUM4 &&
	       rig.model.cpu.has_apic;
}

static void sample_once(uint64_t counters, enum pmu_delivery delivery)
{
	struct registers before;
	struct pmu_sample sample;

	rig.request = (struct pmu_request){ .delivery = (uint8_t)delivery, .vector = VECTOR };
	request_samples(PMU_INSTRUCTIONS, 1000);
	rig.request.events[0].counters = counters;

	int error = rig_plan("");
	if (error == PMU_EEVENT)
		return;
	assert_on_cpu(error == (can_sample() ? 0 : PMU_ENOINTERRUPT));
	if (error)
		return;
	registers_save(&before);
	rig_start("");
	pmu_begin(&rig.session);
	assert_on_cpu(retire_serving(MODEL_INSTRUCTIONS, 100999, USER_RING) == 100);
	assert_on_cpu(pmu_end(&rig.session) == 0 && rig.session.counts[0] == 100999);
	for (uint64_t i = 1; i <= 100; i++)
		assert_on_cpu(pmu_take_sample(&ring, &sample) && sample.address == 1000 * i &&
			      sample.weight == 1000);
	assert_on_cpu(!pmu_take_sample(&ring, &sample) && !ring.dropped);
	assert_on_cpu(!rig.model.totals.interrupts_lost && pmu_stop(&rig.session) == 0);
	assert_restored(&before);
}

static void sample_in_every_way(void)
{
	for (int apic_mode = 0; apic_mode < 1 + rig.model.cpu.has_x2apic; apic_mode++) {
		if (apic_mode)
			enter_x2apic_mode();
		sample_once(PMU_ALL_GENERAL, PMU_DELIVER_NMI);
		sample_once(PMU_ALL_GENERAL, PMU_DELIVER_VECTOR);
		sample_once(~PMU_ALL_GENERAL, PMU_DELIVER_NMI);
		sample_once(~PMU_ALL_GENERAL, PMU_DELIVER_VECTOR);
	}
}

static void period_of_1000_gives_100_interrupts_in_100000(void **state)
{
	(void)state;
	for_each_cpu(sample_in_every_way);
}

static void merged_pair_interrupts_at_every_period(void **state)
{
	static const char *const profiles[] = { "zen3", "zen4" };
	struct registers before;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(profiles); i++) {
		rig_boot(profiles[i]);
		registers_save(&before);
		request_samples(PMU_RAW, 1000);
		rig.request.events[0].code = 0xff03;
		rig_start("");
		pmu_begin(&rig.session);
		assert_on_cpu(retire_serving(MODEL_FLOPS, 100999, USER_RING) == 100);
		assert_on_cpu(pmu_end(&rig.session) == 0 && rig.session.counts[0] == 100999);
		assert_on_cpu(pmu_stop(&rig.session) == 0);
		assert_restored(&before);
	}
}

static void sample_with_skid(void)
{
	if (!can_sample())
		return;
	request_samples(PMU_INSTRUCTIONS, 1000);
	rig_start("");
	for (uint32_t done = 0; done < 100000; done += 125) {
		model_retire_event(&rig.model, MODEL_INSTRUCTIONS, done ? 125 : 125 + 62,
				   USER_RING);
		serve_interrupts(0);
	}
	assert_on_cpu(rig.session.interrupts == 100 && !rig.session.late_interrupts);
}

static void skid_does_not_stretch_the_period(void **state)
{
	(void)state;
	for_each_cpu(sample_with_skid);
}

static void sample_at_the_longest_period(void)
{
	if (!can_sample())
		return;
	request_samples(PMU_CYCLES, 1000);
	rig.request.events[0].counters =
		rig.model.cpu.core == MODEL_CORE_OTHER ? 0 : PMU_ALL_GENERAL;
	assert_on_cpu(rig_plan("") == 0);

	uint64_t longest = rig.plan.slots[0].max_period;
	rig.request.events[0].period = longest + 1;
	assert_on_cpu(rig_plan("") == PMU_EPERIOD && rig.plan.failed_event == 0);
	rig.request.events[0].period = longest;
	rig_start("");
	assert_on_cpu(retire_serving(MODEL_CYCLES, 5 * longest - 1, KERNEL_RING) == 4);
	assert_on_cpu(retire_serving(MODEL_CYCLES, 1, KERNEL_RING) == 1);
}

static void longest_period_reloads_right(void **state)
{
	(void)state;
	for_each_cpu(sample_at_the_longest_period);
}

static void periods_keep_to_each_cpus_limits(void **state)
{
	static const struct {
		const char *profile;
		uint64_t code, least, most;
	} limits[] = {
		{ "p6", 0xc4, 2, 0x7fffffff },
		{ "core2", 0xc4, 2, 0x7fffffff },
		{ "nehalem", 0xc4, 32, 0x7fffffff },
		{ "haswell", 0xc4, 32, 0x7fffffffffff },
		{ "haswell", 0x1c0, 128, 0x7fffffffffff },
		{ "k8", 0xc2, 2, 0x7fffffffffff },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		const uint64_t periods[] = { limits[i].least - 1, limits[i].least, limits[i].most,
					     limits[i].most + 1 };

		rig_boot(limits[i].profile);
		request_samples(PMU_RAW, 0);
		rig.request.events[0].code = limits[i].code;
		for (size_t n = 0; n < COUNT_OF(periods); n++) {
			rig.request.events[0].period = periods[n];
			assert_int_equal(rig_plan(""), n == 1 || n == 2 ? 0 : PMU_EPERIOD);
		}
	}
}

static void two_events_sample_side_by_side(void **state)
{
	static const uint64_t both[MODEL_EVENTS] = {
		[MODEL_INSTRUCTIONS] = 2, [MODEL_BRANCHES] = 1
	};
	struct pmu_sample sample;
	uint32_t counts[2] = { 0 };

	(void)state;
	rig_boot("skylake");
	request_samples(PMU_INSTRUCTIONS, 200);
	request_samples(PMU_BRANCHES, 300);
	rig_start("cycles");
	for (int i = 0; i < 6000; i++) {
		model_retire(&rig.model, both, USER_RING);
		serve_interrupts(0);
	}
	while (pmu_take_sample(&ring, &sample))
		counts[sample.event]++;
	assert_int_equal(counts[0], 60);
	assert_int_equal(counts[1], 20);
}

static void full_ring_counts_what_it_drops(void **state)
{
	struct pmu_sample sample;

	(void)state;
	rig_boot("zen3");
	request_samples(PMU_BRANCHES, 10);
	ring.written = ring.taken = UINT32_MAX - 5;
	rig_start("");
	retire_serving(MODEL_BRANCHES, 2000, USER_RING);
	assert_int_equal(ring.dropped, 200 - RING_CAPACITY);
	assert_true(pmu_take_sample(&ring, &sample));
	assert_int_equal(sample.address, 10);

	ring.capacity = 100;
	assert_int_equal(rig_plan(""), PMU_EINVAL);
}

/* Each return from the handler costs more instructions than a period has. */
static void short_period_cannot_starve_the_interrupted_code(void **state)
{
	uint32_t useful = 0;

	(void)state;
	rig_boot("core2");
	request_samples(PMU_INSTRUCTIONS, 20);
	rig_start("");
	for (int i = 0; i < 10000; i++) {
		if (serve_interrupts(0)) {
			model_retire_event(&rig.model, MODEL_INSTRUCTIONS, 60, KERNEL_RING);
			continue;
		}
		model_retire_event(&rig.model, MODEL_INSTRUCTIONS, 1, KERNEL_RING);
		useful++;
	}
	assert_true(useful > 5000);
	assert_true(rig.session.late_interrupts > 0);
}

static void other_peoples_interrupts_are_not_claimed(void **state)
{
	(void)state;
	rig_boot("skylake");
	request_samples(PMU_BRANCHES, 1000);
	rig_start("");
	write_msr(0x189, 0x4300c0);
	write_msr(0x4c4, 0xffffffffffff);
	retire_serving(MODEL_INSTRUCTIONS, 1, USER_RING);
	assert_int_equal(retire_serving(MODEL_BRANCHES, 1000, USER_RING), 1);
	assert_int_equal(pmu_interrupt(&rig.session, 0), 0);
	assert_int_equal(read_msr(0x38e), 1u << 3);
}

static void one_late_nmi_is_claimed_on_amd(void **state)
{
	(void)state;
	rig_boot("zen3");
	request_samples(PMU_BRANCHES, 1000);
	rig_start("");
	assert_int_equal(retire_serving(MODEL_BRANCHES, 1000, USER_RING), 1);
	assert_int_equal(pmu_interrupt(&rig.session, 0), 1);
	assert_int_equal(pmu_interrupt(&rig.session, 0), 0);
	assert_int_equal(rig.session.interrupts, 1);
}

static void watchdogs_lvt_entry_is_shared_but_not_redirected(void **state)
{
	(void)state;
	rig_boot("skylake");
	write_msr(0x38d, 0xb0);
	model_apic_write(&rig.model, MODEL_APIC_LVT, 0x400);
	assert_int_equal(rig_probe(), 0);
	request_samples(PMU_BRANCHES, 1000);
	rig.request.delivery = PMU_DELIVER_VECTOR;
	rig.request.vector = 31;
	assert_int_equal(rig_plan(""), PMU_EVECTOR);
	rig.request.vector = VECTOR;
	assert_int_equal(rig_plan(""), 0);
	assert_int_equal(pmu_start(&rig.session, &rig.port, &rig.plan), PMU_EBUSY);
	rig.request.delivery = PMU_DELIVER_NMI;
	rig_start("");
}

static void interrupt_does_not_resume_a_paused_session(void **state)
{
	(void)state;
	rig_boot("sandy-bridge");
	request_samples(PMU_BRANCHES, 1000);
	rig_start("");
	model_retire_event(&rig.model, MODEL_BRANCHES, 1000, USER_RING);
	assert_int_equal(pmu_pause(&rig.session), 0);
	assert_int_equal(serve_interrupts(0), 1);
	assert_int_equal(retire_serving(MODEL_BRANCHES, 5000, USER_RING), 0);
	assert_int_equal(pmu_resume(&rig.session), 0);
	assert_int_equal(retire_serving(MODEL_BRANCHES, 5000, USER_RING), 5);
}

static void stray_vector_before_any_start_is_refused(void **state)
{
	(void)state;
	assert_int_equal(rig_boot("skylake"), 0);
	assert_int_equal(pmu_interrupt(&rig.session, 0), 0);
	assert_int_equal(pmu_end_of_interrupt(&rig.session), PMU_ESTOPPED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(period_of_1000_gives_100_interrupts_in_100000),
		cmocka_unit_test(merged_pair_interrupts_at_every_period),
		cmocka_unit_test(skid_does_not_stretch_the_period),
		cmocka_unit_test(longest_period_reloads_right),
		cmocka_unit_test(periods_keep_to_each_cpus_limits),
		cmocka_unit_test(two_events_sample_side_by_side),
		cmocka_unit_test(full_ring_counts_what_it_drops),
		cmocka_unit_test(short_period_cannot_starve_the_interrupted_code),
		cmocka_unit_test(other_peoples_interrupts_are_not_claimed),
		cmocka_unit_test(one_late_nmi_is_claimed_on_amd),
		cmocka_unit_test(watchdogs_lvt_entry_is_shared_but_not_redirected),
		cmocka_unit_test(interrupt_does_not_resume_a_paused_session),
		cmocka_unit_test(stray_vector_before_any_start_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
