/* The report of a set in this process. */
#include "count/ledger/sum.h"
#include "count/ledger/tally.h"
#include "os/file.h"
#include "results/write/write.h"

#include <stdlib.h>

/* Gives the region a row even if it has no tally, so that it shows as never having finished. */
static int add_row(struct ledger_sum *sum, const struct tare *region)
{
	struct tally *blank = calloc(1, sizeof(*blank) + TARE_MAX_EVENTS * sizeof(*blank->events));
	struct region_sum *result = NULL;

	if (blank) {
		tally_describe(blank, region);
		result = ledger_sum_region(sum, blank);
		free(blank);
	}
	if (!result)
		return fail_out_of_memory();
	if (region_loss(region))
		region_sum_spoil(result, region_loss(region));
	return 0;
}

static int add_ledger(struct ledger_sum *sum, const struct ledger *ledger, const char *only_name)
{
	int error = 0;

	for (const struct chunk *chunk = ledger->first; chunk && !error; chunk = chunk->next)
		error = ledger_sum_add_chunk(sum, chunk, LEDGER_CHUNK_BYTES, only_name);
	return error;
}

int set_gather_regions(struct set *set, const tare *only, struct ledger_sum *sum,
		       struct result *result)
{
	const char *only_name = only ? only->name : NULL;
	uint32_t slot = 0;

	set_lock();
	int error = add_ledger(sum, &set->own_ledger, only_name);
	if (!error)
		error = add_ledger(sum, &set->named_ledger, only_name);
	for (const struct tare *region; !error && (region = region_next(&slot));)
		if (only ? region == only
			 : region->set == set && (region != &set->root || region->loss))
			error = add_row(sum, region);
	if (!error && !sum->regions && set->loss == FLAW_OUT_OF_MEMORY)
		error = fail_out_of_memory();
	markers_unlock();
	if (error)
		ledger_sum_free(sum);
	return error ? error : ledger_sum_finish(sum, result);
}

static int write_report(struct text *text, tare *set, enum format format, bool is_live)
{
	struct result_writer writer = { .format = result_format_of(format), .text = text };
	struct ledger_sum sum = { .is_live = is_live };
	struct result result = EMPTY_RESULT;
	int error = set ? 0 : tare_default(&set);

	if (error)
		return error;
	result.backend = tare_backend(set);
	error = set_gather_regions(set->set, set == &set->set->root ? NULL : set, &sum, &result);
	if (!error)
		result_write(&writer, &result);
	result_free(&result);
	return text->has_failed ? fail_out_of_memory() : error;
}

int32_t tare_report(tare *set, const char *format, char *buffer, uint64_t size, uint64_t *needed)
{
	struct text text = { 0 };
	enum format found;
	int error = format_find(&found, format, RESULT_FORMATS, "the format");

	thread_notice_jumps(__builtin_frame_address(0));
	return text_hand_over(&text, error ? error : write_report(&text, set, found, true), buffer,
			      size, needed);
}

static int write_file(tare *set, enum format format, const char *path, bool is_live)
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
	enum format found;

	if (!path || !*path)
		return fail(TARE_EINVAL,
			    "tare_report_file was given no path; name the file to write");
	thread_notice_jumps(__builtin_frame_address(0));

	int error = format_find(&found, format, RESULT_FORMATS, "the format");
	return error ? error : write_file(set, found, path, true);
}

int set_write_final_report(tare *set, const char *path)
{
	return write_file(set, format_of_path(path, RESULT_FORMATS), path, false);
}
