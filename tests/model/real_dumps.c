/* Real processors' dumps against the expected.tsv beside them, in the folder TARE_CPUID_DUMPS. */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>

static FILE *open_file(const char *name)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%s", getenv("TARE_CPUID_DUMPS"), name);

	FILE *file = fopen(path, "rb");
	assert_non_null(file);
	return file;
}

static void check_row(char *row)
{
	static char text[1 << 20];
	const char *name = strtok(row, "\t");
	FILE *file = open_file(name);
	size_t length = fread(text, 1, sizeof(text), file);
	struct model_dump_report report;
	struct model_cpu cpu;

	fclose(file);
	if (!model_cpu_from_dump(&cpu, text, length, 0, &report))
		fail_msg("%s: %s", name, report.message);
	assert_string_equal(cpu.vendor_id, strtok(NULL, "\t"));

	const long columns[] = { cpu.family,
				 cpu.model,
				 cpu.version,
				 __builtin_popcount(cpu.general_mask),
				 cpu.general_width_bits,
				 __builtin_popcount(cpu.fixed_mask),
				 cpu.fixed_width_bits,
				 cpu.has_ds,
				 cpu.has_dtes64,
				 cpu.hybrid };
	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		const char *expected = strtok(NULL, "\t");

		if (*expected != '-' && strtol(expected, NULL, 10) != columns[i])
			fail_msg("%s, column %zu: %ld, not %s", name, i + 3, columns[i], expected);
	}
	assert_true(model_cpu_from_dump(&cpu, text, length, report.cpus - 1, &report));
}

static void every_dump_decodes_as_expected(void **state)
{
	FILE *table = open_file("expected.tsv");
	char row[512];
	int rows = 0;

	(void)state;
	while (fgets(row, sizeof(row), table))
		if (rows++)
			check_row(row);
	fclose(table);
	assert_true(rows > 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_dump_decodes_as_expected) };

	if (!getenv("TARE_CPUID_DUMPS")) {
		puts("skipped: TARE_CPUID_DUMPS does not name a folder of CPUID dumps");
		return 77;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
