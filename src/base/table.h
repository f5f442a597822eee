/* A table whose columns line up, as plain text or as Markdown. Users' text stays text in both. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "text.h"

#define TABLE_MAX_COLUMNS 48u

/* Start with only `is_markdown` set. Add the headings, and then the cells row by row. */
struct table {
	bool is_markdown;
	uint32_t column_count;
	bool is_number[TABLE_MAX_COLUMNS];
	size_t widths[TABLE_MAX_COLUMNS];
	size_t cell_count;
	struct text cells; /* each ends in a newline */
};

void table_add_heading(struct table *table, const char *heading, bool is_number);
void table_add(struct table *table, const char *cell);
/* In bold, in Markdown. */
void table_add_strong(struct table *table, const char *cell);
/* Writes the table, and frees it. */
void table_finish(struct table *table, struct text *text);
/* A line to go under a table. `subject` may be NULL. */
void table_add_note(struct text *text, bool is_markdown, const char *subject, const char *note);

#endif
