/* Which registers each CPU has, and which accesses fault. */
#include "rig.h"

#define MINUS_1000 UINT64_C(0xfffffc18)

static const struct access {
	const char *profile;
	uint32_t msr;
	uint64_t value;
	enum model_cause cause;
	uint64_t bits;
} writes[] = {
	{ "core2", 0x38f, 0x700000003, MODEL_CAUSE_NONE, 0 },
	{ "core2", 0x38f, 0x700000011, MODEL_CAUSE_RESERVED_BITS, BIT(4) },
	{ "skylake", 0x38f, BIT(31), MODEL_CAUSE_RESERVED_BITS, BIT(31) },
	{ "skylake", 0x38f, BIT(48), MODEL_CAUSE_RESERVED_BITS, BIT(48) },
	{ "ice-lake", 0x38f, BIT(48) | 0xf000000ff, MODEL_CAUSE_NONE, 0 },
	{ "alder-lake-p", 0x38f, 0xf000000ff, MODEL_CAUSE_NONE, 0 },
	{ "alder-lake-e", 0x38f, 0xf000000ff, MODEL_CAUSE_RESERVED_BITS, 0x8000000c0 },
	{ "lunar-lake-e", 0x38f, 0x7f00000000, MODEL_CAUSE_RESERVED_BITS, BIT(35) },
	{ "lunar-lake-e", 0x30c, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "lunar-lake-e", 0x1980 + 4 * 6, 0, MODEL_CAUSE_NONE, 0 },
	{ "lunar-lake-p", 0x1901 + 4 * 9, BIT(40) | BIT(36), MODEL_CAUSE_NONE, 0 },
	{ "ice-lake", 0x1901, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "core-duo", 0x38f, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "core2", 0x188, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "core2", 0x186, BIT(21), MODEL_CAUSE_RESERVED_BITS, BIT(21) },
	{ "haswell", 0x186, BIT(21), MODEL_CAUSE_NONE, 0 },
	{ "ice-lake", 0x186, BIT(21), MODEL_CAUSE_RESERVED_BITS, BIT(21) },
	{ "core2", 0x38d, 0xfff, MODEL_CAUSE_RESERVED_BITS, 0x444 },
	{ "haswell", 0x38d, 0x1fff, MODEL_CAUSE_RESERVED_BITS, 0x1000 },
	{ "skylake", 0x38e, 0, MODEL_CAUSE_READ_ONLY, 0 },
	{ "skylake", 0x392, 0, MODEL_CAUSE_READ_ONLY, 0 },
	{ "skylake", 0x345, 0, MODEL_CAUSE_READ_ONLY, 0 },
	{ "haswell", 0x391, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "haswell", 0x390, BIT(59), MODEL_CAUSE_RESERVED_BITS, BIT(59) },
	{ "nehalem", 0x4c1, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "haswell", 0x4c1, BIT(48), MODEL_CAUSE_RESERVED_BITS, BIT(48) },
	{ "core2", 0x309, BIT(40), MODEL_CAUSE_RESERVED_BITS, BIT(40) },
	{ "core2", 0xc1, UINT64_MAX, MODEL_CAUSE_NONE, 0 },
	{ "skylake", 0x600, BIT(47), MODEL_CAUSE_NOT_CANONICAL, 0 },
	{ "skylake", 0x600, 0xffff800000000000, MODEL_CAUSE_NONE, 0 },
	{ "core-duo", 0x600, BIT(32), MODEL_CAUSE_RESERVED_BITS, BIT(32) },
	{ "core2", 0x1d9, 0x3c0, MODEL_CAUSE_NONE, 0 },
	{ "core-duo", 0x1d9, 0x3c0, MODEL_CAUSE_RESERVED_BITS, BIT(9) },
	{ "pentium4", 0x1d9, 0x3c0, MODEL_CAUSE_RESERVED_BITS, 0x380 },
	{ "zen3", 0x1d9, 0xc0, MODEL_CAUSE_RESERVED_BITS, 0xc0 },
	{ "pentium", 0x1d9, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "p6", 0x1a0, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "p6", 0x1db, 0, MODEL_CAUSE_READ_ONLY, 0 },
	{ "pentium4", 0x186, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "pentium4", 0x3bf, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "pentium4", 0x360, 1, MODEL_CAUSE_RESERVED_BITS, 1 },
	{ "zen3", 0x186, 0, MODEL_CAUSE_OTHER_VENDOR, 0 },
	{ "skylake", 0xc0010200, 0, MODEL_CAUSE_OTHER_VENDOR, 0 },
	{ "k8", 0xc0010200, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "zen3", 0xc001020c, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "zen3", 0xc0000301, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "zen3", 0xc0010200, BIT(19) | BIT(21) | BIT(32), MODEL_CAUSE_RESERVED_BITS, 0x280000 },
	{ "zen4", 0xc0000301, UINT64_MAX, MODEL_CAUSE_NONE, 0 },
	{ "zen4", 0xc0000300, 1, MODEL_CAUSE_NONE, 0 },
	{ "alder-lake-p", 0x14cf, 24, MODEL_CAUSE_BAD_VALUE, 0 },
	{ "alder-lake-p", 0x1c8, 0, MODEL_CAUSE_ABSENT, 0 },
	{ "sandy-bridge", 0x1c8, BIT(9), MODEL_CAUSE_RESERVED_BITS, BIT(9) },
	{ "skylake", 0x834, 0x400, MODEL_CAUSE_APIC_MODE, 0 },
	{ "skylake", 0x1b, 0xfee00400, MODEL_CAUSE_BAD_VALUE, 0 },
	{ "core2", 0x1b, 0xfee00c00, MODEL_CAUSE_RESERVED_BITS, BIT(10) },
	{ "skylake", 0x10f, 1, MODEL_CAUSE_ABSENT, 0 },
	{ "skylake", 0x431, 0, MODEL_CAUSE_UNKNOWN, 0 },
};

static void writes_fault_with_their_cause_and_change_nothing(void **state)
{
	(void)state;
	for (const struct access *write = writes; write < writes + COUNT_OF(writes); write++) {
		start(write->profile);

		struct model before = model;
		int result = model_wrmsr(&model, write->msr, write->value);

		if (model.fault.cause != write->cause)
			fail_msg("%s, MSR %#x: cause %d", write->profile, write->msr,
				 model.fault.cause);
		assert_int_equal(result, write->cause ? MODEL_FAULT : MODEL_OK);
		if (write->cause != MODEL_CAUSE_NOT_CANONICAL)
			assert_int_equal(model.fault.bits, write->bits);
		if (write->cause)
			assert_memory_equal(model.stored, before.stored, sizeof(model.stored));
	}
}

static void only_the_old_address_sign_extends(void **state)
{
	(void)state;
	start("haswell");
	put(0xc1, MINUS_1000);
	assert_int_equal(get(0x4c1), BIT(48) - 1000);
	put(0xc1, BIT(40) | 5);
	assert_int_equal(get(0xc1), 5);
	put(0x4c1, MINUS_1000);
	assert_int_equal(get(0xc1), MINUS_1000);
	start("p6");
	put(0xc2, MINUS_1000);
	assert_int_equal(get(0xc2), BIT(40) - 1000);
	start("zen3");
	put(0xc0010004, MINUS_1000);
	assert_int_equal(get(0xc0010201), MINUS_1000);
}

static void version_6_addresses_are_aliases(void **state)
{
	(void)state;
	start("lunar-lake-p");
	put(0x1905, 0x4300c0);
	put(0x1904, BIT(40));
	put(0x1988, 7);
	assert_int_equal(get(0x187), 0x4300c0);
	assert_int_equal(get(0xc2), BIT(40));
	assert_int_equal(get(0x30b), 7);
}

static void status_is_set_and_cleared_by_ones_and_inuse_follows_the_controls(void **state)
{
	(void)state;
	start("skylake");
	put(0x391, BIT(32) | 3);
	put(0x390, 0);
	put(0x390, 2);
	assert_int_equal(get(0x38e), BIT(32) | 1);
	put(0x187, 0xc0);
	put(0x38d, 0x0a0);
	assert_int_equal(get(0x392), BIT(63) | BIT(33) | BIT(1));
}

static void rdpmc_needs_a_real_index_and_permission(void **state)
{
	uint64_t value;

	(void)state;
	start("sandy-bridge");
	put(0x30b, 9);
	assert_int_equal(model_rdpmc(&model, 0x40000002, &value), MODEL_OK);
	assert_int_equal(value, 9);
	assert_int_equal(model_rdpmc(&model, 0x40000003, &value), MODEL_FAULT);
	assert_int_equal(model_rdpmc(&model, 4, &value), MODEL_FAULT);
	assert_int_equal(model.fault.cause, MODEL_CAUSE_BAD_INDEX);
	model.ring = 3;
	assert_int_equal(model_rdpmc(&model, 0, &value), MODEL_FAULT);
	assert_int_equal(model.fault.cause, MODEL_CAUSE_PRIVILEGE);
	model.cr4 = 0x100;
	assert_int_equal(model_rdpmc(&model, 0, &value), MODEL_OK);
	assert_int_equal(model_rdmsr(&model, 0xc1, &value), MODEL_FAULT);

	start("pentium");
	assert_int_equal(model_rdpmc(&model, 0, &value), MODEL_FAULT);
	assert_int_equal(model.fault.cause, MODEL_CAUSE_NO_RDPMC);
	start("pentium4");
	put(0x311, BIT(35) | 6);
	assert_int_equal(model_rdpmc(&model, 0x80000011, &value), MODEL_OK);
	assert_int_equal(value, 6);
}

static void the_lvt_moves_with_the_apic_mode(void **state)
{
	uint32_t lvt;

	(void)state;
	start("skylake");
	assert_int_equal(model_apic_read(&model, 0x340, &lvt), MODEL_OK);
	assert_int_equal(lvt, 0x10000);
	assert_int_equal(model_apic_write(&model, 0x340, 0x400), MODEL_OK);
	put(0x1b, get(0x1b) | BIT(10));
	assert_int_equal(get(0x834), 0x400);
	assert_int_equal(model_apic_read(&model, 0x340, &lvt), MODEL_FAULT);
	assert_int_equal(model_wrmsr(&model, 0x80b, 1), MODEL_FAULT);
	assert_int_equal(model_wrmsr(&model, 0x1b, 0xfee00800), MODEL_FAULT);
}

static void tsx_adds_its_bits_and_register(void **state)
{
	const struct model_leaf tsx = { 7, .ebx = BIT(11), .edx = BIT(13) };

	(void)state;
	start_edited("skylake", &tsx, 1);
	put(0x10f, 1);
	put(0x188, BIT(32) | BIT(33));
	assert_int_equal(model_wrmsr(&model, 0x187, BIT(33)), MODEL_FAULT);
}

static void an_emulator_takes_every_write_and_reads_zero(void **state)
{
	(void)state;
	start("skylake");
	model.cpu.drops_writes = true;
	put(0xc1, 5);
	put(0x38f, UINT64_MAX);
	assert_int_equal(get(0xc1), 0);
	assert_int_equal(get(0x38f), 0);
}

static void every_listed_register_reads_and_takes_its_own_value(void **state)
{
	uint32_t profiles = 0;

	(void)state;
	for (; model_profile_name(profiles); profiles++) {
		struct model_register reg;
		uint32_t listed = 0;

		start(model_profile_name(profiles));
		for (uint32_t cursor = 0; model_next_register(&model, &cursor, &reg); listed++) {
			assert_int_equal(get(reg.msr), reg.value);
			assert_int_equal(model_wrmsr(&model, reg.msr, reg.value),
					 reg.read_only ? MODEL_FAULT : MODEL_OK);
			assert_true(reg.name[0]);
		}
		/* And nothing that reads is left out of the list. */
		for (uint32_t low = 0; low < 0x2000; low++) {
			static const uint32_t ranges[] = { 0, 0xc0000000, 0xc0010000 };
			uint64_t value;

			for (size_t i = 0; i < COUNT_OF(ranges); i++)
				listed -= !model_rdmsr(&model, ranges[i] + low, &value);
		}
		assert_int_equal(listed, 0);
	}
	assert_int_equal(profiles, 18);
}

static void intel_repeats_its_highest_leaf_and_amd_gives_zeros(void **state)
{
	uint32_t highest[4], beyond[4];

	(void)state;
	start("P6");
	model_cpuid(&model, 2, 0, highest);
	model_cpuid(&model, 0xa, 0, beyond);
	assert_int_not_equal(highest[0], 0);
	assert_memory_equal(highest, beyond, sizeof(highest));
	start("k8");
	model_cpuid(&model, 0xa, 0, beyond);
	assert_int_equal(beyond[0], 0);
	assert_false(model_cpu_from_profile(&model.cpu, "zen"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(writes_fault_with_their_cause_and_change_nothing),
		cmocka_unit_test(only_the_old_address_sign_extends),
		cmocka_unit_test(version_6_addresses_are_aliases),
		cmocka_unit_test(status_is_set_and_cleared_by_ones_and_inuse_follows_the_controls),
		cmocka_unit_test(rdpmc_needs_a_real_index_and_permission),
		cmocka_unit_test(the_lvt_moves_with_the_apic_mode),
		cmocka_unit_test(tsx_adds_its_bits_and_register),
		cmocka_unit_test(an_emulator_takes_every_write_and_reads_zero),
		cmocka_unit_test(every_listed_register_reads_and_takes_its_own_value),
		cmocka_unit_test(intel_repeats_its_highest_leaf_and_amd_gives_zeros),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
