/* Tells the formats apart. */
#include "formats.h"

#define NEWEST_VERSION 1
#define COMPARABLE "the JSON of 'tare bench', 'tare stat', Google Benchmark or hyperfine"

static bool is_from_stat(const json_t *document)
{
	const char *format = string_in(document, "format");

	return !strcmp(format, STAT_FORMAT_NAME) || !strcmp(format, REGIONS_FORMAT_NAME);
}

static int take_result(struct result *result, const json_t *document)
{
	if (!is_from_stat(document))
		return fail(TARE_EINVAL,
			    "'%s' is JSON, but not from 'tare stat'; give such a result, or a "
			    "recording",
			    result->file);
	if (number_in(document, "version") > NEWEST_VERSION)
		return fail(TARE_EINVAL, "'%s' is from a later version of tare; read it with that",
			    result->file);
	return read_stat(result, document, true);
}

int result_read(struct result *result, FILE *file, const char *label)
{
	json_t *document = NULL;
	int error = json_file_read(&document, file, label,
				   "write it with 'tare stat --format json -o FILE'", 0);

	*result = EMPTY_RESULT;
	result->file = label;
	if (!error)
		error = take_result(result, document);
	json_decref(document);
	return error;
}

static int find_tool(enum tool *tool, const json_t *document, const char *label)
{
	const char *format = string_in(document, "format");
	double version = number_in(document, "version");

	if (!*format && json_is_array(json_object_get(document, "benchmarks")))
		*tool = TOOL_GOOGLE;
	else if (!*format &&
		 *string_in(json_array_get(json_object_get(document, "results"), 0), "command"))
		*tool = TOOL_HYPERFINE;
	else if (!is_from_stat(document) && strcmp(format, BENCH_FORMAT_NAME) != 0)
		return fail(TARE_EINVAL,
			    "'%s' is not a result that can be compared (its format is '%s'); "
			    "give " COMPARABLE,
			    label, *format ? format : "unknown");
	else if (!(version >= 1))
		return fail(TARE_EINVAL, "'%s' has no valid version; save it again", label);
	else if (version > NEWEST_VERSION)
		return fail(TARE_ENOTSUP,
			    "'%s' is from a newer tare: it has version %g, and this one reads up "
			    "to %d; upgrade tare",
			    label, version, NEWEST_VERSION);
	else
		*tool = is_from_stat(document) ? TOOL_STAT : TOOL_BENCH;
	return 0;
}

static int take_figures(struct figures *figures, const json_t *document)
{
	int error = find_tool(&figures->tool, document, figures->result.file);

	if (error)
		return error;
	if (figures->tool == TOOL_HYPERFINE)
		read_hyperfine(figures, document);
	else if (figures->tool != TOOL_STAT)
		error = read_benchmarks(figures, document);
	else if (!(error = read_stat(&figures->result, document, false)))
		figures_add_counts(figures);
	return error ? error : figures_finish(figures);
}

int figures_read(struct figures *figures, FILE *file, const char *label,
		 const struct metrics *metrics)
{
	json_t *document = NULL;
	/* Another tool's integer may be too large for 64 bits. */
	int error =
		json_file_read(&document, file, label, "give " COMPARABLE ", or LIBRARY:FUNCTION",
			       JSON_DECODE_INT_AS_REAL);

	figures_start(figures, label, metrics);
	if (!error)
		error = take_figures(figures, document);
	json_decref(document);
	return error;
}
