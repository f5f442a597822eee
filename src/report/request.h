/* What the user asked of `tare report`. */
#ifndef REPORT_REQUEST_H
#define REPORT_REQUEST_H

#include "os/output.h"
#include "report/profile/profile.h"

enum report_format {
	AS_TEXT,
	AS_JSON,
	AS_HTML,
	AS_CALLGRIND,
	AS_FOLDED,
	AS_BRSTACK,
	AS_BOLT,
	AS_BTS,
	AS_TIMELINE,
	REPORT_FORMATS
};

enum view {
	VIEW_FUNCTIONS,
	VIEW_LINES,
	VIEW_CALLERS,
	VIEW_SOURCE,
	VIEW_DISASSEMBLY,
	VIEW_BRANCHES,
	VIEW_LIST,
	VIEW_DIFFERENCE,
	VIEW_FRAMES
};

typedef ARRAY(const char *) string_list;

struct report_request {
	bool wants_help;
	enum report_format format;
	struct output output; /* its `format` is not used */
	enum view view;
	const char *function; /* that the view is of */
	const char *module;
	uint32_t top; /* rows; UINT32_MAX for all, and 0 for the view's own number */
	bool sorts_by_total;
	bool has_raw_records; /* the user vouches for them */
	string_list files;
	string_list symbol_places, source_folders; /* each ends with NULL, if it has any */
	ARRAY(struct profile_binary) binaries;
	struct profile_request profile;
};

extern const char report_help[];

/* Gives 0 or a TARE_E* code, with the error set. Free the request either way. */
int report_request_read(struct report_request *request, char **words);
void report_request_free(struct report_request *request);

/* How many rows to give, where text would have `usual`. Other formats have all. */
static inline uint32_t report_rows(const struct report_request *request, uint32_t usual)
{
	return request->top ? request->top : request->format == AS_TEXT ? usual : UINT32_MAX;
}

#endif
