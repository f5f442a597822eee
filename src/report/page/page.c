/* The report as one HTML page. Its data is the document, which page.js shows. */
#include "report/views/views.h"

#include "report/profile/calls.h"

#define ANNOTATED_PER_EVENT 60u
#define MAX_PAGE_INSTRUCTIONS 40000u
#define DISASSEMBLED_SHARE 1000u
#define PAGE_BRANCHES 200u
/* A stack below this part of every event would be too narrow to see, even zoomed in. */
#define SMALLEST_SHARE 50000u

extern const char page_html[], page_css[], page_js[];

/* The functions of the page, in the order of its `functions`. */
struct listed {
	struct subject *subject;
	struct map numbers;
	json_t *functions;
};

static size_t index_of(struct listed *listed, uint64_t function)
{
	uint32_t row = map_add(&listed->numbers, function, 0);

	if (row > json_array_size(listed->functions))
		json_array_append_new(listed->functions,
				      describe_function(listed->subject, (uint32_t)function));
	return row - 1;
}

static json_t *row_of(const struct profile *profile, size_t first, size_t second,
		      const uint64_t *costs)
{
	json_t *row = json_pack("[I, I]", (json_int_t)first, (json_int_t)second);

	for (uint32_t i = 0; i < profile->event_count; i++)
		if (profile->events[i].quality != TARE_INVALID)
			json_array_append_new(row, json_integer((json_int_t)costs[i]));
	return row;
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
static json_t *describe_stacks(struct listed *listed)
{
	struct profile *profile = &listed->subject->profile;
	struct map stacks, kept = { 0 };
	json_t *array = json_array();

	calls_gather_stacks(profile, &stacks, true);
	for (uint32_t i = 1; i <= stacks.count; i++) {
		const struct stack *stack = map_at(&stacks, i);

		if (!has_share(profile, TOTALS(profile, stack), SMALLEST_SHARE))
			continue;
		map_add(&kept, i, 0);
		json_array_append_new(array, row_of(profile, map_find(&kept, stack->parent, 0),
						    index_of(listed, stack->function),
						    TOTALS(profile, stack)));
	}
	map_clear(&kept);
	map_clear(&stacks);
	return array;
}

/* Rows of the caller, the callee, the totals, and the number of calls. */
static json_t *describe_arcs(struct listed *listed)
{
	const struct profile *profile = &listed->subject->profile;
	json_t *array = json_array();

	for (uint32_t i = 1; i <= profile->arcs.count; i++) {
		const struct arc *arc = map_at(&profile->arcs, i);
		size_t caller = index_of(listed, arc->caller);
		json_t *row = row_of(profile, caller, index_of(listed, arc->callee), arc->total);
		bool is_counted =
			profile->has_call_counts && function_at(profile, arc->callee)->symbol;

		json_array_append_new(row, is_counted ? json_integer((json_int_t)arc->calls)
						      : json_null());
		json_array_append_new(array, row);
	}
	return array;
}

static int dearest_first(const void *a, const void *b, const void *context)
{
	uint32_t column = *(const uint32_t *)context;

	return ORDER(((const struct function *)b)->self[column],
		     ((const struct function *)a)->self[column]);
}

/* The dearest in each event, by their own cost and by their total. */
static void annotate_dearest(struct listed *listed)
{
	const struct profile *profile = &listed->subject->profile;
	size_t instruction_count = 0;

	for (uint32_t column = 0; column < 2 * profile->event_count; column++) {
		number_list order = rows_sorted(&profile->functions, dearest_first, &column);

		for (size_t i = 0; i < order.count && i < ANNOTATED_PER_EVENT; i++) {
			uint32_t number = order.items[i];

			if (!function_at(profile, number)->self[column])
				break;

			json_t *function =
				json_array_get(listed->functions, index_of(listed, number));
			if (json_object_get(function, "lines"))
				continue;
			json_object_set_new(function, "lines",
					    describe_source(listed->subject, number));
			if (instruction_count > MAX_PAGE_INSTRUCTIONS ||
			    !has_share(profile, function_at(profile, number)->self,
				       DISASSEMBLED_SHARE))
				continue;

			json_t *instructions = describe_instructions(listed->subject, number);
			instruction_count += json_array_size(instructions);
			json_object_set_new(function, "instructions", instructions);
		}
		free(order.items);
	}
}

static void add_profile(struct subject *subject)
{
	struct listed listed = { subject, { 0 }, json_array() };
	number_list order = subject_functions_in_order(subject);

	foreach (number, order)
		index_of(&listed, *number);
	/* Those that follow are only in the graph. */
	set_count(subject->document, "function_count", order.count);
	annotate_dearest(&listed);
	json_object_set_new(subject->document, "arcs", describe_arcs(&listed));
	json_object_set_new(subject->document, "stacks", describe_stacks(&listed));
	json_object_set_new(subject->document, "functions", listed.functions);
	json_object_set_new(subject->document, "branches",
			    describe_branches(subject, PAGE_BRANCHES));
	map_clear(&listed.numbers);
	free(order.items);
}

/* Only "<" could end the script element, and in JSON it is always inside a string. */
static int put_data(const char *bytes, size_t count, void *stream)
{
	for (size_t i = 0; i < count; i++)
		if (bytes[i] == '<')
			fputs_unlocked("\\u003c", stream);
		else
			fputc_unlocked(bytes[i], stream);
	return 0;
}

static const char *put_up_to(FILE *stream, const char *html, const char *mark)
{
	const char *at = strstr(html, mark);

	fwrite(html, 1, (size_t)(at - html), stream);
	return at + strlen(mark);
}

int page_put(struct sink *sink, struct subject *subject)
{
	bool is_timeline = subject->profile.mode == RECORDING_TIMELINE;
	int error = is_timeline ? 0 : subject_require_costs(subject);

	if (!error && (is_timeline || subject->profile.has_marks))
		error = view_frames(subject);
	if (error)
		return error;
	if (!is_timeline)
		add_profile(subject);
	subject_add_notes(subject);
	if (!is_document_sound())
		return fail_out_of_memory();

	const char *rest = put_up_to(sink->stream, page_html, "/* style */");
	fputs(page_css, sink->stream);
	rest = put_up_to(sink->stream, rest, "/* data */");
	memory_note(!json_dump_callback(subject->document, put_data, sink->stream, JSON_COMPACT));
	rest = put_up_to(sink->stream, rest, "/* script */");
	fputs(page_js, sink->stream);
	fputs(rest, sink->stream);
	return 0;
}
