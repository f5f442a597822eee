/* The core and the model each know which counters take which code. Every code, on every CPU. */
#include "rig.h"

#include <stdio.h>

#define AMD_CODES 0x100000u
#define INTEL_CODES 0x10000u

static void check_every_code(void)
{
	const struct model_cpu *cpu = &rig.model.cpu;
	uint32_t codes = cpu->core == MODEL_CORE_BULLDOZER ? AMD_CODES : INTEL_CODES;

	rig.request.event_count = 1;
	for (uint64_t i = 0; i < codes && cpu->select_bits; i++) {
		uint64_t code = (i & 0xffff) | i >> 16 << 32;
		uint64_t others = cpu->general_mask & ~model_code_counters(cpu, code);

		rig.request.events[0] =
			(struct pmu_event){ .id = PMU_RAW, .code = code, .counters = others };
		if (others && !pmu_plan(&rig.plan, &rig.caps, &rig.request))
			fail_msg("on %s: the core puts code %#llx on counter %u", rig.name,
				 (unsigned long long)code, rig.plan.slots[0].counter);
	}
}

static void core_uses_no_counter_that_the_model_rules_out(void **state)
{
	(void)state;
	for_each_cpu(check_every_code);
}

/* A Skylake with Hyper-Threading off, under another model's number. */
static void answer_as(void *number, struct model_leaf *leaf)
{
	uint32_t model = *(const uint32_t *)number;
	struct model_cpu skylake;

	model_cpu_from_profile(&skylake, "skylake");
	*leaf = model_cpu_leaf(&skylake, leaf->leaf, leaf->subleaf);
	if (leaf->leaf == 1)
		leaf->eax = 0x600 | (model & 0xf) << 4 | model >> 4 << 16;
	if (leaf->leaf == 0xa)
		leaf->eax = (leaf->eax & ~0xff00u) | 8 << 8;
}

/* The profiles leave out most generations, and the dumps are not always there. */
static void nor_on_the_generations_between_the_profiles(void **state)
{
	static uint32_t models[] = { 0x25, 0x2c, 0x2f, 0x2d, 0x3a, 0x3e, 0x3f, 0x3d,
				     0x4f, 0x55, 0x66, 0x6a, 0x8c, 0xa7, 0x8f, 0xcf };
	struct model_cpu cpu;
	char name[16];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(models); i++) {
		snprintf(name, sizeof(name), "model %#x", models[i]);
		model_cpu_from_cpuid(&cpu, answer_as, &models[i]);
		assert_int_equal(rig_boot_cpu(&cpu, name), 0);
		check_every_code();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(core_uses_no_counter_that_the_model_rules_out),
		cmocka_unit_test(nor_on_the_generations_between_the_profiles),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
