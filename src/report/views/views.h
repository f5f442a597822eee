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
int views_put_text(struct subject *subject);
int views_put_json(struct subject *subject);

/* What was recorded, its totals, its ranks and its regions. */
void view_summary(struct printer *printer);
int view_functions(struct printer *printer);
int view_lines(struct printer *printer);
int view_callers(struct printer *printer);
int view_annotations(struct printer *printer);
int view_branches(struct printer *printer);
int view_frames(struct printer *printer);
int view_differences(struct printer *printer);

/* The member "branches". */
void branches_write(const struct printer *printer, uint32_t most);

#endif
