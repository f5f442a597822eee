#include "table.h"

#include <string.h>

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

static void add_between(struct table *table, const char *cell, const char *mark)
{
	size_t start = table->cells.length,
	       *width = &table->widths[table->cell_count++ % table->column_count];

	text_add(&table->cells, mark);
	add_escaped(&table->cells, table->is_markdown, cell);
	text_add(&table->cells, mark);
	if (!table->cells.has_failed && text_visible_width(table->cells.data + start) > *width)
		*width = text_visible_width(table->cells.data + start);
	text_add(&table->cells, "\n");
}

void table_add(struct table *table, const char *cell)
{
	add_between(table, cell, "");
}

void table_add_strong(struct table *table, const char *cell)
{
	add_between(table, cell, table->is_markdown ? "**" : "");
}

void table_add_heading(struct table *table, const char *heading, bool is_number)
{
	table->is_number[table->column_count++] = is_number;
	table_add(table, heading);
}

static void put_cell(struct text *text, const struct table *table, uint32_t column,
		     const char *cell)
{
	int gap = (int)(table->widths[column] - text_visible_width(cell));
	bool is_last = column + 1 == table->column_count, is_number = table->is_number[column];

	text_add(text, table->is_markdown ? "| " : column ? "  " : "");
	text_printf(text, "%*s%s%*s ", is_number ? gap : 0, "", cell, is_number ? 0 : gap, "");
	if (table->is_markdown) {
		text_add(text, is_last ? "|\n" : "");
		return;
	}
	do
		text->length -= !text->has_failed;
	while (is_last && !text->has_failed && text->length && text->data[text->length - 1] == ' ');
	text_add(text, is_last ? "\n" : "");
}

static void put_rule(struct text *text, const struct table *table)
{
	for (uint32_t column = 0; column < table->column_count; column++)
		text_add(text, table->is_number[column] ? "|--:" : "|---");
	text_add(text, "|\n");
}

void table_finish(struct table *table, struct text *text)
{
	char *cell = table->cells.data;

	text->has_failed |= table->cells.has_failed;
	for (size_t i = 0; i < table->cell_count && !text->has_failed; i++) {
		char *end = cell + strcspn(cell, "\n");

		*end = '\0';
		put_cell(text, table, (uint32_t)(i % table->column_count), cell);
		if (table->is_markdown && i + 1 == table->column_count)
			put_rule(text, table);
		cell = end + 1;
	}
	text_free(&table->cells);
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
