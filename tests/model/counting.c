/* What counts, what does not and why, and what an overflow does. */
#include "rig.h"

#define MINUS(n) (0 - UINT64_C(n))

/* After these writes and one retirement in ring 3, the counter holds `event`'s amount or is idle.
 */
static const struct set_up {
	const char *profile;
	uint64_t writes[3][2];
	uint32_t counter;
	enum model_event event;
	uint32_t idle;
} set_ups[] = {
	{ "pentium", { { 0x11, 0x0092 << 16 } }, 1, MODEL_BRANCHES, 0 },
	{ "pentium", { { 0x11, 0x180 } }, 0, MODEL_CYCLES, 0 },
	{ "p6", { { 0x187, 0x10079 }, { 0x186, 0x400000 } }, 1, MODEL_CYCLES, 0 },
	{ "p6", { { 0x187, 0x410079 } }, 1, MODEL_CYCLES, MODEL_IDLE_DISABLED },
	{ "p6", { { 0x186, 0x41003c } }, 0, MODEL_NO_EVENT, MODEL_IDLE_UNMODELLED },
	{ "pentium4", { { 0x3a2, 0x26000204 }, { 0x360, 0x3d000 } }, 0, MODEL_CYCLES, 0 },
	{ "pentium4", { { 0x3cd, 0x0c001e04 }, { 0x371, 0x3b000 } }, 17, MODEL_BRANCHES, 0 },
	{ "pentium4", { { 0x3a1, 0x180e0004 }, { 0x362, 0x3f000 } }, 2, MODEL_CACHE_MISSES, 0 },
	{ "pentium4",
	  { { 0x3cc, 0x04000604 }, { 0x36c, 0x3b000 } },
	  12,
	  MODEL_INSTRUCTIONS,
	  MODEL_IDLE_MISPLACED },
	{ "core-duo", { { 0x187, 0x41412e } }, 1, MODEL_CACHE_MISSES, 0 },
	{ "core2",
	  { { 0x187, 0x4100c5 }, { 0x38f, 1 } },
	  1,
	  MODEL_BRANCH_MISSES,
	  MODEL_IDLE_GLOBAL },
	{ "core2", { { 0x186, 0x4000c0 } }, 0, MODEL_INSTRUCTIONS, MODEL_IDLE_NO_RING },
	{ "core2", { { 0x38d, 0x200 }, { 0x38f, BIT(34) } }, 34, MODEL_REF_CYCLES, 0 },
	{ "core2", { { 0x38d, 0x2 } }, 32, MODEL_INSTRUCTIONS, MODEL_IDLE_GLOBAL },
	{ "nehalem", { { 0x186, 0x4100c5 } }, 0, MODEL_BRANCH_MISSES, MODEL_IDLE_UNAVAILABLE },
	{ "haswell", { { 0x186, 0x41013c } }, 0, MODEL_BUS_CYCLES, 0 },
	{ "haswell", { { 0x186, 0x14100c0 } }, 0, MODEL_INSTRUCTIONS, MODEL_IDLE_UNMODELLED },
	{ "alder-lake-e", { { 0x186, 0x41013c } }, 0, MODEL_REF_CYCLES, 0 },
	{ "alder-lake-p", { { 0x38d, 0x2000 }, { 0x38f, BIT(35) } }, 35, MODEL_SLOTS, 0 },
	{ "ice-lake", { { 0x18a, 0x4181d0 } }, 4, MODEL_LOADS, MODEL_IDLE_MISPLACED },
	{ "lunar-lake-p", { { 0x1925, 0x4100c4 } }, 9, MODEL_BRANCHES, 0 },
	{ "k8", { { 0xc0010003, 0x4100c4 } }, 3, MODEL_TAKEN_BRANCHES, 0 },
	{ "bulldozer", { { 0xc0010204, 0x410076 } }, 2, MODEL_CYCLES, 0 },
	{ "bulldozer", { { 0xc0010206, 0x410076 } }, 3, MODEL_CYCLES, MODEL_IDLE_MISPLACED },
	{ "zen3",
	  { { 0xc0010000, BIT(40) | 0x4100c2 } },
	  0,
	  MODEL_BRANCHES,
	  MODEL_IDLE_GUEST_ONLY },
	{ "zen4", { { 0xc001020a, 0x100410120 } }, 5, MODEL_REF_CYCLES, 0 },
	{ "zen4",
	  { { 0xc0010200, 0x410964 }, { 0xc0000301, 2 } },
	  0,
	  MODEL_CACHE_MISSES,
	  MODEL_IDLE_GLOBAL },
};

static void counters_count_their_own_event_in_their_own_ring(void **state)
{
	uint64_t amounts[MODEL_EVENTS];

	(void)state;
	for (uint32_t event = 0; event < MODEL_EVENTS; event++)
		amounts[event] = 1000 + event;
	for (const struct set_up *each = set_ups; each < set_ups + COUNT_OF(set_ups); each++) {
		struct model_counter counter;

		start(each->profile);
		for (size_t i = 0; each->writes[i][0]; i++)
			put((uint32_t)each->writes[i][0], each->writes[i][1]);
		model_retire(&model, amounts, 3);
		model_retire(&model, amounts, 0);
		assert_true(model_find_counter(&model, each->counter, &counter));
		if (counter.event != each->event || counter.idle != each->idle)
			fail_msg("%s, %#lx: event %d, idle %#x", each->profile, each->writes[0][1],
				 counter.event, counter.idle);
		assert_int_equal(get(counter.count_msr), each->idle ? 0 : 1000 + each->event);
		assert_int_equal(model_counted_events(&model), each->idle ? 0 : BIT(each->event));
	}
}

static void retire(uint64_t instructions)
{
	model_retire_event(&model, MODEL_INSTRUCTIONS, instructions, 3);
}

static void arm(const char *profile, uint32_t lvt)
{
	start(profile);
	assert_int_equal(model_apic_write(&model, 0x340, lvt), MODEL_OK);
	put(0x186, 0x5100c0);
	put(0xc1, MINUS(1000));
}

static void minus_1000_wraps_on_the_thousandth_event(void **state)
{
	(void)state;
	arm("core2", 0x400);
	assert_int_equal(model_until_overflow(&model, MODEL_INSTRUCTIONS, 3), 1000);
	assert_int_equal(model_until_overflow(&model, MODEL_INSTRUCTIONS, 0), MODEL_NEVER);
	retire(999);
	assert_int_equal(model_take_interrupt(&model, true), MODEL_NO_INTERRUPT);
	retire(1);
	assert_int_equal(get(0xc1), 0);
	assert_int_equal(get(0x38e), 1);
	assert_int_equal(model_take_interrupt(&model, false), MODEL_NMI);
	assert_int_equal(model_until_overflow(&model, MODEL_INSTRUCTIONS, 3), BIT(40));
}

/* AMD's reference for family 17h: the odd counter's low 16 bits are the pair's bits 63:48. */
static void a_merged_pair_overflows_at_64_bits(void **state)
{
	(void)state;
	start("zen3");
	assert_int_equal(model_apic_write(&model, 0x340, 0x400), MODEL_OK);
	put(0xc0010202, 0xf004000ff);
	put(0xc0010200, 0x51ff03);
	put(0xc0010203, 0xfffe);
	for (int round = 0; round < 3; round++) {
		put(0xc0010201, BIT(48) - 1000);
		model_retire_event(&model, MODEL_FLOPS, 1000, 3);
		assert_int_equal(get(0xc0010203), (0xffff + round) & 0xffff);
		assert_int_equal(model_take_interrupt(&model, true),
				 round == 1 ? MODEL_NMI : MODEL_NO_INTERRUPT);
	}
}

static void intel_masks_the_lvt_and_loses_the_next_interrupt(void **state)
{
	(void)state;
	arm("skylake", 0x400);
	retire(1000);
	assert_int_equal(model_take_interrupt(&model, true), MODEL_NMI);
	assert_int_equal(model_lvt(&model), 0x10400);
	put(0xc1, MINUS(1000));
	retire(1000);
	model_apic_write(&model, 0x340, 0x400);
	assert_int_equal(model_take_interrupt(&model, true), MODEL_NO_INTERRUPT);
	assert_int_equal(model.totals.interrupts_lost, 1);
}

static void amd_leaves_the_lvt_open_and_a_vector_waits_for_its_eoi(void **state)
{
	(void)state;
	start("zen3");
	model_apic_write(&model, 0x340, 0xf0);
	put(0xc0010200, 0x5100c0);
	put(0xc0010201, MINUS(10));
	retire(10);
	assert_int_equal(model_take_interrupt(&model, false), MODEL_NO_INTERRUPT);
	assert_int_equal(model_take_interrupt(&model, true), 0xf0);
	put(0xc0010201, MINUS(10));
	retire(10);
	assert_int_equal(model_take_interrupt(&model, true), MODEL_NO_INTERRUPT);
	model_apic_write(&model, 0xb0, 0);
	assert_int_equal(model_take_interrupt(&model, true), 0xf0);
}

static void a_vector_below_16_is_never_delivered(void **state)
{
	(void)state;
	arm("skylake", 2);
	retire(1000);
	assert_int_equal(model_take_interrupt(&model, true), MODEL_NO_INTERRUPT);
}

static void freezing_clears_the_control_or_from_version_4_sets_status(void **state)
{
	(void)state;
	arm("haswell", 0x400);
	put(0x1d9, 0x1801);
	retire(1000);
	assert_int_equal(get(0x38f), 0);
	assert_int_equal(get(0x1d9), 0x1800);

	arm("skylake", 0x400);
	put(0x1d9, 0x1801);
	retire(1000);
	retire(5);
	assert_int_equal(get(0x38e), BIT(59) | BIT(58) | 1);
	assert_false(model_records_branches(&model));
	put(0x390, get(0x38e));
	retire(7);
	assert_int_equal(get(0xc1), 7);
	assert_true(model_records_branches(&model));
}

static void the_pentium_4_shows_overflow_in_the_cccr(void **state)
{
	(void)state;
	start("pentium4");
	put(0x3b8, 0x04000604);
	put(0x36c, 0x39000);
	put(0x30c, BIT(40) - 2);
	retire(3);
	assert_int_equal(get(0x36c), 0x80039000);
	assert_int_equal(get(0x30c), 1);
}

static void irperf_runs_once_hwcr_enables_it(void **state)
{
	(void)state;
	start("zen3");
	retire(3);
	put(0xc0010015, BIT(30));
	retire(4);
	assert_int_equal(get(0xc00000e9), 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_count_their_own_event_in_their_own_ring),
		cmocka_unit_test(minus_1000_wraps_on_the_thousandth_event),
		cmocka_unit_test(a_merged_pair_overflows_at_64_bits),
		cmocka_unit_test(intel_masks_the_lvt_and_loses_the_next_interrupt),
		cmocka_unit_test(amd_leaves_the_lvt_open_and_a_vector_waits_for_its_eoi),
		cmocka_unit_test(a_vector_below_16_is_never_delivered),
		cmocka_unit_test(freezing_clears_the_control_or_from_version_4_sets_status),
		cmocka_unit_test(the_pentium_4_shows_overflow_in_the_cccr),
		cmocka_unit_test(irperf_runs_once_hwcr_enables_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
