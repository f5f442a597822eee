/* `tare report`: views and exports of recordings, and sums of the results of `tare stat`. */
#pragma once

#include "output/output.h"
#include "report/profile/request.h"

enum view {
	VIEW_FUNCTIONS,
	VIEW_LINES,
	VIEW_CALLERS,
	VIEW_SOURCE,
	VIEW_DISASSEMBLY,
	VIEW_BRANCHES,
	VIEW_LIST,
	VIEW_DIFFERENCE,
	VIEW_FRAMES,
	VIEW_COUNT
};

struct report_request {
	const struct report_format *format; /* NULL to go by the ending of the output's name */
	struct output output;		    /* its `format` is not used */
	enum view view;
	const char *view_flag; /* that asked for the view, for messages */
	const char *function;  /* that the view is of */
	const char *module;
	uint32_t top; /* rows; UINT32_MAX for all, and 0 for the view's own number */
	bool sorts_by_total;
	bool has_raw_records;	    /* the user vouches for them */
	string_list files;	    /* at least one */
	string_list source_folders; /* ends with NULL, if it has any */
	struct profile_request profile;
};

/* As "text, json or html". */
void report_list_formats(struct text *text);

/* These give 0 or a TARE_E* code, with the error set. */
int report_set_format(struct report_request *request, const char *name);
/* Notes that the output does not show to the user go to standard error. */
int report_run(const struct report_request *request);
