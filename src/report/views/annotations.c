/* A function's source or its instructions, beside their costs. */
#include "code.h"

#include <inttypes.h>

#define TAB_WIDTH 4

static void cell_source(struct printer *printer, const char *source)
{
	struct text plain = { 0 };

	for (int length; *source; source += length + (source[length] == '\t')) {
		length = (int)strcspn(source, "\t");
		text_printf(&plain, "%.*s", length, source);
		if (source[length])
			text_printf(&plain, "%*s", (int)(TAB_WIDTH - plain.length % TAB_WIDTH), "");
	}
	cell_printf(printer, CELL_LOOSE, "%s", text_string(&plain));
	free_checked(&plain);
}

/* Of a row with nothing under the costs, the taken share and the line or address. */
static void start_remark(struct printer *printer)
{
	cells_of_costs(printer, NULL);
	cell_blanks(printer, 2);
	printer->table.colour = COLOUR_DIM;
}

static void add_remark(struct printer *printer, const char *remark)
{
	start_remark(printer);
	cell_printf(printer, CELL_LOOSE, "%s", remark);
}

static void add_titles(struct printer *printer, bool has_branches, const char *last)
{
	titles_of_costs(printer);
	cell_printf(printer, CELL_RIGHT, "%s", has_branches ? "taken" : "");
	last_titles(printer, last, "");
}

static void add_calls(struct printer *printer, const struct line_cost *cost)
{
	char number[NUMBER_BYTES];

	foreach (call, cost->calls) {
		int64_t total = chosen_cost(printer->profile, call->total);

		if (total <= 0)
			continue;
		start_remark(printer);
		cell_printf(printer, CELL_LOOSE, "  => %s%s: %s %s", or_empty(call->name),
			    call->is_inlined ? " (inlined)" : "", text_number(number, total),
			    chosen_name(printer->profile));
	}
}

static void add_line(struct printer *printer, const struct shown_line *line)
{
	const struct line_cost *cost = line->cost;

	cells_of_costs(printer, cost ? cost->self : NULL);
	if (cost && cost->executed)
		cell_taken(printer, true, (int64_t)cost->executed, cost->taken);
	else
		cell_blanks(printer, 1);
	if (line->file)
		cell_printf(printer, CELL_RIGHT, "%u", line->number);
	cell_source(printer, or_empty(line->text));
	if (cost)
		add_calls(printer, cost);
}

/* `file` is the one that the heading names. */
static void print_source(struct printer *printer, const struct lines *lines, const char *file)
{
	bool has_branches = false;

	foreach (line, lines->shown)
		has_branches |= line->cost && line->cost->executed;
	add_titles(printer, has_branches, "line");
	foreach (line, lines->shown) {
		if (strcmp(or_empty(line->file), or_empty(file)) != 0)
			add_remark(printer, line->file ? line->file : "(no line)");
		else if (line > lines->shown.items && line->number != line[-1].number + 1)
			add_remark(printer, "...");
		add_line(printer, line);
		file = line->file;
	}
	print_table(printer);
}

static bool is_on_line(const struct shown_instruction *shown, const char *file, uint32_t line)
{
	return shown->line == line && !strcmp(or_empty(shown->file), or_empty(file));
}

static void add_source_remark(struct printer *printer, const struct lines *lines,
			      const struct shown_instruction *shown)
{
	struct text remark = { 0 };
	const char *source = "";

	foreach (line, lines->shown)
		if (is_on_line(shown, line->file, line->number))
			source = or_empty(line->text);
	source += strspn(source, " \t");
	text_printf(&remark, "; %s:%u%s%s", basename(shown->file), shown->line,
		    source[0] ? "  " : "", source);
	start_remark(printer);
	cell_source(printer, text_string(&remark));
	free_checked(&remark);
}

static bool is_conditional(const struct shown_instruction *shown)
{
	return shown->site && shown->site->kind == BRANCH_CONDITIONAL;
}

static void add_instruction(struct printer *printer, const struct shown_instruction *shown)
{
	const char *target = or_empty(shown->target);

	cells_of_costs(printer, shown->site ? shown->site->self : NULL);
	if (is_conditional(shown))
		cell_taken(printer, true, branch_executions(printer->profile, shown->site),
			   shown->site->taken);
	else
		cell_blanks(printer, 1);
	cell_printf(printer, CELL_RIGHT, "0x%" PRIx64, shown->address);
	cell_printf(printer, CELL_LOOSE, "%s%s%s%s", shown->text, target[0] ? " <" : "", target,
		    target[0] ? ">" : "");
}

static void print_instructions(struct printer *printer, const struct lines *lines,
			       const instruction_list *list)
{
	bool has_branches = false;

	foreach (shown, *list)
		has_branches |= is_conditional(shown) &&
				branch_executions(printer->profile, shown->site) != TARE_NO_VALUE;
	add_titles(printer, has_branches, "address");
	foreach (shown, *list) {
		if (shown->follows_gap)
			add_remark(printer, "...");
		if (shown->file &&
		    (shown == list->items || !is_on_line(shown, shown[-1].file, shown[-1].line)))
			add_source_remark(printer, lines, shown);
		add_instruction(printer, shown);
	}
	print_table(printer);
}

/* If it has none, a note says how to get it. */
static bool has_source(struct profile *profile, const struct function *function,
		       const struct lines *lines)
{
	const char *file = lines->shown.count ? lines->shown.items->file : NULL;

	foreach (line, lines->shown)
		if (line->text)
			return true;
	if (file)
		profile_note(profile,
			     "%s cannot be read; give --source with the folder that has it.", file);
	else
		profile_note(profile,
			     "%s has no line numbers; build it with -g, or give --symbols.",
			     function->name);
	return false;
}

static void annotate(struct printer *printer, uint32_t number)
{
	struct profile *profile = printer->profile;
	const struct function *function = function_at(profile, number);
	struct lines lines = lines_of_function(printer->subject, number);
	bool shows_source =
		printer->request->view == VIEW_SOURCE && has_source(profile, function, &lines);
	instruction_list instructions = { 0 };

	if (!shows_source)
		instructions = instructions_of_function(profile, number);
	if (printer->json) {
		if (!shows_source)
			instructions_write(printer, &instructions);
		lines_write(printer, &lines);
	} else {
		const char *file = function_source(profile, function).file;

		print_heading(printer, "%s, in %s%s:", function->name,
			      or_empty(file ? file : module_at(profile, function->module)->name),
			      has_rough_totals(profile) ? " (totals estimated)" : "");
		if (shows_source)
			print_source(printer, &lines, file);
		else
			print_instructions(printer, &lines, &instructions);
	}
	free(instructions.items);
	lines_free(&lines);
}

int view_annotations(struct printer *printer)
{
	return functions_show_named(printer, annotate);
}
