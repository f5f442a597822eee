/* Reads what hyperfine's --export-json writes. Its times are in seconds. */
#include "saved.h"

#include "results/write/document.h"

#include <string.h>

#define NS_PER_SECOND 1e9

/* The code of a run that a signal ended is null. */
static bool has_failed(const json_t *codes)
{
	for (size_t i = 0; i < json_array_size(codes); i++)
		if (!json_is_number(json_array_get(codes, i)) ||
		    json_number_value(json_array_get(codes, i)) != 0)
			return true;
	return false;
}

static int read_metric(struct figure *figure, const json_t *result)
{
	int error = 0;

	figure->has_failed = has_failed(json_object_get(result, "exit_codes"));
	figure->cpu_ns =
		(saved_number(result, "user") + saved_number(result, "system")) * NS_PER_SECOND;
	if (!strcmp(figure->metric, "cpu-time")) {
		figure->value = figure->cpu_ns;
	} else if (!strcmp(figure->metric, "time")) {
		figure->value = saved_number(result, "median");
		error = saved_read_runs(figure, json_object_get(result, "times"));
		figure->value *= NS_PER_SECOND;
		figure->real_ns = figure->value;
		figure->may_have_waited = true;
	}
	return error;
}

int saved_read_hyperfine(struct saved *saved, const struct metrics *metrics)
{
	const json_t *results = json_object_get(saved->document, "results"), *result;
	int error = 0;

	for (size_t r = 0; !error && (result = json_array_get(results, r)); r++) {
		for (uint32_t i = 0; (!i || i < metrics->count) && !error; i++) {
			struct figure *figure = saved_add_metric(
				saved, document_member(result, "command"), metrics, i);

			error = figure ? read_metric(figure, result) : fail_out_of_memory();
		}
	}
	return error;
}
