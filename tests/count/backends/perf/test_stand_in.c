/* The hardware path, against a model of the kernel and the PMU. */
#include "checks.h"
#include "stand_in.h"

#include <stdlib.h>

#define PERF "backend=perf"
#define MS UINT64_C(1000000)
#define FIVE_EVENTS "instructions,branches,cycles,branch-misses,cache-misses"
#define FOUR_EVENTS "instructions,branches,cycles,branch-misses"

static tare *set;

static int set_up(void **state)
{
	(void)state;
	stand_in_reset();
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	tare_close(set);
	set = NULL;
	assert_int_equal(stand_in.open_count, 0);
	assert_int_equal(stand_in.map_count, 0);
	return 0;
}

/* With one region run, so that calibration is over. */
static void open_warm(const char *events, const char *options)
{
	stand_in_trap_rdpmc();
	set = open_set(events, options);
	tare_begin(set);
	tare_end();
	stand_in.read_count = stand_in.rdpmc_count = 0;
}

static void count_work(uint64_t count)
{
	tare_begin(set);
	stand_in_work(count, MS);
	tare_end();
}

#define TEST(name) static void name(void **state __attribute__((unused)))

TEST(a_region_takes_two_rdpmc_per_event_and_no_system_call)
{
	static const char *const lists[] = { "r1",
					     "r1,r2",
					     "r1,r2,r3",
					     "r1,r2,r3,r4",
					     "r1,r2,r3,r4,r5",
					     "r1,r2,r3,r4,r5,r6",
					     "r1,r2,r3,r4,r5,r6,r7" };

	stand_in.counters = 8;
	for (uint32_t size = 1; size <= 7; size++) {
		tare_close(set);
		open_warm(lists[size - 1], PERF);
		count_work(1234);
		for (uint32_t i = 0; i < size; i++)
			assert_int_equal(last(set, i, TARE_MEASURED), 1234);
		assert_int_equal(stand_in.rdpmc_count, 2 * size);
		assert_int_equal(stand_in.read_count + stand_in.bad_rdpmc_count, 0);
	}
}

TEST(auto_prefers_the_pmu)
{
	open_warm("instructions", "");
	assert_string_equal(tare_backend(set), "perf");
}

TEST(a_counter_may_wrap_at_its_width)
{
	stand_in.preload = (UINT64_C(1) << STAND_IN_WIDTH_BITS) - 10;
	open_warm("cycles", PERF);
	count_work(1000);
	assert_int_equal(last(set, 0, TARE_MEASURED), 1000);
}

TEST(a_count_may_pass_32_bits)
{
	open_warm("cycles", PERF);
	count_work(UINT64_C(5000000000));
	assert_int_equal(last(set, 0, TARE_MEASURED), UINT64_C(5000000000));
}

TEST(a_negative_counter_is_sign_extended)
{
	open_warm("cycles", PERF);
	tare_begin(set);
	stand_in_work(300, MS);
	stand_in.preload = 5;
	stand_in_reschedule();
	stand_in_work(400, MS);
	tare_end();
	assert_int_equal(last(set, 0, TARE_MEASURED), 700);
	assert_int_equal(stand_in.read_count + stand_in.bad_rdpmc_count, 0);
}

static void assert_counted_across_a_switch(void)
{
	tare_begin(set);
	stand_in_work(300, MS);
	stand_in_reschedule();
	stand_in_work(400, MS);
	tare_end();
	assert_int_equal(last(set, 0, TARE_MEASURED), 700);
	assert_int_equal(last(set, 1, TARE_MEASURED), 700);
}

TEST(a_region_may_hold_the_threads_first_context_switch)
{
	open_warm("cycles,cache-misses", PERF);
	assert_counted_across_a_switch();
}

TEST(a_region_may_hold_the_first_context_switch_after_a_reset)
{
	open_warm("cycles,cache-misses", PERF);
	stand_in_reset_counts();
	assert_counted_across_a_switch();
}

TEST(a_count_may_pass_the_counters_width)
{
	const uint64_t quarter = UINT64_C(1) << (STAND_IN_WIDTH_BITS - 2);

	open_warm("cycles", PERF);
	tare_begin(set);
	for (int i = 0; i < 5; i++) {
		stand_in_work(quarter, MS);
		stand_in_reschedule();
	}
	tare_end();
	assert_int_equal(last(set, 0, TARE_MEASURED), 5 * quarter);
}

TEST(a_changed_lock_makes_it_read_again)
{
	open_warm("cycles,cache-misses", PERF);
	stand_in.rdpmcs_to_disturb = 1;
	tare_begin(set);
	stand_in_work(1000, MS);
	stand_in.rdpmcs_to_disturb = 1;
	tare_end();
	assert_int_equal(last(set, 0, TARE_MEASURED), 1000);
	assert_int_equal(last(set, 1, TARE_MEASURED), 1000);
	assert_int_equal(stand_in.rdpmc_count, 8);
}

/* As under a debugger, where each step is a context switch. */
TEST(a_lock_that_never_rests_falls_back_on_read)
{
	open_warm("cycles", PERF);
	stand_in.rdpmcs_to_disturb = 100000;
	count_work(1000);
	assert_int_equal(last(set, 0, TARE_ESTIMATED), 1000);
	assert_in_range(stand_in.rdpmc_count, 2, 100);
}

TEST(index_0_is_never_given_to_rdpmc)
{
	open_warm("cycles", PERF);
	stand_in_set_busy(true);
	count_work(1000);
	assert_not_counted(set, 0, "taken by another user");
	assert_int_equal(stand_in.rdpmc_count, 0);
	stand_in_set_busy(false);
	count_work(1000);
	assert_int_equal(last(set, 0, TARE_MEASURED), 1000);
}

/* On the counters for a quarter of the time, at the region's start, its end or its middle. */
static void count_a_quarter(bool starts_on, bool ends_on)
{
	stand_in_set_busy(!starts_on);
	tare_begin(set);
	stand_in_set_busy(false);
	stand_in_work(1000, 100 * MS);
	stand_in_set_busy(true);
	stand_in_work(3000, 300 * MS);
	stand_in_set_busy(!ends_on);
	tare_end();
}

TEST(a_multiplexed_region_is_scaled_and_estimated)
{
	open_warm("cycles", PERF);
	for (int ends = 0; ends < 4; ends++) {
		/* Time since the page was last written is not the region's. */
		stand_in_work(77, 500 * MS);
		count_a_quarter(ends & 1, ends & 2);
		assert_in_range(last(set, 0, TARE_ESTIMATED), 3999, 4000);
	}
}

TEST(time_before_the_region_does_not_enter_the_scale)
{
	open_warm("cycles", PERF);
	stand_in_work(77, 500 * MS);
	tare_begin(set);
	stand_in_work(1000, 100 * MS);
	stand_in_set_busy(true);
	stand_in_work(1000, 100 * MS);
	tare_end();
	assert_in_range(last(set, 0, TARE_ESTIMATED), 1999, 2000);
}

TEST(without_a_time_base_a_multiplexed_region_is_not_guessed)
{
	stand_in.has_time_base = false;
	open_warm("cycles", PERF);
	count_work(1000);
	assert_int_equal(last(set, 0, TARE_MEASURED), 1000);
	count_a_quarter(true, true);
	assert_not_counted(set, 0, "taken by another user");
}

TEST(too_many_events_says_how_many_fit)
{
	assert_refused(FIVE_EVENTS, PERF, TARE_ETOOMANY, "first 4 ");
	assert_error_has("'cache-misses'");
	assert_null(strstr(tare_last_error(), "watchdog"));
	open_warm(FOUR_EVENTS ",time,task-clock", PERF);
}

TEST(the_watchdog_takes_one_counter)
{
	stand_in.has_watchdog = true;
	assert_refused(FOUR_EVENTS, PERF, TARE_ETOOMANY, "first 3 ");
	assert_error_has("kernel.nmi_watchdog=0");
	assert_refused(FIVE_EVENTS, PERF, TARE_ETOOMANY, "first 3 ");
	assert_error_has("'branch-misses'");
}

TEST(counters_that_are_all_taken_are_said_to_be)
{
	stand_in_set_busy(true);
	assert_refused("cycles", PERF, TARE_ETOOMANY, "another");
}

TEST(a_hybrid_cpu_counts_on_either_kind_of_core)
{
	stand_in.is_hybrid = true;
	open_warm("cycles,r412e", PERF);
	assert_int_equal(stand_in_attribute(0)->config, UINT64_C(4) << 32);
	assert_int_equal(stand_in_attribute(1)->type, 4);
	assert_int_equal(stand_in_attribute(2)->config, UINT64_C(10) << 32);
	assert_int_equal(stand_in_attribute(3)->type, 10);
	for (int turn = 0; turn < 4; turn++) {
		stand_in_migrate(turn % 2 ? CORE_ATOM : CORE_BIG);
		count_work(500);
		stand_in.read_count = 0;
		count_work(1000);
		assert_int_equal(last(set, 0, TARE_MEASURED), 1000);
		assert_int_equal(last(set, 1, TARE_MEASURED), 1000);
		assert_int_equal(stand_in.read_count, 0);
	}
}

static void count_across_cores(bool comes_back)
{
	stand_in_migrate(CORE_BIG);
	tare_begin(set);
	stand_in_work(300, MS);
	stand_in_migrate(CORE_ATOM);
	stand_in_work(400, 5 * MS);
	if (comes_back)
		stand_in_migrate(CORE_BIG);
	tare_end();
}

TEST(a_region_that_changes_core_is_summed_and_marked)
{
	stand_in.is_hybrid = true;
	open_warm("cycles", PERF);
	for (int comes_back = 0; comes_back < 2; comes_back++) {
		count_across_cores(comes_back);
		assert_int_equal(last(set, 0, TARE_ESTIMATED), 700);
	}
}

TEST(an_event_that_one_core_lacks_is_invalid_there)
{
	stand_in.is_hybrid = stand_in.atom_lacks_branch_misses = true;
	open_warm("cycles,branch-misses", PERF);
	count_work(1000);
	assert_int_equal(last(set, 1, TARE_MEASURED), 1000);
	count_across_cores(true);
	assert_not_counted(set, 1, "core");
	stand_in_migrate(CORE_ATOM);
	count_work(1000);
	assert_int_equal(last(set, 0, TARE_MEASURED), 1000);
	assert_not_counted(set, 1, "core");
}

TEST(a_hybrid_cpu_works_by_read_alone)
{
	stand_in.is_hybrid = stand_in.atom_lacks_branch_misses = true;
	stand_in.has_rdpmc = false;
	open_warm("cycles,branch-misses", PERF);
	count_work(1000);
	assert_int_equal(last(set, 0, TARE_MEASURED), 1000);
	assert_int_equal(last(set, 1, TARE_MEASURED), 1000);
	stand_in_migrate(CORE_ATOM);
	count_work(1000);
	assert_int_equal(last(set, 0, TARE_MEASURED), 1000);
	assert_not_counted(set, 1, "core");
}

TEST(rings_come_from_the_suffix)
{
	static const bool excludes_user[] = { false, false, true, false };
	static const bool excludes_kernel[] = { true, true, false, false };

	assert_refused("cycles:k", PERF, TARE_EACCES, "perf_event_paranoid=1");
	stand_in.paranoid = 1;
	open_warm("cycles,cycles:u,cycles:k,cycles:uk", PERF);
	for (uint32_t i = 0; i < 4; i++) {
		assert_int_equal(stand_in_attribute(i)->exclude_user, excludes_user[i]);
		assert_int_equal(stand_in_attribute(i)->exclude_kernel, excludes_kernel[i]);
	}
}

/* Intel's manual gives event 2EH with mask 41H for LLC misses, and C4H for branches. */
TEST(raw_codes_and_libpfm4_names_reach_the_kernel)
{
	static const uint64_t configs[] = { 0x412e, 0x412e, 0x01c4 };

	open_warm("r412e,LONGEST_LAT_CACHE:MISS,BR_INST_RETIRED:CONDITIONAL:u", PERF);
	for (uint32_t i = 0; i < 3; i++) {
		assert_int_equal(stand_in_attribute(i)->type, PERF_TYPE_RAW);
		assert_int_equal(stand_in_attribute(i)->config & 0xffff, configs[i]);
		assert_true(stand_in_attribute(i)->exclude_kernel);
	}
	assert_refused("LONGEST_LAT_CASHE", PERF, TARE_EUNKNOWN, "'LONGEST_LAT_CACHE'");
}

TEST(a_suffix_gives_a_libpfm4_name_its_rings)
{
	static const struct {
		const char *name;
		bool has_user, has_kernel;
	} cases[] = {
		{ "LONGEST_LAT_CACHE:MISS:u", true, false },
		{ "LONGEST_LAT_CACHE:MISS:k", false, true },
		{ "LONGEST_LAT_CACHE:MISS:uk", true, true },
		{ "LONGEST_LAT_CACHE:MISS:ku", true, true },
		{ "LONGEST_LAT_CACHE:MISS:u:k", true, true },
		{ "LONGEST_LAT_CACHE:MISS:k:u", true, true },
		{ "LONGEST_LAT_CACHE:k=1:MISS", false, true },
		{ "skl::LONGEST_LAT_CACHE:MISS:UK", true, true },
	};

	stand_in.paranoid = 1;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		tare_close(set);
		set = open_set(cases[i].name, PERF);
		assert_int_equal(stand_in_attribute(0)->config, 0x412e);
		assert_int_equal(stand_in_attribute(0)->exclude_user, !cases[i].has_user);
		assert_int_equal(stand_in_attribute(0)->exclude_kernel, !cases[i].has_kernel);
	}
	assert_refused("LONGEST_LAT_CACHE:MISS:mg", PERF, TARE_EINVAL, "rings");
	assert_refused("LONGEST_LAT_CACHE:MISS:u=0", PERF, TARE_EINVAL, "rings");
}

TEST(guests_are_left_out_where_the_pmu_can_do_that)
{
	for (enum guests guests = 0; guests <= GUESTS_CANNOT_BE_EXCLUDED; guests++) {
		tare_close(set);
		set = NULL;
		stand_in.guests = guests;
		assert_refused(FIVE_EVENTS, PERF, TARE_ETOOMANY, "first 4 ");
		open_warm("cycles,r412e", PERF);
		for (uint32_t i = 0; i < 2; i++)
			assert_int_equal(stand_in_attribute(i)->exclude_guest,
					 guests != GUESTS_CANNOT_BE_EXCLUDED);
	}
}

TEST(an_event_that_the_hypervisor_filters_is_refused)
{
	stand_in.is_guest = true;
	stand_in.filtered = 1u << PERF_COUNT_HW_BRANCH_MISSES;
	assert_refused("instructions,branch-misses", "", TARE_ENOTSUP, "hypervisor filters");
	assert_error_has("sim.branch-misses");
	open_warm("@branch", "");
	assert_string_equal(tare_backend(set), "perf");
	assert_int_equal(tare_event_count(set), 1);
	count_work(1000);
	assert_int_equal(last(set, 0, TARE_MEASURED), 1000);
}

TEST(auto_takes_soft_for_what_the_hypervisor_filters)
{
	stand_in.is_guest = true;
	stand_in.filtered = 1u << PERF_COUNT_HW_INSTRUCTIONS;
	for (int is_preset = 0; is_preset < 2; is_preset++) {
		tare_close(set);
		set = open_set(is_preset ? "@basic" : "instructions", "");
		assert_string_equal(tare_backend(set), "soft");
	}
}

TEST(in_a_guest_a_0_is_measured_only_once_the_counter_has_moved)
{
	stand_in.is_guest = true;
	for (int is_filtered = 0; is_filtered < 2; is_filtered++) {
		tare_close(set);
		stand_in.filtered = is_filtered ? STAND_IN_RAW_EVENTS : 0;
		open_warm("r1,instructions", PERF);
		assert_int_equal(last(set, 0, TARE_ESTIMATED), 0);
		assert_int_equal(last(set, 1, TARE_MEASURED), 0);
		count_work(1000);
		assert_int_equal(last(set, 0, is_filtered ? TARE_ESTIMATED : TARE_MEASURED),
				 is_filtered ? 0 : 1000);
		count_work(0);
		assert_int_equal(last(set, 0, is_filtered ? TARE_ESTIMATED : TARE_MEASURED), 0);
	}
}

TEST(a_counter_that_the_hypervisor_stops_later_gives_no_count)
{
	stand_in.is_guest = true;
	open_warm("instructions", PERF);
	stand_in.filtered = UINT32_MAX;
	stand_in_reschedule();
	count_work(1000);
	assert_not_counted(set, 0, "stood still");
}

TEST(with_rdpmc_off_it_reads_by_system_call)
{
	for (int by_option = 0; by_option < 2; by_option++) {
		tare_close(set);
		stand_in.has_rdpmc = by_option;
		open_warm("cycles,cache-misses", by_option ? PERF ",rdpmc=off" : PERF);
		count_work(1000);
		assert_int_equal(last(set, 1, TARE_MEASURED), 1000);
		assert_int_equal(stand_in.rdpmc_count, 0);
		assert_int_equal(stand_in.read_count, 2);
		count_a_quarter(true, true);
		assert_in_range(last(set, 0, TARE_ESTIMATED), 3999, 4000);
		stand_in_set_busy(false);
	}
}

TEST(a_refusal_names_its_cause)
{
	stand_in.has_pmu = false;
	assert_refused("cycles", PERF, TARE_ENOTSUP, "no PMU");
	stand_in.paranoid = 3;
	assert_refused("cycles", PERF, TARE_EACCES, "perf_event_paranoid=2");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_region_takes_two_rdpmc_per_event_and_no_system_call),
		CASE(auto_prefers_the_pmu),
		CASE(a_counter_may_wrap_at_its_width),
		CASE(a_count_may_pass_32_bits),
		CASE(a_negative_counter_is_sign_extended),
		CASE(a_region_may_hold_the_threads_first_context_switch),
		CASE(a_region_may_hold_the_first_context_switch_after_a_reset),
		CASE(a_count_may_pass_the_counters_width),
		CASE(a_changed_lock_makes_it_read_again),
		CASE(a_lock_that_never_rests_falls_back_on_read),
		CASE(index_0_is_never_given_to_rdpmc),
		CASE(a_multiplexed_region_is_scaled_and_estimated),
		CASE(time_before_the_region_does_not_enter_the_scale),
		CASE(without_a_time_base_a_multiplexed_region_is_not_guessed),
		CASE(too_many_events_says_how_many_fit),
		CASE(the_watchdog_takes_one_counter),
		CASE(counters_that_are_all_taken_are_said_to_be),
		CASE(a_hybrid_cpu_counts_on_either_kind_of_core),
		CASE(a_region_that_changes_core_is_summed_and_marked),
		CASE(an_event_that_one_core_lacks_is_invalid_there),
		CASE(a_hybrid_cpu_works_by_read_alone),
		CASE(rings_come_from_the_suffix),
		CASE(raw_codes_and_libpfm4_names_reach_the_kernel),
		CASE(a_suffix_gives_a_libpfm4_name_its_rings),
		CASE(guests_are_left_out_where_the_pmu_can_do_that),
		CASE(an_event_that_the_hypervisor_filters_is_refused),
		CASE(auto_takes_soft_for_what_the_hypervisor_filters),
		CASE(in_a_guest_a_0_is_measured_only_once_the_counter_has_moved),
		CASE(a_counter_that_the_hypervisor_stops_later_gives_no_count),
		CASE(with_rdpmc_off_it_reads_by_system_call),
		CASE(a_refusal_names_its_cause),
	};

	if (!stand_in_can_trap())
		return skip_all("rdpmc does not fault here, so it cannot be stood in for");
	setenv("LIBPFM_FORCE_PMU", "skl", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
