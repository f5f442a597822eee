#include "table.h"

#define GAP 2u

static void add_escaped(struct text *text, bool is_markdown, const char *string)
{
	struct text visible = { 0 };

	text_add_visible(is_markdown ? &visible : text, string);
	for (size_t i = 0; i < visible.length; i++)
		text_printf(text, "%s%c", strchr("\\`*_[]<>|&#$~", visible.data[i]) ? "\\" : "",
			    visible.data[i]);
	text->has_failed |= visible.has_failed;
	text_free(&visible);
}

static void add_cell(struct table *table, enum cell_kind kind, const char *string, const char *mark)
{
	struct text *strings = &table->strings;
	struct cell cell = { strings->length, 0, table->column++ % TABLE_MAX_COLUMNS, kind,
			     table->colour };

	text_add(strings, mark);
	add_escaped(strings, table->is_markdown, string);
	text_add(strings, mark);
	cell.width = strings->has_failed ? 0 : text_visible_width(strings->data + cell.start);
	text_add(strings, "\n");
	strings->has_failed |= !ARRAY_ADD(table->cells, cell);
}

void table_printf(struct table *table, enum cell_kind kind, const char *format, ...)
{
	struct text string = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&string, format, arguments);
	va_end(arguments);
	table->strings.has_failed |= string.has_failed;
	add_cell(table, kind, text_string(&string), "");
	text_free(&string);
}

void table_end_row(struct table *table)
{
	if (!table->column)
		add_cell(table, CELL_LOOSE, "", "");
	table->column = 0;
	table->colour = COLOUR_NONE;
}

void table_add_pair(struct table *table, const char *label, const char *value)
{
	add_cell(table, CELL_LEFT, label, "");
	add_cell(table, CELL_LOOSE, value, "");
	table_end_row(table);
}

void table_add_heading(struct table *table, const char *heading, bool is_number)
{
	table->kinds[table->heading_count++] = is_number ? CELL_RIGHT : CELL_LEFT;
	add_cell(table, table->kinds[table->column], heading, "");
}

static void add_under_heading(struct table *table, const char *cell, const char *mark)
{
	table->column %= table->heading_count;
	add_cell(table, table->kinds[table->column], cell, mark);
}

void table_add(struct table *table, const char *cell)
{
	add_under_heading(table, cell, "");
}

void table_add_strong(struct table *table, const char *cell)
{
	add_under_heading(table, cell, table->is_markdown ? "**" : "");
}

static const char *string_of(const struct table *table, const struct cell *cell)
{
	char *string = table->strings.data + cell->start;

	string[strcspn(string, "\n")] = '\0';
	return string;
}

static void put_plain(struct text *text, const struct table *table, const size_t *widths)
{
	size_t owed = 0; /* spaces, which are written only if something follows them */

	foreach (cell, table->cells) {
		size_t width = widths[cell->column];
		size_t slack = cell->kind == CELL_LOOSE ? 0 : width - cell->width;

		if (!cell->column) {
			text_add(text, cell == table->cells.items ? "" : "\n");
			owed = table->indent;
		}
		owed += cell->kind == CELL_RIGHT ? slack : 0;
		if (cell->width) {
			text_printf(text, "%*s", (int)owed, "");
			text_paint(text, table->has_colour ? cell->colour : COLOUR_NONE,
				   string_of(table, cell));
			owed = 0;
		}
		owed += (cell->kind == CELL_LEFT ? slack : 0) + (width || cell->width ? GAP : 0);
	}
	text_add(text, table->cells.count ? "\n" : "");
}

static void put_markdown(struct text *text, const struct table *table, const size_t *widths)
{
	foreach (cell, table->cells) {
		int slack = (int)(widths[cell->column] - cell->width);
		bool is_right = cell->kind == CELL_RIGHT;

		text_printf(text, "| %*s%s%*s %s", is_right ? slack : 0, "", string_of(table, cell),
			    is_right ? 0 : slack, "",
			    cell->column + 1 == table->heading_count ? "|\n" : "");
		if (cell + 1 != table->cells.items + table->heading_count)
			continue;
		for (uint32_t column = 0; column < table->heading_count; column++)
			text_add(text, table->kinds[column] == CELL_RIGHT ? "|--:" : "|---");
		text_add(text, "|\n");
	}
}

void table_finish(struct table *table, struct text *text)
{
	size_t widths[TABLE_MAX_COLUMNS] = { 0 };

	foreach (cell, table->cells)
		if (cell->kind != CELL_LOOSE && cell->width > widths[cell->column])
			widths[cell->column] = cell->width;
	if (table->strings.has_failed)
		text->has_failed = true;
	else
		(table->is_markdown ? put_markdown : put_plain)(text, table, widths);
	text_free(&table->strings);
	free(table->cells.items);
	*table = (struct table){ .is_markdown = table->is_markdown,
				 .has_colour = table->has_colour,
				 .indent = table->indent };
}

void table_add_note(struct text *text, bool is_markdown, const char *subject, const char *note)
{
	text_add(text, is_markdown ? "- " : "");
	if (subject) {
		add_escaped(text, is_markdown, subject);
		text_add(text, ": ");
	}
	add_escaped(text, is_markdown, note);
	text_add(text, "\n");
}
