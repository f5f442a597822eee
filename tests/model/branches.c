/* The Branch Trace Store's memory, and each generation of last branch records. */
#include "rig.h"

#define AREA 0x1000u
#define BUFFER 0x1100u
#define KERNEL UINT64_C(0xffffffff81000000)

static union {
	uint8_t bytes[0x200];
	uint32_t narrow[0x80];
	uint64_t wide[0x40];
} memory;

static bool is_mapped(uint64_t address, size_t size)
{
	return address >= AREA && address - AREA <= sizeof(memory) - size;
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	(void)context;
	return is_mapped(address, size) && memcpy(bytes, &memory.bytes[address - AREA], size);
}

static bool write_memory(void *context, uint64_t address, const void *bytes, size_t size)
{
	(void)context;
	return is_mapped(address, size) && memcpy(&memory.bytes[address - AREA], bytes, size);
}

/* A buffer of four records, in 32-bit mode. */
static void start_bts(const char *profile, uint32_t field_bytes, uint32_t threshold_records,
		      uint64_t debugctl)
{
	const uint64_t fields[] = { BUFFER, BUFFER, BUFFER + 12 * field_bytes,
				    BUFFER + threshold_records * 3 * field_bytes };

	start(profile);
	memset(&memory, 0, sizeof(memory));
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		memcpy(&memory.bytes[i * field_bytes], &fields[i], field_bytes);
	model.long_mode = false;
	model.memory = (struct model_memory){ read_memory, write_memory, NULL };
	model_apic_write(&model, 0x340, 0x400);
	put(0x600, AREA);
	put(0x1d9, debugctl);
}

static void take(uint64_t from, enum model_branch_kind kind, bool mispredicted)
{
	uint8_t ring = from >= KERNEL ? 0 : 3;
	struct model_branch branch = { from, from + 0x100, kind, mispredicted, ring, ring, 9 };

	model_take_branch(&model, &branch);
}

static void jump_from_1_to(uint64_t last)
{
	for (uint64_t from = 1; from <= last; from++)
		take(from, MODEL_BRANCH_JUMP, false);
}

static void dtes64_gives_wide_records_even_in_32_bit_mode(void **state)
{
	const uint64_t records[] = { 5, 0x105, 0x10, 2, 0x102, 0x10 };

	(void)state;
	start_bts("core2", 8, 5, 0xc0);
	jump_from_1_to(5);
	assert_memory_equal(&memory.bytes[BUFFER - AREA], records, sizeof(records));
	assert_int_equal(memory.wide[1], BUFFER + 24);
	assert_int_equal(model.totals.interrupts, 0);

	start_bts("core2", 4, 5, 0xc0);
	jump_from_1_to(5);
	assert_int_equal(model.totals.bts_records, 0);
}

static void without_dtes64_records_are_narrow(void **state)
{
	const uint32_t records[] = { 1, 0x101, 0x10, 2, 0x102, 0x10 };

	(void)state;
	start_bts("core-duo", 4, 5, 0xc0);
	jump_from_1_to(2);
	assert_memory_equal(&memory.bytes[BUFFER - AREA], records, sizeof(records));
	assert_int_equal(memory.narrow[1], BUFFER + 24);
}

static void the_threshold_interrupts_and_a_full_buffer_drops(void **state)
{
	(void)state;
	start_bts("core2", 8, 3, 0x1c0);
	jump_from_1_to(2);
	assert_int_equal(model_take_interrupt(&model, true), MODEL_NO_INTERRUPT);
	jump_from_1_to(1);
	assert_int_equal(model_take_interrupt(&model, true), MODEL_NMI);
	assert_int_equal(get(0x38e), BIT(62));
	jump_from_1_to(3);
	assert_int_equal(model.totals.bts_records, 4);
	assert_int_equal(model.totals.bts_dropped, 2);
}

static void debugctl_decides_what_is_stored(void **state)
{
	static const struct {
		const char *profile;
		uint64_t debugctl, records;
	} cases[] = { { "core2", 0xc0, 3 },   { "core2", 0x2c0, 2 },  { "core2", 0x4c0, 1 },
		      { "core2", 0x6c0, 0 },  { "core2", 0x40, 0 },   { "core2", 0x80, 0 },
		      { "pentium4", 0xc, 3 }, { "pentium4", 0x2c, 2 } };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		start_bts(cases[i].profile, 8, 5, cases[i].debugctl);
		jump_from_1_to(2);
		take(KERNEL, MODEL_BRANCH_JUMP, false);
		assert_int_equal(model.totals.bts_records, cases[i].records);
	}
}

static void each_format_keeps_the_miss_in_its_own_place(void **state)
{
	const uint64_t miss = BIT(63);
	const struct {
		const char *profile;
		uint32_t signature;
		uint64_t reads[3][2];
	} cases[] = {
		{ "p6", 0x683, { { 0x1db, 7 }, { 0x1dc, 0x107 } } },
		{ "zen3", 0xa20f12, { { 0x1db, 7 }, { 0x1dc, 0x107 } } },
		{ "pentium4", 0xf29, { { 0x1da, 1 }, { 0x1dc, 0x10700000007 } } },
		{ "pentium4", 0xf41, { { 0x1da, 1 }, { 0x681, 7 }, { 0x6c1, 0x107 } } },
		{ "core-duo", 0x6e8, { { 0x1c9, 1 }, { 0x41, 0x10700000007 } } },
		{ "core2", 0x10676, { { 0x41, 7 }, { 0x61, 0x107 } } },
		{ "nehalem", 0x106a4, { { 0x681, miss | 7 }, { 0x6c1, 0x107 } } },
		{ "skylake", 0x506e3, { { 0x681, 7 }, { 0xdc1, miss | 9 } } },
		{ "skylake", 0x506c9, { { 0x681, miss | 7 }, { 0x6c1, 9 * BIT(48) | 0x107 } } },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		start_as(cases[i].profile, cases[i].signature);
		take(3, MODEL_BRANCH_CONDITIONAL, true);
		put(0x1d9, 1);
		take(7, MODEL_BRANCH_CONDITIONAL, true);
		for (size_t read = 0; read < 3 && cases[i].reads[read][0]; read++)
			assert_int_equal(get((uint32_t)cases[i].reads[read][0]),
					 cases[i].reads[read][1]);
	}
}

static void the_ring_wraps_filters_and_pops(void **state)
{
	(void)state;
	start("haswell");
	put(0x1d9, 1);
	jump_from_1_to(18);
	assert_int_equal(get(0x1c9), 2);
	assert_int_equal(get(0x682), 18);
	take(KERNEL, MODEL_BRANCH_JUMP, false);
	assert_int_equal(get(0x683), KERNEL & (BIT(61) - 1));

	put(0x1c8, 0x3c5); /* user call stacks */
	take(KERNEL, MODEL_BRANCH_CALL, false);
	take(20, MODEL_BRANCH_JUMP, false);
	take(21, MODEL_BRANCH_CALL, false);
	take(22, MODEL_BRANCH_INDIRECT_CALL, false);
	take(23, MODEL_BRANCH_RETURN, false);
	assert_int_equal(get(0x1c9), 4);
	assert_int_equal(get(0x684), 21);
}

static void architectural_lbrs_keep_the_newest_first(void **state)
{
	(void)state;
	start("alder-lake-p");
	put(0x1d9, 1);
	assert_false(model_records_branches(&model));
	put(0x14cf, 8);
	put(0x14ce, 0xa0005); /* relative jumps and calls, in user mode */
	jump_from_1_to(10);
	take(11, MODEL_BRANCH_CALL, true);
	take(12, MODEL_BRANCH_RETURN, false);
	take(KERNEL, MODEL_BRANCH_CALL, false);
	assert_int_equal(get(0x1500), 11);
	assert_int_equal(get(0x1200), BIT(63) | BIT(60) | 4 * BIT(56) | 9);
	assert_int_equal(get(0x1607), 0x104);
	assert_int_equal(get(0x1508), 0);
	put(0x14cf, 8);
	assert_int_equal(get(0x1500), 0);
}

static void amd_marks_its_entries_valid(void **state)
{
	(void)state;
	start("zen4");
	put(0xc000010f, BIT(6));
	put(0xc000010e, BIT(5));
	take(1, MODEL_BRANCH_JUMP, true);
	take(2, MODEL_BRANCH_CALL, false);
	take(3, MODEL_BRANCH_RETURN, false);
	assert_int_equal(get(0xc0010301), BIT(63) | 0x102);
	assert_int_equal(get(0xc0010302), BIT(63) | 1);
	assert_int_equal(get(0xc0010305), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dtes64_gives_wide_records_even_in_32_bit_mode),
		cmocka_unit_test(without_dtes64_records_are_narrow),
		cmocka_unit_test(the_threshold_interrupts_and_a_full_buffer_drops),
		cmocka_unit_test(debugctl_decides_what_is_stored),
		cmocka_unit_test(each_format_keeps_the_miss_in_its_own_place),
		cmocka_unit_test(the_ring_wraps_filters_and_pops),
		cmocka_unit_test(architectural_lbrs_keep_the_newest_first),
		cmocka_unit_test(amd_marks_its_entries_valid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
