/*
 * The views of `tare report`, a file for each. A view gathers its rows from the profile, and then
 * prints them for people or writes them as members of the open JSON object. What gives an int
 * gives 0 or a TARE_E* code, with the error set.
 */
#ifndef REPORT_VIEWS_H
#define REPORT_VIEWS_H

#include "printer.h"

#define REPORT_FORMAT_NAME "tare-report"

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

#endif
