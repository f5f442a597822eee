/* What the probe finds, against the model's own reading of the same CPU. */
#include "rig.h"

#include <string.h>

#define MSR_TSX_FORCE_ABORT 0x10fu
#define HOSTILE_CPUS 20000

static void compare_with_model(void)
{
	const struct model_cpu *cpu = &rig.model.cpu;
	const struct pmu_caps *caps = &rig.caps;
	/* The core does not trust the first Atoms' records. */
	bool may_lack_lbr = cpu->hypervisor || (cpu->model == 0x1c && cpu->stepping < 10);

	assert_on_cpu(caps->family == cpu->family && caps->model == cpu->model);
	assert_on_cpu(caps->version == cpu->version);
	assert_on_cpu(caps->counters == (cpu->general_mask | (uint64_t)cpu->fixed_mask << 32));
	assert_on_cpu(caps->general_width_bits == cpu->general_width_bits);
	assert_on_cpu(!cpu->fixed_mask || caps->fixed_width_bits == cpu->fixed_width_bits);
	assert_on_cpu(!(caps->features & PMU_HAS_BTS) == !cpu->has_bts);
	assert_on_cpu(!(caps->features & PMU_HAS_RDPMC) == !cpu->has_rdpmc);
	assert_on_cpu(caps->lbr.depth == cpu->lbr_depth || (may_lack_lbr && !caps->lbr.depth));
	assert_on_cpu(!caps->busy.counters);
	/* A port that cannot catch faults is safe on real hardware. */
	assert_on_cpu(cpu->hypervisor || !rig.model.totals.faults);
}

static void probe_agrees_with_the_model(void **state)
{
	(void)state;
	for_each_cpu(compare_with_model);
}

static void probe_with_writes_dropped(void)
{
	struct model_cpu cpu = rig.model.cpu;

	cpu.drops_writes = true;
	assert_on_cpu(rig_boot_cpu(&cpu, rig.name) == PMU_ENOPMU);
	assert_on_cpu(rig.caps.absence ==
		      (cpu.pmu == MODEL_PMU_PENTIUM4 ? PMU_TURNED_OFF : PMU_WRITES_DROPPED));
	assert_on_cpu(!rig.caps.counters && rig_plan("instructions") == PMU_ENOPMU);
	assert_on_cpu(pmu_start(&rig.session, &rig.port, &rig.plan) == PMU_EINVAL);
}

static void emulator_that_drops_writes_has_no_pmu(void **state)
{
	(void)state;
	for_each_cpu(probe_with_writes_dropped);
}

static void vm_whose_registers_fault_has_no_pmu(void **state)
{
	struct model_cpu cpu;

	(void)state;
	model_cpu_from_profile(&cpu, "k8");
	cpu.pmu = MODEL_PMU_NONE;
	cpu.general_mask = 0;
	assert_int_equal(rig_boot_cpu(&cpu, "k8"), PMU_ENOPMU);
	assert_int_equal(rig.caps.absence, PMU_REGISTERS_FAULT);
}

static void probe_again(void)
{
	struct registers before;

	registers_save(&before);
	assert_on_cpu(rig_probe() == 0);
	assert_restored(&before);
}

static void probe_changes_nothing(void **state)
{
	(void)state;
	for_each_cpu(probe_again);
}

static void hybrid_cores_have_their_own_counters(void **state)
{
	static const struct {
		const char *profile;
		uint64_t counters;
	} cores[] = {
		{ "alder-lake-p", 0xf000000ff },
		{ "alder-lake-e", 0x70000003f },
		{ "lunar-lake-p", 0xf000003ff },
		{ "lunar-lake-e", 0x77000000ff },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cores); i++) {
		assert_int_equal(rig_boot(cores[i].profile), 0);
		assert_int_equal(rig.caps.counters, cores[i].counters);
	}
}

static void counter_3_is_avoided_while_tsx_borrows_it(void **state)
{
	struct model_cpu cpu;

	(void)state;
	model_cpu_from_profile(&cpu, "skylake");
	cpu.has_tsx_force_abort = true;
	for (uint32_t i = 0; i < cpu.leaf_count; i++)
		if (cpu.leaves[i].leaf == 7 && !cpu.leaves[i].subleaf)
			cpu.leaves[i].edx = 1u << 13;
	assert_int_equal(rig_boot_cpu(&cpu, "skylake"), 0);
	assert_int_equal(rig_plan("branches,branch-misses,cache-misses"), 0);
	assert_int_equal(rig_plan("cache-references"), PMU_EFULL);

	write_msr(MSR_TSX_FORCE_ABORT, 1);
	assert_int_equal(rig_probe(), 0);
	assert_int_equal(rig_plan(""), 0);
}

static uint32_t hostile_leaves[64][4];

static void answer_at_random(void *context, uint32_t leaf, uint32_t subleaf, uint32_t out[4])
{
	const struct model_leaf vendor = model_cpu_leaf(&rig.model.cpu, 0, 0);

	(void)context;
	memcpy(out, hostile_leaves[(leaf + 7 * subleaf + (leaf >> 27)) % 64], 4 * sizeof(*out));
	if (!(leaf & 0xffff))
		memcpy(out, (uint32_t[]){ leaf + 0x40, vendor.ebx, vendor.ecx, vendor.edx },
		       4 * sizeof(*out));
}

/* The sanitizers do most of the checking here. */
static void any_cpuid_gives_a_plan_within_bounds_or_an_error(void **state)
{
	uint32_t planned = 0;

	(void)state;
	seed_random(1);
	for (int i = 0; i < HOSTILE_CPUS; i++) {
		if (i % 100 == 0)
			rig_boot(i % 400 ? "skylake" : "zen4");
		for (size_t word = 0; word < 4 * COUNT_OF(hostile_leaves); word++)
			hostile_leaves[word / 4][word % 4] = (uint32_t)random_bits();
		rig.port.cpuid = answer_at_random;
		rig.request = (struct pmu_request){ .event_count = rig_below(PMU_MAX_EVENTS + 1),
						    .lbr.is_wanted = rig_below(2) };
		for (uint32_t event = 0; event < PMU_MAX_EVENTS; event++)
			rig.request.events[event] =
				(struct pmu_event){ .id = PMU_RAW, .code = rig_below(0x400) };
		if (pmu_identify(&rig.caps, &rig.port) ||
		    pmu_plan(&rig.plan, &rig.caps, &rig.request))
			continue;
		planned++;
		assert_true(rig.plan.write_count <= PMU_MAX_WRITES);
		assert_int_equal(rig.plan.counters & ~rig.caps.counters, 0);
		assert_int_equal(pmu_count_counters(rig.plan.counters), rig.request.event_count);
	}
	assert_true(planned > HOSTILE_CPUS / 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(probe_agrees_with_the_model),
		cmocka_unit_test(emulator_that_drops_writes_has_no_pmu),
		cmocka_unit_test(vm_whose_registers_fault_has_no_pmu),
		cmocka_unit_test(probe_changes_nothing),
		cmocka_unit_test(hybrid_cores_have_their_own_counters),
		cmocka_unit_test(counter_3_is_avoided_while_tsx_borrows_it),
		cmocka_unit_test(any_cpuid_gives_a_plan_within_bounds_or_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
