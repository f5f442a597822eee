/* Adds steps and findings to the explanation. During a trial, nothing is added. */
#ifndef EXPLAIN_REPLAY_FINDINGS_H
#define EXPLAIN_REPLAY_FINDINGS_H

#include "replay.h"

PRINTF_LIKE(5)
struct explain_finding *report(struct replay *replay, enum explain_severity severity, uint32_t line,
			       uint64_t msr, const char *format, ...);
/* Makes a note, which may be NULL, keep the paste from passing. */
void mark_gap(struct explain_finding *finding);
#define report_gap(replay, line, msr, ...)                                                         \
	mark_gap(report(replay, EXPLAIN_NOTE, line, msr, __VA_ARGS__))
/* Adds "; write VALUE" to a finding, which may be NULL. */
void correct(struct explain_finding *finding, uint64_t value);
struct explain_finding *report_unknown(struct replay *replay, uint32_t line, uint64_t msr,
				       const char *what, struct value value);
/* Frees a text, and fails the replay if memory ran out while it was written. */
void end_text(struct replay *replay, struct text *text);
bool is_first_mention(struct replay *replay, enum topic topic);
/* NULL past the limit. */
struct explain_step *add_step(struct replay *replay, uint32_t line, const char *action,
			      struct value address, struct value value);
/* Such as "bit 4" or "bits 2, 3 and 35 to 63". */
void add_bit_list(struct text *text, uint64_t bits);

#endif
