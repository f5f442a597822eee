/* Costs by source line: the top lines of all, and the lines of one function. */
#include "code.h"

#include <sys/stat.h>

#define USUAL_LINES 25u
#define CONTEXT_LINES 2u
#define MAX_QUIET_LINES 12u /* in a row, before they are left out */
#define MAX_LINE_BYTES 400u

static struct map new_lines(const struct profile *profile)
{
	return (struct map){ .row_bytes = sizeof(struct line_cost) +
					  profile->event_count * sizeof(uint64_t) };
}

static struct line_cost *line_at(struct map *lines, const struct source_frame *frame,
				 uint32_t function)
{
	const char *file = frame->line ? frame->file : NULL;
	struct line_cost *line = map_get(lines, file ? map_hash(file, strlen(file)) : 0,
					 pair_key(file ? frame->line : 0, function));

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
	struct line_cost *line = line_at(lines, frames, site->function);
	counts_add(line->self, site->self, profile->event_count);
	if (count > 1 && line->file && site->function == site->home)
		line->inlined = frames[0].function;
	if (site->kind == BRANCH_CONDITIONAL) {
		count_add(&line->taken, site->taken);
		count_add(&line->executed, site->taken);
		count_add(&line->executed, site->not_taken);
	}
}

static void show_line(struct lines *lines, struct shown_line line, const struct source_file *source)
{
	if (line.number - 1 < source->lines.count) {
		line.text = strndup(source->lines.items[line.number - 1], MAX_LINE_BYTES - 1);
		memory_note(line.text);
	}
	if (!memory_note(ARRAY_ADD(lines->shown, line)))
		free(line.text);
}

void lines_free(struct lines *lines)
{
	foreach (line, lines->shown)
		free(line->text);
	foreach_row (struct line_cost, cost, lines->costs)
		free(cost->calls.items);
	free(lines->shown.items);
	map_clear(&lines->costs);
}

static void write_cost(const struct printer *printer, const struct line_cost *cost)
{
	struct json *json = printer->json;

	write_costs(printer, "self", cost->self);
	if (cost->inlined)
		json_put_string(json, "inlined", cost->inlined);
	if (cost->executed) {
		json_put_count(json, "executed", (int64_t)cost->executed);
		json_put_count(json, "taken", (int64_t)cost->taken);
	}
	if (!cost->calls.count)
		return;
	json_open_array(json, "calls");
	foreach (call, cost->calls) {
		json_open_row(json, NULL);
		json_put_string(json, "name", call->name);
		json_put_truth(json, "is_inlined", call->is_inlined);
		write_costs(printer, "total", call->total);
		json_close(json);
	}
	json_close(json);
}

void lines_write(const struct printer *printer, const struct lines *lines)
{
	struct json *json = printer->json;

	json_open_array(json, "lines");
	foreach (line, lines->shown) {
		json_open_row(json, NULL);
		write_source(json, line->file, line->number);
		json_put_string(json, "text", line->text);
		if (line->cost)
			write_cost(printer, line->cost);
		if (line->cost && printer->request->view == VIEW_LINES)
			json_put_string(json, "function",
					function_at(printer->profile, line->cost->function)->name);
		json_close(json);
	}
	json_close(json);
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

static void note_missing_lines(struct subject *subject, const struct map *lines)
{
	uint64_t cost = 0;

	foreach_row (const struct line_cost, line, *lines)
		count_add(&cost, line->file ? 0 : line->self[subject->profile.chosen_event]);
	if (subject_percent(subject, cost) >= LEAST_NOTED_PERCENT)
		profile_note(&subject->profile,
			     "Code with no line numbers (%.0f%% of the cost) is shown by function; "
			     "build it with -g, or give --symbols.",
			     subject_percent(subject, cost));
}

static struct lines top_lines(struct subject *subject, uint32_t most)
{
	const struct profile *profile = &subject->profile;
	struct lines lines = { .costs = new_lines(profile) };
	struct source_file source = { 0 };
	uint64_t open_file = 0;

	foreach_row (const struct site, site, profile->sites)
		if (subject_wants_module(subject, site->module))
			charge_line(&lines.costs, profile, site);
	note_missing_lines(subject, &lines.costs);

	number_list order =
		rows_greatest_first(&lines.costs, offsetof(struct line_cost, self) +
							  profile->chosen_event * sizeof(uint64_t));
	keep_first(&order, most);
	foreach (number, order) {
		const struct line_cost *line = map_at(&lines.costs, *number);

		if (line->file_hash != open_file) {
			source_file_free(&source);
			read_source(subject, &source, line->file,
				    function_at(profile, line->function)->module);
			open_file = line->file_hash;
		}
		show_line(&lines, (struct shown_line){ line->file, line->number, NULL, line },
			  &source);
	}
	source_file_free(&source);
	free(order.items);
	return lines;
}

static void print_top_lines(struct printer *printer, const struct lines *lines)
{
	print_heading(printer, "Lines, by %s:", chosen_name(printer->profile));
	titles_of_costs(printer);
	last_titles(printer, "", "line function");
	foreach (line, lines->shown) {
		const char *inlined = or_empty(line->cost->inlined);

		cells_of_costs(printer, line->cost->self);
		if (line->file)
			cell_printf(printer, CELL_LEFT, "%s:%u", basename(line->file),
				    line->number);
		else
			cell_blanks(printer, 1);
		cell_printf(printer, CELL_LOOSE, "%s%s%s", inlined,
			    inlined[0] ? ", inlined in " : "",
			    function_at(printer->profile, line->cost->function)->name);
	}
	print_table(printer);
}

int view_lines(struct printer *printer)
{
	struct lines lines = top_lines(printer->subject, printer_rows(printer, USUAL_LINES));

	if (printer->json)
		lines_write(printer, &lines);
	else
		print_top_lines(printer, &lines);
	lines_free(&lines);
	return 0;
}

/* Adds to what a line is said to call. */
static void add_call(const struct profile *profile, struct line_cost *line, const char *name,
		     bool is_inlined, const uint64_t *costs)
{
	struct line_call added = { name, is_inlined, { 0 } };

	foreach (call, line->calls) {
		if (call->is_inlined == is_inlined &&
		    !strcmp(or_empty(call->name), or_empty(name))) {
			counts_add(call->total, costs, profile->event_count);
			return;
		}
	}
	counts_add(added.total, costs, profile->event_count);
	memory_note(ARRAY_ADD(line->calls, added));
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
	foreach_row (const struct arc, arc, profile->site_arcs) {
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
	const struct line_cost *a = left, *b = right;

	if (a->file_hash == b->file_hash)
		return ORDER(a->number, b->number);
	if (!a->file || !b->file)
		return ORDER(!a->file, !b->file);

	int order = own_file ? ORDER(strcmp(a->file, own_file) != 0, strcmp(b->file, own_file) != 0)
			     : 0;
	return order ? order : strcmp(a->file, b->file);
}

static void add_quiet_lines(struct lines *lines, const char *file, const struct source_file *source,
			    uint64_t first, uint64_t end)
{
	for (uint64_t number = first; number < end && number <= source->lines.count; number++)
		show_line(lines, (struct shown_line){ file, (uint32_t)number, NULL, NULL }, source);
}

struct lines lines_of_function(struct subject *subject, uint32_t number)
{
	const struct profile *profile = &subject->profile;
	const struct function *function = function_at(profile, number);
	struct lines lines = { .costs = new_lines(profile) };
	struct source_file source = { 0 };
	uint64_t next = 1; /* the first line of the file that has not been passed */

	gather_function(&lines.costs, profile, number);

	number_list order = rows_sorted(&lines.costs, in_reading_order,
					function_source(profile, function).file);
	for (size_t i = 0; i < order.count; i++) {
		const struct line_cost *line = map_at(&lines.costs, order.items[i]);
		const struct line_cost *after =
			map_at(&lines.costs, i + 1 < order.count ? order.items[i + 1] : 0);
		bool is_last = after->file_hash != line->file_hash || !after->file;
		bool is_joined = !is_last && after->number - line->number <= MAX_QUIET_LINES;

		if (next == 1)
			read_source(subject, &source, line->file, function->module);
		add_quiet_lines(&lines, line->file, &source,
				next + CONTEXT_LINES < line->number ? line->number - CONTEXT_LINES
								    : next,
				line->number);
		show_line(&lines, (struct shown_line){ line->file, line->number, NULL, line },
			  &source);
		next = is_joined ? after->number : line->number + UINT64_C(1) + CONTEXT_LINES;
		add_quiet_lines(&lines, line->file, &source, line->number + UINT64_C(1), next);
		if (is_last) {
			source_file_free(&source);
			next = 1;
		}
	}
	free(order.items);
	return lines;
}
