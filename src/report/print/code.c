/* Lines, instructions and branches as text. */
#include "printer.h"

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
	table_printf(&printer->table, CELL_LOOSE, "%s", plain.length ? plain.data : "");
	text_free(&plain);
}

static void cell_place(struct printer *printer, const json_t *object)
{
	if (count_in(object, "line"))
		table_printf(&printer->table, CELL_LEFT, "%s:%" PRId64,
			     basename(document_member(object, "file")), count_in(object, "line"));
	else
		cell_blanks(printer, 1);
}

void print_lines(struct printer *printer)
{
	json_t *line;
	size_t i;

	print_heading(printer, "Lines, by %s:", document_member(printer->document, "event"));
	titles_of_costs(printer);
	cell_titles(printer, CELL_LEFT, "line function");
	table_end_row(&printer->table);
	json_array_foreach (json_object_get(printer->document, "lines"), i, line) {
		const char *inlined = document_member(line, "inlined");

		cells_of_costs(printer, line, "self_values");
		cell_place(printer, line);
		table_printf(&printer->table, CELL_LOOSE, "%s%s%s", inlined,
			     inlined[0] ? ", inlined in " : "", document_member(line, "function"));
		table_end_row(&printer->table);
	}
	print_table(printer);
}

/* A row with nothing under the costs, the taken share and the line or address. */
static void add_remark(struct printer *printer, const char *remark)
{
	cell_blanks(printer, printer->shown_count + 3);
	printer->table.colour = COLOUR_DIM;
	table_printf(&printer->table, CELL_LOOSE, "%s", remark);
	table_end_row(&printer->table);
}

static void add_titles(struct printer *printer, const json_t *rows, const char *last)
{
	titles_of_costs(printer);
	table_printf(&printer->table, CELL_RIGHT, "%s", any_has(rows, "executed") ? "taken" : "");
	cell_titles(printer, CELL_RIGHT, last);
	table_end_row(&printer->table);
}

static void add_calls(struct printer *printer, const json_t *line)
{
	char number[NUMBER_BYTES];
	json_t *call;
	size_t i;

	json_array_foreach (json_object_get(line, "calls"), i, call) {
		if (!count_in(call, "total"))
			continue;
		cell_blanks(printer, printer->shown_count + 3);
		printer->table.colour = COLOUR_DIM;
		table_printf(&printer->table, CELL_LOOSE, "  => %s%s: %s %s",
			     document_member(call, "name"),
			     json_is_true(json_object_get(call, "is_inlined")) ? " (inlined)" : "",
			     text_number(number, count_in(call, "total")),
			     document_member(printer->document, "event"));
		table_end_row(&printer->table);
	}
}

static void print_source(struct printer *printer, const json_t *function)
{
	const json_t *lines = json_object_get(function, "lines"), *previous = NULL;
	json_t *line;
	size_t i;

	add_titles(printer, lines, "line");
	json_array_foreach (lines, i, line) {
		const char *file = document_member(line, "file");

		if (strcmp(file, document_member(previous ? previous : function, "file")) != 0)
			add_remark(printer, file[0] ? file : "(no line)");
		else if (previous && count_in(line, "line") != count_in(previous, "line") + 1)
			add_remark(printer, "...");
		cells_of_costs(printer, line, "self_values");
		cell_taken(printer, line);
		if (file[0])
			table_printf(&printer->table, CELL_RIGHT, "%" PRId64,
				     count_in(line, "line"));
		cell_source(printer, document_member(line, "text"));
		table_end_row(&printer->table);
		add_calls(printer, line);
		previous = line;
	}
	print_table(printer);
}

static bool is_same_line(const json_t *a, const json_t *b)
{
	return count_in(a, "line") == count_in(b, "line") &&
	       !strcmp(document_member(a, "file"), document_member(b, "file"));
}

static void add_source_remark(struct printer *printer, const json_t *lines,
			      const json_t *instruction)
{
	struct text remark = { 0 };
	const char *source = "";
	json_t *line;
	size_t i;

	json_array_foreach (lines, i, line)
		if (is_same_line(line, instruction))
			source = document_member(line, "text");
	source += strspn(source, " \t");
	text_printf(&remark, "; %s:%" PRId64 "%s%s", basename(document_member(instruction, "file")),
		    count_in(instruction, "line"), source[0] ? "  " : "", source);
	cell_blanks(printer, printer->shown_count + 3);
	printer->table.colour = COLOUR_DIM;
	cell_source(printer, remark.length ? remark.data : "");
	table_end_row(&printer->table);
	text_free(&remark);
}

static void print_instructions(struct printer *printer, const json_t *function)
{
	const json_t *instructions = json_object_get(function, "instructions"), *previous = NULL;
	json_t *instruction;
	size_t i;

	add_titles(printer, instructions, "address");
	json_array_foreach (instructions, i, instruction) {
		const char *target = document_member(instruction, "target");

		if (json_object_get(instruction, "follows_gap"))
			add_remark(printer, "...");
		if (count_in(instruction, "line") && !is_same_line(instruction, previous))
			add_source_remark(printer, json_object_get(function, "lines"), instruction);
		cells_of_costs(printer, instruction, "self_values");
		cell_taken(printer, instruction);
		table_printf(&printer->table, CELL_RIGHT, "%s",
			     document_member(instruction, "address"));
		table_printf(&printer->table, CELL_LOOSE, "%s%s%s%s",
			     document_member(instruction, "text"), target[0] ? " <" : "", target,
			     target[0] ? ">" : "");
		table_end_row(&printer->table);
		previous = instruction;
	}
	print_table(printer);
}

void print_annotations(struct printer *printer)
{
	json_t *function;
	size_t i;

	json_array_foreach (json_object_get(printer->document, "functions"), i, function) {
		const char *file = document_member(function, "file");

		print_heading(printer, "%s, in %s%s:", document_member(function, "name"),
			      file[0] ? file : document_member(function, "module"),
			      has_rough_totals(printer) ? " (totals estimated)" : "");
		if (json_object_get(function, "instructions"))
			print_instructions(printer, function);
		else
			print_source(printer, function);
	}
}

static void add_branch_row(struct printer *printer, const json_t *branch, bool has_costs)
{
	const json_t *target = json_array_get(json_object_get(branch, "targets"), 0);
	bool is_conditional = !strcmp(document_member(branch, "kind"), "conditional");
	int64_t others = count_in(branch, "target_count") - 1;
	char more[NUMBER_BYTES + 16] = "";

	cell_count(printer, json_object_get(branch, "executed"));
	cell_count(printer, json_object_get(branch, "taken"));
	cell_taken(printer, is_conditional ? branch : NULL);
	cell_count(printer, json_object_get(branch, "mispredicted"));
	cell_count(printer, has_costs ? json_object_get(branch, "self") : NULL);
	table_printf(&printer->table, CELL_LEFT, "%s", document_member(branch, "kind"));
	if (others > 0)
		snprintf(more, sizeof(more), ", and %" PRId64 " more", others);
	/* Where a conditional branch goes is plain from its line. */
	if (is_conditional && count_in(branch, "line"))
		target = NULL;
	table_printf(&printer->table, CELL_LOOSE, "%s%s%s%s", document_member(branch, "name"),
		     target ? " -> " : "", document_member(target, "name"), more);
	table_end_row(&printer->table);
}

void print_branches(struct printer *printer)
{
	const json_t *branches = json_object_get(printer->document, "branches");
	const char *event =
		printer->request->profile.event ? document_member(printer->document, "event") : "";
	json_t *branch;
	size_t i;

	print_heading(printer, "Branches, by %s:", event[0] ? event : "how often they ran");
	cell_titles(printer, CELL_RIGHT, "executed taken share");
	table_printf(&printer->table, CELL_RIGHT, "%s",
		     any_has(branches, "mispredicted") ? "mispredicted" : "");
	table_printf(&printer->table, CELL_RIGHT, "%s", event);
	cell_titles(printer, CELL_LEFT, "kind branch");
	table_end_row(&printer->table);
	json_array_foreach (branches, i, branch)
		add_branch_row(printer, branch, event[0]);
	print_table(printer);
}
