/* What is said of a job, in any format. Running out of memory only sets `has_failed`. */
#ifndef EXPLAIN_VIRTUAL_REPORT_H
#define EXPLAIN_VIRTUAL_REPORT_H

#include "base/notes.h"
#include "virtual.h"

/* A string is NULL, and the line 0, if it is not known. */
struct place {
	char *function, *file, *module;
	uint32_t line;
	uint64_t address;
	bool is_guess;
};

struct virtual_finding {
	bool is_fault, has_msr, stopped_program;
	uint32_t msr;
	struct text message;
	ARRAY(struct place) places; /* where it happened, and then the callers */
};

struct virtual_report {
	const struct virtual_outcome *outcome;
	struct {
		const char *name;
		uint32_t quality;
	} events[MODEL_EVENTS];
	struct virtual_finding findings[VIRTUAL_MAX_FAULTS + 1];
	uint32_t event_count, finding_count;
	struct notes notes;
};

void virtual_report_make(struct virtual_report *report, const struct virtual_outcome *outcome);
void virtual_report_free(struct virtual_report *report);

/* places.c. Running out of memory fails the finding's message. */
void places_find(struct virtual_finding *finding, const struct virtual_fault *fault);

#endif
