/*
 * The views of `tare report`, a file for each. A view gathers its rows from the profile, and then
 * prints them for people or writes them as members of the open JSON object. What gives an int
 * gives 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "base/table.h"
#include "report/subject.h"

#define REPORT_FORMAT_NAME "tare-report"

/* Where a view is put: into text for people, or into JSON. */
struct printer {
	struct subject *subject;
	struct profile *profile;	      /* the subject's */
	const struct report_request *request; /* likewise */
	struct text *text;
	struct json *json; /* which writes into `text`; NULL if that is for people */
	struct table table;
};

/* As in formats.h. */
unsigned view_traits(enum view view);
/* The requested view, between the summary and the notes. */
int views_put(struct subject *subject);

/* What was recorded, its totals, its ranks and its regions. */
void view_summary(struct printer *printer);
int view_functions(struct printer *printer);
int view_lines(struct printer *printer);
int view_callers(struct printer *printer);
int view_annotations(struct printer *printer);
int view_branches(struct printer *printer);
int view_frames(struct printer *printer);
int view_differences(struct printer *printer);

/* printer.c */

struct printer printer_new(struct subject *subject, struct text *text, struct json *json);
/* How many rows to give, where people would get `usual`. JSON has all. */
uint32_t printer_rows(const struct printer *printer, uint32_t usual);

static inline const char *or_empty(const char *string)
{
	return string ? string : "";
}

/* Costs are values for each of the profile's events, or NULL if they are not known. */

/* The chosen event's, or TARE_NO_VALUE. */
static inline int64_t chosen_cost(const struct profile *profile, const uint64_t *costs)
{
	return costs && is_column(profile, profile->chosen_event)
		       ? (int64_t)costs[profile->chosen_event]
		       : TARE_NO_VALUE;
}

/* The chosen event if it is a column, and else the first that is, if any. */
uint32_t leading_column(const struct profile *profile);
/* Whether its totals are estimates, though its own costs are not. */
bool has_rough_totals(const struct profile *profile);

/* For JSON. */

/* These two do nothing in text for people. */
void open_array(const struct printer *printer, const char *key);
void close_json(const struct printer *printer);
/* Into an open list, a value for each column. */
void write_columns(const struct printer *printer, const uint64_t *costs);
/* `key` gets the chosen event's cost, and "KEY_values" the columns. */
void write_costs(const struct printer *printer, const char *key, const uint64_t *costs);
/* As "file" and "line". */
void write_source(struct json *json, const char *file, uint32_t line);

/* For people. As in JSON, bytes that are not UTF-8 become U+FFFD. */

void print_line(struct printer *printer, enum colour colour, const char *string);
/* After a blank line. */
PRINTF_LIKE(2) void print_heading(struct printer *printer, const char *format, ...);
void print_table(struct printer *printer);

/* A loose one ends its row. */
PRINTF_LIKE(3)
void cell_printf(struct printer *printer, enum cell_kind kind, const char *format, ...);
/* Titles, with a space between each two. */
void cell_titles(struct printer *printer, enum cell_kind kind, const char *titles);
/* The same, of numbers and then of words, and the end of their row. */
void last_titles(struct printer *printer, const char *on_right, const char *on_left);
void cell_blanks(struct printer *printer, size_t count);
/* TARE_NO_VALUE is shown as "-". */
void cell_count(struct printer *printer, int64_t value);
/* Else a blank. */
void cell_count_if(struct printer *printer, bool is_shown, int64_t value);
/* Of the leading column's sum. */
void cell_share(struct printer *printer, int64_t cost);
/* The share of a conditional branch's runs in which it was taken; a blank for other code. */
void cell_taken(struct printer *printer, bool is_conditional, int64_t executed, uint64_t taken);
/* Four cells: the least, the mean and the most of the ranks, and which has the most. */
void cells_of_spread(struct printer *printer, int64_t min, double mean, int64_t max, size_t max_at);
/* A share, and then the columns that there is room for. */
void cells_of_costs(struct printer *printer, const uint64_t *costs);
void titles_of_costs(struct printer *printer);

/* functions.c */

/* Those that cost anything, the dearest first. The caller frees the items. */
number_list functions_in_order(const struct subject *subject);
/*
 * Shows each that the request names; in JSON, into an object that has what function_write gives.
 * If there is none, it gives an error with a suggestion.
 */
int functions_show_named(struct printer *printer, void (*show)(struct printer *, uint32_t number));

/* NULL if they are not known. */
static inline const uint64_t *function_totals(const struct profile *profile,
					      const struct function *function)
{
	return profile->has_call_paths ? TOTALS(profile, function) : NULL;
}

/* `calls`, or TARE_NO_VALUE if the calls to that function were not counted. */
static inline int64_t known_calls(const struct profile *profile, const struct function *callee,
				  uint64_t calls)
{
	return profile->has_call_counts && callee->symbol ? (int64_t)calls : TARE_NO_VALUE;
}

/* Members of an open object: only what names it, or also its source and its costs. */
void function_write_name(const struct printer *printer, const struct function *function);
void function_write(const struct printer *printer, const struct function *function);
/* The end of a row: its module, and its name with the remark. */
void cells_of_function(struct printer *printer, const struct function *function,
		       const char *remark);

/* The member "branches". */
void branches_write(const struct printer *printer, uint32_t most);
