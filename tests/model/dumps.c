/* Dumps that are written here from the profiles: every format and encoding, cut and damaged. */
#include "rig.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum format {
	AIDA,
	AIDA_UNTAGGED,
	AIDA_TABBED,
	RAW,
	LIBCPUID,
	FORMATS
};

static char text[1 << 14];
static size_t length;
static struct model_cpu loaded;
static struct model_dump_report report;

#define ADD(...) (length += (size_t)snprintf(text + length, sizeof(text) - length, __VA_ARGS__))

static void add_leaf(enum format format, struct model_leaf l)
{
	if (format == RAW)
		ADD("   0x%08x 0x%02x: eax=0x%08x ebx=0x%08x ecx=0x%08x edx=0x%08x", l.leaf,
		    l.subleaf, l.eax, l.ebx, l.ecx, l.edx);
	else if (format == LIBCPUID)
		ADD("%s_cpuid[%u]=%08x %08x %08x %08x", l.leaf >> 31 ? "ext" : "basic",
		    l.leaf & 0xff, l.eax, l.ebx, l.ecx, l.edx);
	else
		ADD("CPUID %08X%s%08X-%08X-%08X-%08X", l.leaf,
		    format == AIDA_TABBED ? "  \t" : ": ", l.eax, l.ebx, l.ecx, l.edx);
	if (format == AIDA)
		ADD(" [SL %02X] [a comment]", l.subleaf);
	ADD("\n");
}

static void add_cpu(const char *profile, enum format format)
{
	start(profile);
	ADD("CPUID Manufacturer : someone\n\n");
	for (uint32_t range = 0; range < 2; range++) {
		uint32_t first = range << 31, last = model_cpu_leaf(&model.cpu, first, 0).eax;

		for (uint32_t leaf = first; leaf <= last; leaf++) {
			uint32_t subleaves =
				format != LIBCPUID && (leaf == 7 || leaf == 0x23) ? 4 : 1;

			for (uint32_t subleaf = 0; subleaf < subleaves; subleaf++)
				add_leaf(format, model_cpu_leaf(&model.cpu, leaf, subleaf));
		}
	}
}

static void write_dump(const char *profile, enum format format)
{
	length = 0;
	add_cpu(profile, format);
}

/* From the heap and of its exact size, so that overruns show. */
static bool load(const void *bytes, size_t size, uint32_t index)
{
	void *copy = malloc(size + !size);
	bool is_loaded =
		model_cpu_from_dump(&loaded, memcpy(copy, bytes, size), size, index, &report);

	free(copy);
	assert_int_equal(is_loaded, report.error == MODEL_DUMP_OK);
	assert_int_equal(is_loaded, report.message[0] == '\0');
	return is_loaded;
}

static void assert_same_counters(void)
{
	assert_string_equal(loaded.vendor_id, model.cpu.vendor_id);
	assert_int_equal(loaded.core, model.cpu.core);
	assert_int_equal(loaded.general_mask, model.cpu.general_mask);
	assert_int_equal(loaded.fixed_mask, model.cpu.fixed_mask);
	assert_int_equal(loaded.architectural_events, model.cpu.architectural_events);
	assert_int_equal(loaded.lbr, model.cpu.lbr);
}

static void every_format_gives_the_profile_back(void **state)
{
	(void)state;
	for (uint32_t i = 0; model_profile_name(i); i++) {
		for (enum format format = 0; format < FORMATS; format++) {
			write_dump(model_profile_name(i), format);
			assert_true(load(text, length, 0));
			if (format != LIBCPUID || model.cpu.version < 6) /* it has no subleaves */
				assert_same_counters();
		}
	}
}

static size_t encode(unsigned char *bytes, uint32_t way)
{
	static const char *const endings[] = { "\r\n", "\r", " \n\n" };
	const char *mark = way & 1 ? "\xef\xbb\xbf" : "";
	bool is_upper = way & 2;
	size_t size = 0;

	while (*mark)
		bytes[size++] = (unsigned char)*mark++;
	for (const char *at = strstr(text, "\n\n") + 2; *at; at++) {
		char one[] = { (char)(is_upper ? toupper(*at) : tolower(*at)), '\0' };

		for (const char *c = *at == '\n' ? endings[way >> 2] : one; *c; c++)
			bytes[size++] = (unsigned char)*c;
	}
	return size;
}

static void any_mark_case_and_line_ending_reads_the_same(void **state)
{
	static unsigned char bytes[4 * sizeof(text)];

	(void)state;
	for (enum format format = 0; format < FORMATS; format++) {
		write_dump("ice-lake", format);
		for (uint32_t way = 0; way < 12; way++) {
			assert_true(load(bytes, encode(bytes, way), 0));
			assert_same_counters();
		}
	}
}

static void each_leaf_0_starts_a_cpu(void **state)
{
	(void)state;
	write_dump("lunar-lake-p", RAW);
	add_cpu("lunar-lake-e", RAW);
	assert_true(load(text, length, 1));
	assert_int_equal(report.cpus, 2);
	assert_int_equal(loaded.fixed_mask, 0x77);
	assert_false(load(text, length, 2));
	assert_int_equal(report.error, MODEL_DUMP_NO_SUCH_CPU);
}

static void a_cut_dump_is_refused_unless_all_that_matters_is_there(void **state)
{
	static const char *const profiles[] = { "core2", "lunar-lake-e", "zen4" };

	(void)state;
	for (size_t i = 0; i < 2 * COUNT_OF(profiles); i++) {
		write_dump(profiles[i / 2], i % 2 ? RAW : AIDA);
		for (size_t size = 0; size < length; size += text[size + 1] == '\n' ? 1 : 2)
			if (load(text, size, 0))
				assert_same_counters();
	}
}

static void each_kind_of_bad_file_has_its_own_error(void **state)
{
	(void)state;
	write_dump("core2", AIDA);

	char *leaf_a = strstr(text, "CPUID 0000000A");
	const uint32_t line = 2 + 10 + 3 + 1; /* the heading, leaves 0 to 9, three subleaves */
	assert_false(load(text, (size_t)(leaf_a - text), 0));
	assert_int_equal(report.error, MODEL_DUMP_MISSING_LEAF);
	assert_int_equal(report.leaf, 0xa);
	assert_false(load(text, (size_t)(leaf_a - text) + 30, 0));
	assert_int_equal(report.error, MODEL_DUMP_CUT_LINE);
	assert_int_equal(report.line, line);
	leaf_a[20] = 'x';
	assert_false(load(text, length, 0));
	assert_int_equal(report.error, MODEL_DUMP_BAD_LINE);
	assert_non_null(strstr(report.message, "line 16: "));
	assert_false(load("processor : 0\n", 14, 0));
	assert_int_equal(report.error, MODEL_DUMP_FOREIGN);
	assert_false(load("\r\n", 2, 0));
	assert_int_equal(report.error, MODEL_DUMP_EMPTY);
	assert_false(model_cpu_from_dump(&loaded, text, MODEL_MAX_DUMP_BYTES + 1, 0, &report));
	assert_int_equal(report.error, MODEL_DUMP_TOO_LARGE);
}

static void exercise(void)
{
	struct model_register reg;

	model_init(&model, &loaded);
	for (uint32_t cursor = 0; model_next_register(&model, &cursor, &reg);) {
		uint64_t value = (uint64_t)pick(UINT32_MAX) << 32 | pick(UINT32_MAX);
		struct model_branch branch = { value, ~value, pick(7), true, 3, 3, 1 };

		model_wrmsr(&model, reg.msr, value & reg.valid_bits);
		model_retire_event(&model, pick(MODEL_EVENTS), value, pick(4));
		model_take_branch(&model, &branch);
		model_rdpmc(&model, pick(4) << 30 | pick(40), &value);
	}
}

static void damaged_dumps_are_refused_or_give_a_working_model(void **state)
{
	uint32_t accepted = 0;

	(void)state;
	for (uint32_t round = 0; round < 1500; round++) {
		write_dump(model_profile_name(pick(18)), pick(FORMATS));
		for (uint32_t changes = 1 + pick(round % 2 ? 200 : 8); changes; changes--) {
			char *at = &text[pick(length)];

			/* Mostly digits for digits, to reach CPUs that never existed. */
			if (round % 2 == 0)
				*at = (char)pick(256);
			else if (isdigit((unsigned char)*at))
				*at = "0123456789abcdef"[pick(16)];
		}
		if (load(text, length, 0)) {
			accepted++;
			exercise();
		}
	}
	assert_in_range(accepted, 100, 1400);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_format_gives_the_profile_back),
		cmocka_unit_test(any_mark_case_and_line_ending_reads_the_same),
		cmocka_unit_test(each_leaf_0_starts_a_cpu),
		cmocka_unit_test(a_cut_dump_is_refused_unless_all_that_matters_is_there),
		cmocka_unit_test(each_kind_of_bad_file_has_its_own_error),
		cmocka_unit_test(damaged_dumps_are_refused_or_give_a_working_model),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
