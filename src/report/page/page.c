/* The report as one HTML page. It holds the views' JSON, which page.js shows. */
#include "report/formats.h"
#include "report/profile/calls.h"
#include "report/views/code.h"

#define ANNOTATED_PER_EVENT 60u
#define MAX_PAGE_INSTRUCTIONS 40000u
#define DISASSEMBLED_SHARE 1000u
#define PAGE_BRANCHES 200u
/* A stack below this part of every event would be too narrow to see, even zoomed in. */
#define SMALLEST_SHARE 50000u

extern const char page_html[], page_css[], page_js[];

/* The page names a function by its position in the map of these. */
struct listed {
	uint64_t function, unused;
	bool has_lines, has_instructions;
	struct lines lines;
	instruction_list instructions;
};

static int64_t position_of(struct map *listed, uint64_t function)
{
	return (int64_t)map_add(listed, function, 0) - 1;
}

static void open_row(const struct printer *printer, int64_t first, int64_t second,
		     const uint64_t *costs)
{
	json_open_list(printer->json, NULL);
	json_put_count(printer->json, NULL, first);
	json_put_count(printer->json, NULL, second);
	write_columns(printer, costs);
}

/* Whether it is more than one in so many, of any event. */
static bool has_share(const struct profile *profile, const uint64_t *costs, uint64_t one_in)
{
	for (uint32_t i = 0; i < profile->event_count; i++)
		if (costs[i] > profile->events[i].charged / one_in)
			return true;
	return false;
}

/* Rows of the parent's position plus 1, the function, and the totals. */
static void write_stacks(const struct printer *printer, struct map *listed)
{
	struct profile *profile = printer->profile;
	struct map stacks, kept = { 0 };

	calls_gather_stacks(profile, &stacks, true);
	json_open_array(printer->json, "stacks");
	for (uint32_t i = 1; i <= stacks.count; i++) {
		const struct stack *stack = map_at(&stacks, i);

		if (!has_share(profile, TOTALS(profile, stack), SMALLEST_SHARE))
			continue;
		map_add(&kept, i, 0);
		open_row(printer, map_find(&kept, stack->parent, 0),
			 position_of(listed, stack->function), TOTALS(profile, stack));
		json_close(printer->json);
	}
	json_close(printer->json);
	map_clear(&kept);
	map_clear(&stacks);
}

/* Rows of the caller, the callee, the totals, and the number of calls. */
static void write_arcs(const struct printer *printer, struct map *listed)
{
	const struct profile *profile = printer->profile;

	json_open_array(printer->json, "arcs");
	foreach_row (const struct arc, arc, profile->arcs) {
		int64_t caller = position_of(listed, arc->caller);

		open_row(printer, caller, position_of(listed, arc->callee), arc->total);
		json_put_count(printer->json, NULL,
			       known_calls(profile, function_at(profile, arc->callee), arc->calls));
		json_close(printer->json);
	}
	json_close(printer->json);
}

/* The dearest in each event, by their own cost and by their total. */
static void annotate_dearest(struct subject *subject, struct map *listed)
{
	const struct profile *profile = &subject->profile;
	size_t instruction_count = 0;

	for (uint32_t column = 0; column < 2 * profile->event_count; column++) {
		number_list order =
			rows_greatest_first(&profile->functions, offsetof(struct function, self) +
									 column * sizeof(uint64_t));

		for (size_t i = 0; i < order.count && i < ANNOTATED_PER_EVENT; i++) {
			uint32_t number = order.items[i];

			if (!function_at(profile, number)->self[column])
				break;

			struct listed *row = map_get(listed, number, 0);
			if (row->has_lines)
				continue;
			row->has_lines = true;
			row->lines = lines_of_function(subject, number);
			if (instruction_count > MAX_PAGE_INSTRUCTIONS ||
			    !has_share(profile, function_at(profile, number)->self,
				       DISASSEMBLED_SHARE))
				continue;
			row->has_instructions = true;
			row->instructions = instructions_of_function(profile, number);
			instruction_count += row->instructions.count;
		}
		free(order.items);
	}
}

static void write_profile(const struct printer *printer)
{
	struct map listed = { .row_bytes = sizeof(struct listed) };
	number_list order = functions_in_order(printer->subject);

	foreach (number, order)
		map_add(&listed, *number, 0);
	/* Those that follow are only in the graph. */
	json_put_count(printer->json, "function_count", (int64_t)order.count);
	annotate_dearest(printer->subject, &listed);
	write_arcs(printer, &listed);
	write_stacks(printer, &listed);
	json_open_array(printer->json, "functions");
	foreach_row (struct listed, row, listed) {
		json_open_object(printer->json, NULL);
		function_write(printer, function_at(printer->profile, row->function));
		if (row->has_lines)
			lines_write(printer, &row->lines);
		if (row->has_instructions)
			instructions_write(printer, &row->instructions);
		json_close(printer->json);
		lines_free(&row->lines);
		free(row->instructions.items);
	}
	json_close(printer->json);
	branches_write(printer, PAGE_BRANCHES);
	map_clear(&listed);
	free(order.items);
}

static int write_data(struct subject *subject, struct text *data)
{
	struct json json = { .text = data, .row_depth = 1 };
	struct printer printer = printer_new(subject, data, &json);
	bool is_timeline = subject->profile.mode == RECORDING_TIMELINE;
	int error = is_timeline ? 0 : subject_require_costs(subject);

	json_open_document(&json, REPORT_FORMAT_NAME);
	view_summary(&printer);
	if (!error && (is_timeline || subject->profile.has_marks))
		error = view_frames(&printer);
	if (error)
		return error;
	if (!is_timeline)
		write_profile(&printer);
	notes_write_json(&json, &subject->profile.notes);
	json_close(&json);
	return data->has_failed || memory_has_run_out() ? fail_out_of_memory() : 0;
}

/* Without spaces between values. Only "<" could end the script element, and it is in a string. */
static void put_data(FILE *stream, const char *data)
{
	for (bool is_in_string = false, is_escaped = false; *data; data++) {
		is_in_string ^= *data == '"' && !is_escaped;
		is_escaped = *data == '\\' && !is_escaped;
		if (*data == '<')
			fputs_unlocked("\\u003c", stream);
		else if (is_in_string || *data > ' ')
			fputc_unlocked(*data, stream);
	}
}

static const char *put_up_to(FILE *stream, const char *html, const char *mark)
{
	const char *at = strstr(html, mark);

	fwrite(html, 1, (size_t)(at - html), stream);
	return at + strlen(mark);
}

int page_put(struct subject *subject)
{
	FILE *stream = subject->sink->stream;
	struct text data = { 0 };
	int error = write_data(subject, &data);

	if (!error) {
		const char *rest = put_up_to(stream, page_html, "/* style */");

		fputs(page_css, stream);
		rest = put_up_to(stream, rest, "/* data */");
		put_data(stream, text_string(&data));
		rest = put_up_to(stream, rest, "/* script */");
		fputs(page_js, stream);
		fputs(rest, stream);
	}
	text_free(&data);
	return error;
}
