/* Reads what hyperfine's --export-json writes. Its times are in seconds. */
#include "base/units.h"
#include "formats.h"

/* The code of a run that a signal ended is null. */
static bool has_failed(const json_t *codes)
{
	for (size_t i = 0; i < json_array_size(codes); i++)
		if (!json_is_number(json_array_get(codes, i)) ||
		    json_number_value(json_array_get(codes, i)) != 0)
			return true;
	return false;
}

static void read_times(struct figures *figures, struct figure *figure, const json_t *result)
{
	const json_t *times = json_object_get(result, "times");
	double *values = result_allocate(&figures->result, json_array_size(times), sizeof(double));
	uint32_t count = 0;

	for (size_t i = 0; values && i < json_array_size(times); i++)
		if (json_is_number(json_array_get(times, i)))
			values[count++] = json_number_value(json_array_get(times, i));
	figure->value = number_in(result, "median");
	figure_take_median(figure, values, count);
	figure->real_ns = figure->value *= NS_PER_SECOND;
	figure->may_have_waited = true;
}

void read_hyperfine(struct figures *figures, const json_t *document)
{
	const json_t *results = json_object_get(document, "results"), *result;
	struct figure *figure;

	for (size_t r = 0; (result = json_array_get(results, r)); r++) {
		const char *command = string_in(result, "command");

		for (uint32_t i = 0; (figure = figures_add_metric(figures, command, i)); i++) {
			figure->has_failed = has_failed(json_object_get(result, "exit_codes"));
			figure->cpu_ns = (number_in(result, "user") + number_in(result, "system")) *
					 NS_PER_SECOND;
			if (!strcmp(figure->metric, "cpu-time"))
				figure->value = figure->cpu_ns;
			else if (!strcmp(figure->metric, "time"))
				read_times(figures, figure, result);
		}
	}
}
