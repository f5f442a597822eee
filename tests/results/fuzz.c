/* Damages saved results at random, and reads and judges them under the sanitizers. */
#include "../support/seeded.h"
#include "results/judge/judge.h"
#include "results/read/read.h"

#include <stdlib.h>
#include <string.h>

#define ROUNDS 200
#define MAX_SAMPLE_BYTES 65536

static const char *const samples[] = { "bench-1.json", "google.json", "stat-1.json" };
static const char *const pieces[] = { "null", "NaN", "-inf", "0",    "-1",    "1e308",
				      "[]",   "{}",  "\"\"", "true", "1e-320" };

/* Mostly it swaps a value for an odd one, since that gets past the parser. */
static void damage(struct text *damaged, const char *whole)
{
	text_add(damaged, "");
	for (const char *at = whole; *at;) {
		int length = (int)strcspn(at, ":");

		text_printf(damaged, "%.*s", length + (at[length] != 0), at);
		at += length + (at[length] != 0);
		if (*at == ' ' && !strchr("[{\"", at[1]) && !pick(8)) {
			text_add(damaged, pieces[pick(ARRAY_COUNT(pieces))]);
			at += strcspn(at, ",}");
		}
	}
	if (!pick(4))
		damaged->data[pick(damaged->length)] = (char)pick(256);
	if (!pick(10))
		damaged->length = pick(damaged->length);
}

static bool load(struct figures *figures, const char *whole, const struct metrics *metrics)
{
	struct text damaged = { 0 };

	damage(&damaged, whole);

	FILE *file = fmemopen(damaged.data, damaged.length, "r");
	bool is_loaded = file && !figures_read(figures, file, "file", metrics);
	if (file)
		fclose(file);
	text_free(&damaged);
	return is_loaded;
}

/* Gives how many comparisons had values. */
static uint32_t compare_damaged(const char *whole)
{
	static const enum format formats[] = { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV,
					       FORMAT_MARKDOWN };
	struct findings findings = { "old",
				     "new",
				     { { "cycles", "instructions", "cpu-time" }, pick(4), NULL },
				     .threshold = NO_NUMBER };
	struct figures old = { 0 }, new = { 0 };
	struct text report = { 0 };

	if (load(&old, whole, &findings.metrics) && load(&new, whole, &findings.metrics)) {
		judge_figures(&findings, &old, &new);
		findings_write(&report, &findings, formats[pick(ARRAY_COUNT(formats))]);
		if (report.has_failed)
			abort();
	}
	text_free(&report);
	figures_free(&old);
	figures_free(&new);
	findings_free(&findings);
	return findings.judged;
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < ARRAY_COUNT(samples); i++) {
		char path[4096], whole[MAX_SAMPLE_BYTES] = "";
		uint32_t judged = 0;

		snprintf(path, sizeof(path), "%s/%s", argv[1], samples[i]);

		FILE *file = fopen(path, "rb");
		if (!file || !fread(whole, 1, sizeof(whole) - 1, file) || fclose(file))
			return 1;
		for (int round = 0; round < ROUNDS; round++)
			judged += compare_damaged(whole);
		printf("%s: %u comparisons\n", samples[i], judged);
		if (judged < ROUNDS / 10)
			return 1;
	}
	return argc != 2;
}
