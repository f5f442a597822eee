/*
 * A table whose columns line up, as plain text or as Markdown. Users' text stays text in both.
 * Each column is as wide as its widest cell, and in plain text an empty one takes no room.
 */
#pragma once

#include "array.h"
#include "text.h"

#define TABLE_MAX_COLUMNS 64u

enum cell_kind {
	CELL_RIGHT,
	CELL_LEFT,
	CELL_LOOSE /* takes the rest of its row, and widens no column */
};

struct cell {
	size_t start; /* in the table's `strings` */
	size_t width;
	uint32_t column;
	enum cell_kind kind;
	enum colour colour;
};

/* Start with only the first three set. */
struct table {
	bool is_markdown;
	bool has_colour;
	uint32_t indent;

	enum colour colour; /* of the next cells, until the row ends */
	uint32_t column;    /* of the next cell */
	uint32_t heading_count;
	enum cell_kind kinds[TABLE_MAX_COLUMNS]; /* of the headings */
	ARRAY(struct cell) cells;
	struct text strings; /* each ends in a newline */
};

/* For a table of full rows: add the headings, and then the cells. The rows end by themselves. */
void table_add_heading(struct table *table, const char *heading, bool is_number);
void table_add(struct table *table, const char *cell);
/* In bold, in Markdown. */
void table_add_strong(struct table *table, const char *cell);

/* For rows of any shape. */
PRINTF_LIKE(3) void table_printf(struct table *table, enum cell_kind kind, const char *format, ...);
void table_end_row(struct table *table);
/* A whole row: a label, and what takes the rest. */
void table_add_pair(struct table *table, const char *label, const char *value);

/* Writes the table, and leaves it empty and ready for use. */
void table_finish(struct table *table, struct text *text);
/* A line to go under a table. `subject` may be NULL. */
void table_add_note(struct text *text, bool is_markdown, const char *subject, const char *note);
