/* Turns the document into text for people. */
#ifndef REPORT_PRINT_PRINTER_H
#define REPORT_PRINT_PRINTER_H

#include "base/table.h"
#include "report/views/views.h"

struct printer {
	struct text *text;
	const struct report_request *request;
	const json_t *document;
	const json_t *columns;
	size_t chosen;			 /* the column of the chosen event */
	size_t first_shown, shown_count; /* of the columns */
	struct table table;
};

/* Whether any of the objects has a number under that key. */
bool any_has(const json_t *rows, const char *key);

/* Whether the chosen event's totals are estimates, though its own costs are not. */
bool has_rough_totals(const struct printer *printer);

/* After a blank line. */
PRINTF_LIKE(2) void print_heading(struct printer *printer, const char *format, ...);
void print_table(struct printer *printer);

/* These add a cell, which is empty if the value is missing and "-" if it is null. */
void cell_count(struct printer *printer, const json_t *value);
/* Of the chosen event's sum. */
void cell_share(struct printer *printer, const json_t *value);
/* The share of a conditional branch's runs in which it was taken. */
void cell_taken(struct printer *printer, const json_t *object);
void cell_blanks(struct printer *printer, size_t count);
/* Titles, with a space between each two. */
void cell_titles(struct printer *printer, enum cell_kind kind, const char *titles);

/* A share and then a cell for each column that is shown, from the member "KEY_values". */
void cells_of_costs(struct printer *printer, const json_t *object, const char *key);
void titles_of_costs(struct printer *printer);

void print_functions(struct printer *printer);
void print_callers(struct printer *printer);
void print_lines(struct printer *printer);
void print_annotations(struct printer *printer);
void print_branches(struct printer *printer);
void print_differences(struct printer *printer);
void print_timelines(struct printer *printer);

/* The cells for `min`, `mean` and `max`, and for which rank has the most. */
void cells_of_spread(struct printer *printer, const json_t *object);

#endif
