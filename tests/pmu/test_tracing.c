/* The Branch Trace Store and last branch records. Branch N goes from address(N) to 1 past it. */
#include "rig.h"

#include <string.h>

#define TRACE_BYTES 4096u
#define BRANCHES 1000u

static _Alignas(PMU_BTS_ALIGNMENT) uint8_t trace_memory[TRACE_BYTES];
static struct pmu_branch seen[BRANCHES];
static uint32_t seen_count;

static uint64_t address(uint32_t number)
{
	bool is_wide = rig.model.long_mode && rig.model.cpu.lbr != MODEL_LBR_PACKED;

	return (is_wide ? 0xffffffff81000000 : 0xc1000000) + 16 * (uint64_t)number;
}

static void keep_branch(void *context, const struct pmu_branch *branch)
{
	(void)context;
	assert_on_cpu(seen_count < BRANCHES);
	seen[seen_count++] = *branch;
}

static void take_branch(uint32_t number, enum model_branch_kind kind, uint8_t ring)
{
	const struct model_branch branch = { .from = address(number),
					     .to = address(number) + 1,
					     .kind = kind,
					     .mispredicted = number % 3 == 0,
					     .from_ring = ring,
					     .to_ring = ring,
					     .cycles = 7 };

	model_take_branch(&rig.model, &branch);
}

static void take_branches(uint32_t first, uint32_t end)
{
	for (uint32_t number = first; number < end; number++) {
		take_branch(number, MODEL_BRANCH_CONDITIONAL, KERNEL_RING);
		serve_interrupts(0);
	}
}

static void assert_seen(uint32_t first, uint32_t end, uint32_t step)
{
	if (seen_count != (end - first) / step)
		fail_msg("on %s: %u branches, not %u", rig.name, seen_count, (end - first) / step);
	for (uint32_t i = 0; i < seen_count; i++)
		assert_on_cpu(seen[i].from == address(first + i * step) &&
			      seen[i].to == seen[i].from + 1);
	seen_count = 0;
}

static bool plan_bts(enum pmu_bts_mode mode, uint32_t rings)
{
	memset(trace_memory, 0xa5, sizeof(trace_memory));
	seen_count = 0;
	rig.request.bts =
		(struct pmu_bts_request){ mode, rings, trace_memory, TRACE_BYTES, keep_branch };
	if (!rig.model.cpu.has_bts)
		assert_on_cpu(rig_plan("") == PMU_ENOBTS);
	return rig.model.cpu.has_bts;
}

static void trace_with_interrupts(void)
{
	struct registers before;

	for (int mode = rig.model.cpu.has_long_mode; mode >= 0; mode--) {
		rig.model.long_mode = mode;
		assert_on_cpu(rig_probe() == 0);
		if (!plan_bts(PMU_BTS_INTERRUPT, 0))
			return;
		registers_save(&before);
		rig_start("");
		assert_on_cpu(rig.plan.bts_record_bytes ==
			      (mode || rig.model.cpu.has_dtes64 ? 24 : 12));
		take_branches(0, BRANCHES);
		assert_on_cpu(rig.session.interrupts >= 3 && pmu_stop(&rig.session) == 0);
		assert_on_cpu(!rig.session.bts_overruns && !rig.model.totals.bts_dropped);
		assert_seen(0, BRANCHES, 1);
		assert_restored(&before);
	}
}

static void interrupt_mode_loses_no_branch(void **state)
{
	(void)state;
	for_each_cpu(trace_with_interrupts);
}

static void trace_in_a_circle(void)
{
	if (!plan_bts(PMU_BTS_CIRCULAR, 0))
		return;
	rig_start("");

	uint32_t room = (TRACE_BYTES - PMU_DS_AREA_BYTES) / (3 * model_ds_field_bytes(&rig.model));
	const uint32_t lengths[] = { 0, 1, room - 1, room, room + 1, 2 * room, 3 * room + 5, 7 };
	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		uint32_t kept = lengths[i] < room ? lengths[i] : room;

		take_branches(0, lengths[i]);
		assert_on_cpu(pmu_bts_drain(&rig.session) == (int)kept);
		assert_seen(lengths[i] - kept, lengths[i], 1);
	}
	assert_on_cpu(!rig.model.totals.interrupts && rig.session.bts_overruns == 4);
}

static void circular_mode_keeps_the_latest_oldest_first(void **state)
{
	(void)state;
	for_each_cpu(trace_in_a_circle);
}

static void trace_one_ring(void)
{
	for (uint32_t rings = PMU_USER; rings <= PMU_KERNEL; rings++) {
		if (!plan_bts(PMU_BTS_CIRCULAR, rings))
			return;
		if (!rig.model.cpu.has_ds_cpl) {
			assert_on_cpu(rig_plan("") == PMU_EFILTER);
			return;
		}
		rig_start("");
		for (uint32_t number = 0; number < 20; number++)
			take_branch(number, MODEL_BRANCH_JUMP,
				    number % 2 ? USER_RING : KERNEL_RING);
		assert_on_cpu(pmu_stop(&rig.session) == 0);
		assert_seen(rings == PMU_USER, 20 + (rings == PMU_USER), 2);
	}
}

static void bts_filters_by_ring(void **state)
{
	(void)state;
	for_each_cpu(trace_one_ring);
}

static void handler_that_comes_too_late_is_reported(void **state)
{
	(void)state;
	rig_boot("core2");
	plan_bts(PMU_BTS_INTERRUPT, 0);
	rig_start("");
	for (uint32_t number = 0; number < BRANCHES; number++)
		take_branch(number, MODEL_BRANCH_JUMP, KERNEL_RING);
	assert_int_equal(serve_interrupts(0), 1);
	assert_int_equal(rig.session.bts_overruns, 1);
	assert_seen(0, (TRACE_BYTES - PMU_DS_AREA_BYTES) / 24, 1);
}

static void unusable_buffers_and_busy_stores_are_refused(void **state)
{
	(void)state;
	rig_boot("core-duo");
	plan_bts(PMU_BTS_CIRCULAR, 0);
	rig.request.bts.memory = trace_memory + 4;
	assert_int_equal(rig_plan(""), PMU_EBUFFER);
	rig.request.bts.memory = (void *)(uintptr_t)0xfffff800;
	assert_int_equal(rig_plan(""), PMU_EBUFFER);
	plan_bts(PMU_BTS_CIRCULAR, 0);
	rig.request.bts.bytes = PMU_BTS_MIN_BYTES - 1;
	assert_int_equal(rig_plan(""), PMU_EBUFFER);

	rig_boot("skylake");
	plan_bts(PMU_BTS_CIRCULAR, 0);
	write_msr(0x3f1, 1);
	assert_int_equal(rig_probe(), 0);
	assert_int_equal(rig_plan(""), PMU_EBUSY);
}

static int drop_debugctl_writes(void *model, uint32_t msr, uint64_t value)
{
	return msr == 0x1d9 ? 0 : model_wrmsr(model, msr, value);
}

static void hypervisor_that_ignores_tracing_is_noticed(void **state)
{
	(void)state;
	rig_boot("skylake");
	rig.port.write_msr = drop_debugctl_writes;
	plan_bts(PMU_BTS_CIRCULAR, 0);
	assert_int_equal(rig_plan(""), 0);
	assert_int_equal(pmu_start(&rig.session, &rig.port, &rig.plan), PMU_ENOBTS);
}

static void read_lbr(void)
{
	int count = pmu_lbr_read(&rig.session, seen);

	assert_on_cpu(count >= 0);
	seen_count = (uint32_t)count;
}

static void record_last_branches(void)
{
	uint32_t depth = rig.caps.lbr.depth;

	rig.request.lbr.is_wanted = true;
	if (!depth) {
		assert_on_cpu(rig_plan("") == PMU_ENOLBR);
		return;
	}
	rig_start("");
	take_branches(0, 101);
	read_lbr();
	for (uint32_t i = 0; i < seen_count && rig.caps.features & PMU_HAS_LBR_MISPREDICT; i++)
		assert_on_cpu(seen[i].flags == ((101 - depth + i) % 3 ? PMU_BRANCH_PREDICTED
								      : PMU_BRANCH_MISPREDICTED));
	assert_seen(101 - depth, 101, 1);
	assert_on_cpu(pmu_stop(&rig.session) == 0);
	if (depth == 1 || rig.model.cpu.pmu == MODEL_PMU_PENTIUM4)
		return;

	/* A new session does not see the old one's. */
	rig_start("");
	take_branches(200, 203);
	read_lbr();
	assert_seen(200, 203, 1);
}

static void lbr_holds_the_last_branches_oldest_first(void **state)
{
	(void)state;
	for_each_cpu(record_last_branches);
}

static void filter_last_branches(void)
{
	static const enum model_branch_kind kinds[] = {
		MODEL_BRANCH_CONDITIONAL, MODEL_BRANCH_CALL,	      MODEL_BRANCH_INDIRECT_CALL,
		MODEL_BRANCH_RETURN,	  MODEL_BRANCH_INDIRECT_JUMP, MODEL_BRANCH_JUMP,
		MODEL_BRANCH_FAR,
	};
	bool can_filter =
		rig.model.cpu.lbr_select_bits || rig.model.cpu.lbr == MODEL_LBR_ARCHITECTURAL;

	for (uint32_t wanted = 0; wanted < COUNT_OF(kinds) && rig.caps.lbr.depth; wanted++) {
		rig.request.lbr = (struct pmu_lbr_request){ true, PMU_USER, 1u << wanted };
		if (!can_filter) {
			assert_on_cpu(rig_plan("") == PMU_EFILTER);
			return;
		}
		rig_start("");
		for (uint32_t i = 0; i < COUNT_OF(kinds); i++) {
			take_branch(i, kinds[i], USER_RING);
			take_branch(100 + i, kinds[i], KERNEL_RING);
		}
		read_lbr();
		assert_seen(wanted, wanted + 1, 1);
		assert_on_cpu(pmu_stop(&rig.session) == 0);
	}
}

static void lbr_filters_by_ring_and_kind(void **state)
{
	(void)state;
	for_each_cpu(filter_last_branches);
}

/* Bit 63 of a TO register says valid, bit 62 speculative, and bit 61 junk by erratum 1452. */
static void amds_wrong_path_branches_are_left_out(void **state)
{
	(void)state;
	rig_boot("zen4");
	rig.request.lbr.is_wanted = true;
	rig_start("");
	for (uint32_t flags = 0; flags < 8; flags++) {
		write_msr(0xc0010300 + 2 * flags, 0x1000 + flags);
		write_msr(0xc0010301 + 2 * flags, (uint64_t)flags << 61 | 0x2000);
	}
	read_lbr();
	assert_int_equal(seen_count, 2);
	assert_int_equal(seen[0].from, 0x1006);
	assert_int_equal(seen[1].from, 0x1004);
}

static void read_lbr_at_sample(void *context, const struct pmu_sample *sample)
{
	(void)context;
	(void)sample;
	read_lbr();
}

static void sample_with_last_branches(void)
{
	if (!rig.caps.lbr.depth || !(rig.caps.features & PMU_HAS_LBR_FREEZE))
		return;
	rig.request = (struct pmu_request){ .event_count = 1,
					    .events[0] = { .id = PMU_INSTRUCTIONS, .period = 500 },
					    .on_sample = read_lbr_at_sample,
					    .lbr.is_wanted = true };
	rig_start("");
	for (uint32_t round = 1; round <= 3; round++) {
		take_branches(100 * round - 50, 100 * round);
		model_retire_event(&rig.model, MODEL_INSTRUCTIONS, 500, USER_RING);
		take_branch(999, MODEL_BRANCH_CALL, KERNEL_RING); /* the handler's own */
		assert_on_cpu(serve_interrupts(0) == 1);
		assert_seen(100 * round - rig.caps.lbr.depth, 100 * round, 1);
	}
}

static void sample_sees_the_branches_before_it_and_not_the_handlers(void **state)
{
	(void)state;
	for_each_cpu(sample_with_last_branches);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interrupt_mode_loses_no_branch),
		cmocka_unit_test(circular_mode_keeps_the_latest_oldest_first),
		cmocka_unit_test(bts_filters_by_ring),
		cmocka_unit_test(handler_that_comes_too_late_is_reported),
		cmocka_unit_test(unusable_buffers_and_busy_stores_are_refused),
		cmocka_unit_test(hypervisor_that_ignores_tracing_is_noticed),
		cmocka_unit_test(lbr_holds_the_last_branches_oldest_first),
		cmocka_unit_test(lbr_filters_by_ring_and_kind),
		cmocka_unit_test(amds_wrong_path_branches_are_left_out),
		cmocka_unit_test(sample_sees_the_branches_before_it_and_not_the_handlers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
