#include "grid.h"

#include <stdarg.h>
#include <stdio.h>

#define MAX_COLUMNS 64u
#define GAP 2

void grid_add(struct grid *grid, enum cell_kind kind, const char *format, ...)
{
	struct cell cell = { .column = grid->column++, .kind = kind, .colour = grid->colour };
	char *string = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&string, format, arguments) < 0)
		string = NULL;
	va_end(arguments);
	if (string) {
		text_add_visible(&cell.text, string);
		cell.width = text_visible_width(string);
	}
	if (!string || cell.text.has_failed || !ARRAY_ADD(grid->cells, cell)) {
		grid->has_failed = true;
		text_free(&cell.text);
	}
	free(string);
}

void grid_end_row(struct grid *grid)
{
	if (!grid->column)
		grid_add(grid, CELL_LOOSE, "%s", "");
	grid->column = 0;
	grid->colour = COLOUR_NONE;
}

void grid_put(struct text *text, const struct output *output, struct grid *grid)
{
	size_t widths[MAX_COLUMNS] = { 0 };
	size_t owed = 0; /* spaces, which are written only if something follows them */

	foreach (cell, grid->cells)
		if (cell->kind != CELL_LOOSE && cell->width > widths[cell->column % MAX_COLUMNS])
			widths[cell->column % MAX_COLUMNS] = cell->width;
	foreach (cell, grid->cells) {
		size_t width = widths[cell->column % MAX_COLUMNS];
		size_t slack = cell->kind == CELL_LOOSE ? 0 : width - cell->width;

		if (!cell->column && cell != grid->cells.items)
			text_add(text, "\n");
		owed = cell->column ? owed : 0;
		owed += (width || cell->width ? GAP : 0) + (cell->kind == CELL_RIGHT ? slack : 0);
		if (cell->width) {
			text_printf(text, "%*s", (int)owed, "");
			output_paint(text, output, cell->colour, 0, cell->text.data);
			owed = 0;
		}
		owed += cell->kind == CELL_LEFT ? slack : 0;
		text_free(&cell->text);
	}
	text_add(text, grid->cells.count ? "\n" : "");
	text->has_failed |= grid->has_failed;
	free(grid->cells.items);
	*grid = (struct grid){ 0 };
}
