/* Costs by source line: the top lines of all, and the lines of one function. */
#include "views.h"

#include "report/profile/instruction.h"
#include "report/profile/source_file.h"

#include <sys/stat.h>

#define USUAL_LINES 25u
#define CONTEXT_LINES 2u
#define MAX_QUIET_LINES 12u /* in a row, before they are left out */
#define MAX_LINE_BYTES 400u

struct line {
	uint64_t file_hash;
	uint32_t number, function;
	const char *file;	  /* NULL if it is unknown */
	const char *inlined;	  /* the function that the line is in, if that was inlined */
	uint64_t executed, taken; /* of its conditional branches */
	json_t *calls;
	uint64_t self[];
};

static struct map new_lines(const struct profile *profile)
{
	return (struct map){ .row_bytes = sizeof(struct line) +
					  profile->event_count * sizeof(uint64_t) };
}

static struct line *line_at(struct map *lines, const struct source_frame *frame, uint32_t function)
{
	const char *file = frame->line ? frame->file : NULL;
	struct line *line = map_get(lines, file ? map_hash(file, strlen(file)) : 0,
				    (uint64_t)function << 32 | (file ? frame->line : 0));

	line->file = file;
	return line;
}

static void charge_line(struct map *lines, const struct profile *profile, const struct site *site)
{
	struct source_frame frames[SYMBOLS_MAX_FRAMES];

	if (counts_are_zero(site->self, profile->event_count) && !site->not_taken)
		return;
	frames[0] = (struct source_frame){ 0 };

	size_t count = symbols_frames_at(symbols_of(profile, site), site->address, frames);
	struct line *line = line_at(lines, frames, site->function);
	counts_add(line->self, site->self, profile->event_count);
	if (count > 1 && line->file && site->function == site->home)
		line->inlined = frames[0].function;
	if (site->kind == BRANCH_CONDITIONAL) {
		count_add(&line->taken, site->taken);
		count_add(&line->executed, site->taken);
		count_add(&line->executed, site->not_taken);
	}
}

static json_t *describe_line(const struct profile *profile, const struct line *line,
			     const char *file, uint32_t number, const struct source_file *source)
{
	json_t *object = json_object();
	char text[MAX_LINE_BYTES];

	set_string(object, "file", file);
	json_object_set_new(object, "line", file ? json_integer(number) : json_null());
	if (number - 1 < source->lines.count)
		snprintf(text, sizeof(text), "%s", source->lines.items[number - 1]);
	set_string(object, "text", number - 1 < source->lines.count ? text : NULL);
	if (!line)
		return object;
	set_costs(object, profile, "self", line->self);
	if (line->inlined)
		set_string(object, "inlined", line->inlined);
	if (line->executed) {
		set_count(object, "executed", line->executed);
		set_count(object, "taken", line->taken);
	}
	json_object_set(object, "calls", line->calls);
	return object;
}

static void read_source(struct subject *subject, struct source_file *source, const char *path,
			uint32_t module)
{
	const char *binary = symbols_layout(module_at(&subject->profile, module)->symbols).path;
	struct stat status;

	*source = (struct source_file){ 0 };
	if (path && source_file_find(source, path, subject->request->source_folders.items) &&
	    binary && !stat(binary, &status) && source->changed > status.st_mtime + 1)
		profile_note(&subject->profile, "%s is newer than %s, so its lines may have moved.",
			     basename(path), basename(binary));
}

static int dearest_first(const void *a, const void *b, const void *context)
{
	uint32_t event = ((const struct profile *)context)->chosen_event;

	return ORDER(((const struct line *)b)->self[event], ((const struct line *)a)->self[event]);
}

static void note_missing_lines(struct subject *subject, const struct map *lines)
{
	uint64_t cost = 0;

	for (uint32_t i = 1; i <= lines->count; i++) {
		const struct line *line = map_at(lines, i);

		count_add(&cost, line->file ? 0 : line->self[subject->profile.chosen_event]);
	}
	if (subject_percent(subject, cost) >= LEAST_NOTED_PERCENT)
		profile_note(&subject->profile,
			     "Code with no line numbers (%.0f%% of the cost) is shown by function; "
			     "build it with -g, or give --symbols.",
			     subject_percent(subject, cost));
}

int view_lines(struct subject *subject)
{
	const struct profile *profile = &subject->profile;
	struct map lines = new_lines(profile);
	struct source_file source = { 0 };
	uint64_t open_file = 0;
	int error = subject_require_costs(subject);

	if (error)
		return error;
	for (uint32_t i = 1; i <= profile->sites.count; i++)
		if (subject_wants_module(subject, site_at(profile, i)->module))
			charge_line(&lines, profile, site_at(profile, i));
	note_missing_lines(subject, &lines);

	number_list order = rows_sorted(&lines, dearest_first, profile);
	json_t *array = json_array();
	for (size_t i = 0; i < order.count && i < report_rows(subject->request, USUAL_LINES); i++) {
		const struct line *line = map_at(&lines, order.items[i]);
		const struct function *function = function_at(profile, line->function);

		if (line->file_hash != open_file) {
			source_file_free(&source);
			read_source(subject, &source, line->file, function->module);
			open_file = line->file_hash;
		}

		json_t *object = describe_line(profile, line, line->file, line->number, &source);
		set_string(object, "function", function->name);
		json_array_append_new(array, object);
	}
	json_object_set_new(subject->document, "lines", array);
	source_file_free(&source);
	free(order.items);
	map_clear(&lines);
	return 0;
}

/* Adds to what a line is said to call. */
static void add_call(const struct profile *profile, struct line *line, const char *name,
		     bool is_inlined, const uint64_t *costs)
{
	json_t *wanted = document_string(name), *call = NULL, *each;
	uint64_t sums[TARE_MAX_EVENTS] = { 0 };
	size_t i, column = 0;

	line->calls = line->calls ? line->calls : json_array();
	json_array_foreach (line->calls, i, each)
		if (json_equal(json_object_get(each, "name"), wanted) &&
		    json_is_true(json_object_get(each, "is_inlined")) == is_inlined)
			call = each;
	if (!call &&
	    json_array_append_new(line->calls, call = json_pack("{s:O, s:b}", "name", wanted,
								"is_inlined", is_inlined)))
		call = NULL;
	for (i = 0; i < profile->event_count; i++)
		if (profile->events[i].quality != TARE_INVALID)
			sums[i] = (uint64_t)json_integer_value(
				json_array_get(json_object_get(call, "total_values"), column++));
	counts_add(sums, costs, profile->event_count);
	set_costs(call, profile, "total", sums);
	json_decref(wanted);
}

static void gather_function(struct map *lines, const struct profile *profile, uint32_t number)
{
	const struct function *function = function_at(profile, number);
	struct source_frame frames[SYMBOLS_MAX_FRAMES];

	for (uint32_t i = 0; i < function->site_count; i++) {
		const struct site *site = function_site(profile, function, i);
		size_t count = symbols_frames_at(symbols_of(profile, site), site->address, frames);

		charge_line(lines, profile, site);
		if (count > 1 && !function->is_inlined &&
		    !counts_are_zero(site->self, profile->event_count))
			add_call(profile, line_at(lines, &frames[count - 1], number),
				 frames[count - 2].function, true, site->self);
	}
	for (uint32_t i = 1; i <= profile->site_arcs.count; i++) {
		const struct arc *arc = map_at(&profile->site_arcs, i);

		if (arc->caller != number || !arc->call_site ||
		    counts_are_zero(arc->total, profile->event_count))
			continue;
		frames[0] = site_source(profile, site_at(profile, arc->call_site));
		add_call(profile, line_at(lines, frames, number),
			 function_at(profile, arc->callee)->name, false, arc->total);
	}
}

/* The function's own file comes first, and code with no line last. */
static int in_reading_order(const void *left, const void *right, const void *own_file)
{
	const struct line *a = left, *b = right;

	if (a->file_hash == b->file_hash)
		return ORDER(a->number, b->number);
	if (!a->file || !b->file)
		return ORDER(!a->file, !b->file);

	int order = own_file ? ORDER(strcmp(a->file, own_file) != 0, strcmp(b->file, own_file) != 0)
			     : 0;
	return order ? order : strcmp(a->file, b->file);
}

static void add_quiet_lines(json_t *array, const char *file, const struct source_file *source,
			    uint64_t first, uint64_t end)
{
	for (uint64_t number = first; number < end && number <= source->lines.count; number++)
		json_array_append_new(array,
				      describe_line(NULL, NULL, file, (uint32_t)number, source));
}

json_t *describe_source(struct subject *subject, uint32_t number)
{
	const struct profile *profile = &subject->profile;
	const struct function *function = function_at(profile, number);
	struct map lines = new_lines(profile);
	struct source_file source = { 0 };
	json_t *array = json_array();
	uint64_t next = 1; /* the first line of the file that has not been passed */

	gather_function(&lines, profile, number);

	number_list order =
		rows_sorted(&lines, in_reading_order, function_source(profile, function).file);
	for (size_t i = 0; i < order.count; i++) {
		const struct line *line = map_at(&lines, order.items[i]);
		const struct line *after =
			map_at(&lines, i + 1 < order.count ? order.items[i + 1] : 0);
		bool is_last = after->file_hash != line->file_hash || !after->file;
		bool is_joined = !is_last && after->number - line->number <= MAX_QUIET_LINES;

		if (next == 1)
			read_source(subject, &source, line->file, function->module);
		add_quiet_lines(array, line->file, &source,
				next + CONTEXT_LINES < line->number ? line->number - CONTEXT_LINES
								    : next,
				line->number);
		json_array_append_new(
			array, describe_line(profile, line, line->file, line->number, &source));
		json_decref(line->calls);
		next = is_joined ? after->number : line->number + UINT64_C(1) + CONTEXT_LINES;
		add_quiet_lines(array, line->file, &source, line->number + UINT64_C(1), next);
		if (is_last) {
			source_file_free(&source);
			next = 1;
		}
	}
	free(order.items);
	map_clear(&lines);
	return array;
}

static bool has_source_text(const json_t *lines)
{
	json_t *line;
	size_t i;

	json_array_foreach (lines, i, line)
		if (json_is_string(json_object_get(line, "text")))
			return true;
	return false;
}

static void annotate(struct subject *subject, json_t *object, uint32_t number)
{
	json_t *lines = describe_source(subject, number);
	const char *file = document_member(json_array_get(lines, 0), "file");
	const char *name = function_at(&subject->profile, number)->name;
	bool wants_source = subject->request->view == VIEW_SOURCE;

	if (wants_source && !file[0])
		profile_note(&subject->profile,
			     "%s has no line numbers; build it with -g, or give --symbols.", name);
	else if (wants_source && !has_source_text(lines))
		profile_note(&subject->profile,
			     "%s cannot be read; give --source with the folder that has it.", file);
	if (!wants_source || !has_source_text(lines))
		json_object_set_new(object, "instructions", describe_instructions(subject, number));
	json_object_set_new(object, "lines", lines);
}

int view_annotations(struct subject *subject)
{
	json_t *functions = json_array();
	number_list found;
	int error = subject_functions_named(subject, &found);

	foreach (number, found) {
		json_t *function = describe_function(subject, *number);

		annotate(subject, function, *number);
		json_array_append_new(functions, function);
	}
	json_object_set_new(subject->document, "functions", functions);
	free(found.items);
	return error;
}
