/* Plans: where events go, and what is refused. The values are those of the vendors' manuals. */
#include "rig.h"

#include <string.h>

#define PLACEMENTS 3000

static uint64_t planned_value(uint32_t msr)
{
	for (uint32_t i = rig.plan.write_count; i--;)
		if (rig.plan.writes[i].space == PMU_SPACE_MSR && rig.plan.writes[i].address == msr)
			return rig.plan.writes[i].value;
	fail_msg("the plan does not write MSR %#x", msr);
	return 0;
}

static void assert_slot(uint32_t event, uint32_t control_msr, uint32_t count_msr, uint32_t index)
{
	assert_int_equal(rig.plan.slots[event].control_msr, control_msr);
	assert_int_equal(rig.plan.slots[event].count_msr, count_msr);
	assert_int_equal(rig.plan.slots[event].rdpmc_index, index);
}

static void core2_takes_five_events_at_once(void **state)
{
	(void)state;
	rig_boot("core2");
	assert_int_equal(
		rig_plan("cache-misses:u,branch-misses:u,instructions:u,cycles:u,ref-cycles:u"), 0);
	assert_int_equal(planned_value(0x186), 0x41412e);
	assert_int_equal(planned_value(0x187), 0x4100c5);
	assert_int_equal(planned_value(0x38d), 0x222);
	assert_int_equal(planned_value(0x38f), 0x700000003);
	assert_slot(1, 0x187, 0xc2, 1);
	assert_slot(4, 0x38d, 0x30b, 0x40000002);
	assert_int_equal(rig_plan("branches"), PMU_EFULL);
	assert_int_equal(rig.plan.failed_event, 5);
}

static void version_6_uses_its_own_addresses(void **state)
{
	(void)state;
	rig_boot("lunar-lake-e");
	assert_int_equal(rig_plan("branches,branch-misses,retiring"), 0);
	assert_slot(1, 0x1905, 0x1904, 1);
	assert_slot(2, 0x38d, 0x1998, 0x40000006);
	assert_int_equal(planned_value(0x38d), 0x3000000);
}

static void amd_has_its_own_codes_and_addresses(void **state)
{
	(void)state;
	rig_boot("k8");
	assert_int_equal(rig_plan("cycles:k,branches:u"), 0);
	assert_slot(1, 0xc0010001, 0xc0010005, 1);
	assert_int_equal(planned_value(0xc0010000), 0x420076);
	assert_int_equal(planned_value(0xc0010001), 0x4100c2);
	assert_int_equal(rig_plan("ref-cycles"), PMU_EEVENT);

	rig_boot("zen4");
	assert_int_equal(rig_plan("instructions,ref-cycles"), 0);
	assert_slot(1, 0xc0010202, 0xc0010203, 1);
	assert_int_equal(planned_value(0xc0010202), 0x100430120);
	assert_int_equal(planned_value(0xc0000301), 3);
}

static void zen_flops_take_an_even_counter_and_the_next(void **state)
{
	(void)state;
	rig_boot("zen3");
	assert_int_equal(rig_plan("cycles,rff03,branches,instructions,branch-misses"), 0);

	const struct pmu_slot *flops = &rig.plan.slots[1];
	assert_int_equal(flops->counter % 2, 0);
	assert_int_equal(planned_value(flops->control_msr + 2), 0xf004000ff);
	assert_int_equal(rig_plan("cache-misses"), PMU_EFULL);
}

static void bulldozer_moves_events_to_make_room(void **state)
{
	(void)state;
	rig_boot("bulldozer");
	assert_int_equal(rig_plan("instructions,branches,branch-misses,cycles,cache-misses,"
				  "cache-references"),
			 0);
	for (uint32_t i = 0; i < 6; i++)
		assert_int_equal(rig.plan.slots[i].counter < 3, i >= 3);
}

static void p6_enables_both_counters_in_select_0(void **state)
{
	(void)state;
	rig_boot("p6");
	assert_int_equal(rig_plan("r12:u"), 0);
	assert_int_equal(planned_value(0x187), 0x10012);
	assert_int_equal(planned_value(0x186), 0x400000);
	assert_int_equal(rig_plan("r13"), PMU_EFULL);
}

static void pentium4_fits_all_five_basic_events(void **state)
{
	static const uint32_t escrs[][2] = {
		{ 0x26000204, 0x3d000 }, { 0x04000604, 0x39000 }, { 0x0c001e04, 0x3b000 },
		{ 0x06000204, 0x39000 }, { 0x180e0004, 0x3f000 },
	};
	struct model_counter counter;

	(void)state;
	rig_boot("pentium4");
	rig_start("cycles:u,instructions:u,branches:u,branch-misses:u,cache-misses:u");
	for (uint32_t i = 0; i < COUNT_OF(escrs); i++) {
		assert_true(model_find_counter(&rig.model, rig.plan.slots[i].counter, &counter));
		assert_int_equal(read_msr(counter.escr_msr), escrs[i][0]);
		assert_int_equal(read_msr(counter.control_msr), escrs[i][1]);
	}
}

static void plain_pentium_is_read_without_rdpmc(void **state)
{
	(void)state;
	rig_boot("pentium");
	assert_int_equal(rig_plan("instructions:u,branches:k"), 0);
	assert_int_equal(planned_value(0x11), 0x00520096);
	assert_slot(1, 0x11, 0x13, rig.model.cpu.has_rdpmc ? 1 : PMU_NO_RDPMC);
}

static void nehalem_mispredicts_use_the_stand_in_and_say_so(void **state)
{
	(void)state;
	rig_boot("nehalem");
	assert_int_equal(rig_plan("branch-misses"), 0);
	assert_int_equal(rig.plan.slots[0].code, 0x7f89);
	assert_int_equal(rig.plan.slots[0].notes, PMU_NOTE_APPROXIMATE);
}

static void reference_cycles_never_fall_back_to_bus_cycles(void **state)
{
	(void)state;
	rig_boot("haswell");
	assert_int_equal(rig_plan("ref-cycles:u,ref-cycles:k"), PMU_EFULL);
	rig_boot("core-duo");
	assert_int_equal(rig_plan("ref-cycles"), PMU_EEVENT);
	rig_boot("alder-lake-p");
	assert_int_equal(rig_plan("ref-cycles:u,ref-cycles:k"), 0);
}

static void raw_codes_keep_to_their_counters(void **state)
{
	static const struct {
		const char *profile, *event;
		int error;
		uint32_t counter;
	} cases[] = {
		{ "core2", "r12", 0, 1 },
		{ "sandy-bridge", "r01c0", 0, 1 },
		{ "haswell", "r0148", 0, 2 },
		{ "haswell", "r0300", 0, PMU_FIRST_FIXED + 2 },
		{ "ice-lake", "r0400", 0, PMU_FIRST_FIXED + 3 },
		{ "bulldozer", "r0103", 0, 3 },
		{ "skylake", "r43412e", 0, 0 },
		{ "haswell", "r0400", PMU_EEVENT, 0 },
		{ "skylake", "r01b7", PMU_EEVENT, 0 },
		{ "bulldozer", "r07e0", PMU_EEVENT, 0 },
		{ "core2", "r20003c", PMU_ECODE, 0 },
		{ "zen3", "r2000c0", PMU_ECODE, 0 },
		{ "k8", "r100000120", PMU_ECODE, 0 },
		{ "pentium", "rc0", PMU_ECODE, 0 },
		{ "pentium4", "r1", PMU_ECODE, 0 },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		rig_boot(cases[i].profile);
		assert_int_equal(rig_plan(cases[i].event), cases[i].error);
		if (!cases[i].error)
			assert_int_equal(rig.plan.slots[0].counter, cases[i].counter);
	}
}

static bool fits_by_trying_everything(uint32_t event, uint64_t taken)
{
	if (event == rig.request.event_count)
		return true;
	for (uint64_t left = rig.request.events[event].counters & ~taken; left; left &= left - 1)
		if (fits_by_trying_everything(event + 1, taken | (left & -left)))
			return true;
	return false;
}

static uint64_t two_counters_at_random(void)
{
	uint32_t both = rig_below(64);

	return 1u << both / 8 | 1u << both % 8;
}

static void placement_is_found_whenever_one_exists(void **state)
{
	uint32_t refused = 0;

	(void)state;
	rig_boot("ice-lake");
	seed_random(1);
	for (int i = 0; i < PLACEMENTS; i++) {
		rig.request.event_count = 4 + rig_below(5);
		for (uint32_t event = 0; event < rig.request.event_count; event++)
			rig.request.events[event] = (struct pmu_event){
				.id = PMU_BRANCHES,
				.counters = two_counters_at_random(),
			};

		int error = rig_plan("");
		assert_int_equal(error, fits_by_trying_everything(0, 0) ? 0 : PMU_EFULL);
		refused += error != 0;
		for (uint32_t event = 0; !error && event < rig.request.event_count; event++)
			assert_true(rig.request.events[event].counters >>
					    rig.plan.slots[event].counter &
				    1);
	}
	assert_in_range(refused, PLACEMENTS / 10, PLACEMENTS * 9 / 10);
}

static void names_are_read_in_any_case_and_spacing(void **state)
{
	static const char *const wrong[] = { "cycle",	"cycles:", "cycles:x",
					     "cyclesx", "r",	   "r0x",
					     "rg",	":u",	   "r11112222333344445" };
	struct pmu_request request = { 0 };

	(void)state;
	assert_int_equal(pmu_parse_events(&request, " Ref-Cycles:KU,,\tR0x412E:u retiring\r\n"), 0);
	assert_int_equal(request.event_count, 3);
	assert_int_equal(request.events[0].id, PMU_REF_CYCLES);
	assert_int_equal(request.events[0].rings, PMU_USER | PMU_KERNEL);
	assert_int_equal(request.events[1].code, 0x412e);
	assert_int_equal(request.events[2].id, PMU_RETIRING);
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_int_equal(pmu_parse_events(&request, wrong[i]), PMU_ENAME);
	assert_int_equal(request.event_count, 3);
	assert_int_equal(pmu_parse_events(&request, "r1,r1,r1,r1,r1,r1,r1,r1,r1,r1,r1,r1,r1,r1"),
			 PMU_EFULL);
}

static void every_error_has_a_cause_and_a_remedy(void **state)
{
	(void)state;
	for (int error = PMU_ETAKEN; error < 0; error++)
		assert_non_null(strstr(pmu_error_text(error), "; "));
	assert_string_equal(pmu_error_text(INT32_MIN), "unknown error");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(core2_takes_five_events_at_once),
		cmocka_unit_test(version_6_uses_its_own_addresses),
		cmocka_unit_test(amd_has_its_own_codes_and_addresses),
		cmocka_unit_test(zen_flops_take_an_even_counter_and_the_next),
		cmocka_unit_test(bulldozer_moves_events_to_make_room),
		cmocka_unit_test(p6_enables_both_counters_in_select_0),
		cmocka_unit_test(pentium4_fits_all_five_basic_events),
		cmocka_unit_test(plain_pentium_is_read_without_rdpmc),
		cmocka_unit_test(nehalem_mispredicts_use_the_stand_in_and_say_so),
		cmocka_unit_test(reference_cycles_never_fall_back_to_bus_cycles),
		cmocka_unit_test(raw_codes_keep_to_their_counters),
		cmocka_unit_test(placement_is_found_whenever_one_exists),
		cmocka_unit_test(names_are_read_in_any_case_and_spacing),
		cmocka_unit_test(every_error_has_a_cause_and_a_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
