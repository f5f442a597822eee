/* What a report can be written as. */
#pragma once

#include "subject.h"

/* Of a format or a view. One that needs nothing reads the files itself. */
enum trait {
	NEEDS_PROFILE = 1 << 0, /* the files summed */
	NEEDS_COSTS = 1 << 1,	/* that, with costs in code */
	TAKES_RESULTS = 1 << 2, /* of `tare stat`, in place of recordings */
	TAKES_MODULE = 1 << 3,
	TAKES_VIEWS = 1 << 4, /* and then it has the traits of the view */
	IS_BINARY = 1 << 5,
	IS_JSON = 1 << 6
};

struct report_format {
	const char *name;
	const char *ending; /* of an output's name that asks for it, or NULL */
	unsigned traits;
	/* To the subject's sink. Gives 0 or a TARE_E* code, with the error set. */
	int (*write)(struct subject *subject);
};

const struct report_format *format_of_request(const struct report_request *request);

/* The formats that other tools read, a file for each in exports/. They may add notes. */
int export_callgrind(struct subject *subject);
int export_folded(struct subject *subject);
int export_bolt(struct subject *subject);
int export_brstack(struct subject *subject);
int export_bts(struct subject *subject);
int export_timeline(struct subject *subject);
int export_listing(struct subject *subject, bool is_json);
int page_put(struct subject *subject);
