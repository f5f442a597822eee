/*
 * Writes a result, with one writer for each format. One that has a command is written as
 * `tare stat` shows it, and one that has none as the library's report of its regions.
 */
#pragma once

#include "base/format.h"
#include "results/results.h"

struct result_writer;

struct result_format {
	void (*write)(const struct result_writer *writer, const struct result *result);
	/*
	 * Writes an interval as soon as it has ended, ahead of the rest. If this is NULL, add the
	 * interval to the result's parts instead.
	 */
	void (*write_interval)(const struct result_writer *writer, const struct part *interval,
			       bool is_first);
};

extern const struct result_format result_as_text;
extern const struct result_format result_as_json;
extern const struct result_format result_as_csv;
extern const struct result_format result_as_perf_csv;

#define RESULT_FORMATS (FORMAT_JSON | FORMAT_CSV)

static inline const struct result_format *result_format_of(enum format format)
{
	if (format == FORMAT_JSON)
		return &result_as_json;
	return format == FORMAT_CSV ? &result_as_csv : &result_as_text;
}

/* Out of memory, here or in the making of the result, shows in the text's `has_failed`. */
struct result_writer {
	const struct result_format *format;
	struct text *text;
	bool has_colour;
	const char *separator; /* of perf's columns */
};

static inline void result_write(const struct result_writer *writer, const struct result *result)
{
	writer->text->has_failed |= result->has_failed || result->notes.has_failed;
	writer->format->write(writer, result);
}

/*
 * The members that `tare report` gives of one file (from "file" to "regions"), or of a sum of
 * files (with "ranks").
 */
void result_write_json_summary(struct json *json, const struct result *result);
