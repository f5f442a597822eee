/*
 * The formats that other tools read, and the listing of a trace: a file for each. Each gives 0 or a
 * TARE_E* code, with the error set, and may add notes to the profile.
 */
#ifndef REPORT_EXPORTS_H
#define REPORT_EXPORTS_H

#include "report/profile/profile.h"
#include "report/sink.h"

struct export
{
	struct profile *profile;
	struct sink *sink;
	const struct input *inputs;
	size_t input_count;
	const char *module;  /* the one that the user named, or NULL */
	const char *command; /* that was recorded, or "" */
	uint64_t most;	     /* branches to list, or 0 for all */
};

/* These need a finished profile. */
int export_callgrind(const struct export *export);
int export_folded(const struct export *export);
int export_bolt(const struct export *export);
int export_brstack(const struct export *export);

/* These need one that is only started. */
int export_bts(const struct export *export);
int export_timeline(const struct export *export);
int export_listing_text(const struct export *export);
int export_listing_json(const struct export *export);

#endif
