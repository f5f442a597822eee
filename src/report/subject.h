/*
 * What a report is of: some files, summed. Start with the first four members set and the profile
 * started. What gives an int gives 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "report.h"
#include "report/profile/profile.h"
#include "sink.h"

/* A gap in what is known of the code gets a note if it has this much of the cost. */
#define LEAST_NOTED_PERCENT 1.0

struct subject {
	const struct report_request *request;
	const struct input *inputs;
	size_t input_count;
	struct sink *sink;

	struct profile profile;	    /* holds only notes if the files are results of `tare stat` */
	ARRAY(struct result) ranks; /* what each file says of itself */
	struct result sum;	    /* if there are several */
	bool has_shown_notes;	    /* in what the user is reading */
};

int subject_load(struct subject *subject);
void subject_free(struct subject *subject);

/* Errors that say what to record or ask for instead. */
int subject_require_thread(const struct subject *subject);
int subject_require_totals(const struct subject *subject);
/* For whatever shows functions, so it also notes those that have no names. */
int subject_require_costs(struct subject *subject);

bool subject_wants_module(const struct subject *subject, uint64_t module);
/* With spaces between its words; nothing if the files differ in it. */
void subject_add_command(struct text *text, const struct subject *subject);

/* Of the one file, or of all. */
static inline const struct result *subject_result(const struct subject *subject)
{
	return subject->ranks.count > 1 ? &subject->sum : subject->ranks.items;
}

static inline bool subject_is_of_results(const struct subject *subject)
{
	return subject->inputs->kind == INPUT_JSON;
}

/* unnamed.c */

/* Of the chosen event's sum. */
double subject_percent(const struct subject *subject, uint64_t cost);
/* Whether only its address or its module stands for it. */
bool function_is_unnamed(const struct function *function);
/* Notes such code if it matters, and how to get names for it. */
void subject_note_unnamed(struct subject *subject);
