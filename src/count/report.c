/* The report of a set in this process. */
#include "results/results.h"

#include "base/words.h"
#include "count/ledger/tally.h"
#include "os/os.h"

#include <stdlib.h>

/* Gives the region a row even if it has no tally, so that it shows as never having finished. */
static int add_row(struct report *report, const struct tare *region)
{
	struct tally *blank = calloc(1, sizeof(*blank) + TARE_MAX_EVENTS * sizeof(*blank->events));
	struct region_result *result = NULL;

	if (blank) {
		tally_describe(blank, region);
		result = report_region_for(report, blank);
		free(blank);
	}
	if (!result)
		return fail_out_of_memory();
	if (region_loss(region))
		region_result_spoil(result, region_loss(region));
	return 0;
}

static int add_ledger(struct report *report, const struct ledger *ledger, const char *only_name)
{
	int error = 0;

	for (const struct chunk *chunk = ledger->first; chunk && !error; chunk = chunk->next)
		error = report_add_chunk(report, chunk, LEDGER_CHUNK_BYTES, only_name);
	return error;
}

int report_add_regions(struct report *report, struct set *set, const tare *only)
{
	const char *only_name = only ? only->name : NULL;
	uint32_t slot = 0;

	set_lock();
	int error = add_ledger(report, &set->own_ledger, only_name);
	if (!error)
		error = add_ledger(report, &set->named_ledger, only_name);
	for (const struct tare *region; !error && (region = region_next(&slot));)
		if (only ? region == only
			 : region->set == set && (region != &set->root || region->loss))
			error = add_row(report, region);
	if (!error && !report->regions && set->loss == FLAW_OUT_OF_MEMORY)
		error = fail_out_of_memory();
	os_unlock();
	report_finish(report);
	return error;
}

static void write_json(struct text *text, const struct report *report, tare *set)
{
	text_printf(
		text,
		"{\n  \"format\": \"tare-regions\",\n  \"version\": 1,\n  \"backend\": \"%s\",\n",
		tare_backend(set));
	report_write_json_regions(text, report);
	text_add(text, "\n}\n");
}

static int write_report(struct text *text, tare *set, const char *format, bool is_live)
{
	struct report report = { .is_live = is_live };
	int error = set ? 0 : tare_default(&set);

	if (!error)
		error = report_add_regions(&report, set->set, set == &set->set->root ? NULL : set);
	if (error)
		goto free;
	if (!format || words_equal(format, "text"))
		report_write_text(text, &report);
	else if (words_equal(format, "json"))
		write_json(text, &report, set);
	else if (words_equal(format, "csv"))
		report_write_csv(text, &report);
	else
		error = fail(TARE_EINVAL, "unknown format '%s'; give text, json or csv", format);
	if (text->has_failed)
		error = fail_out_of_memory();
free:
	report_free(&report);
	return error;
}

int32_t tare_report(tare *set, const char *format, char *buffer, uint64_t size, uint64_t *needed)
{
	struct text text = { 0 };

	thread_notice_jumps(__builtin_frame_address(0));
	return text_hand_over(&text, write_report(&text, set, format, true), buffer, size, needed);
}

static int write_file(tare *set, const char *format, const char *path, bool is_live)
{
	struct text text = { 0 };
	int error = write_report(&text, set, format, is_live);

	if (!error)
		error = os_replace_file(path, text.data, text.length);
	text_free(&text);
	return error;
}

int32_t tare_report_file(tare *set, const char *format, const char *path)
{
	if (!path || !*path)
		return fail(TARE_EINVAL,
			    "tare_report_file was given no path; name the file to write");
	thread_notice_jumps(__builtin_frame_address(0));
	return write_file(set, format, path, true);
}

int report_write_final(tare *set, const char *format, const char *path)
{
	return write_file(set, format, path, false);
}
