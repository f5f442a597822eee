/*
 * Replays pasted counter code on the model, and says what is wrong with it.
 *
 * What gives an int gives 0 or a TARE_E* code, with the error set. An explanation must be freed
 * either way.
 */
#pragma once

#include "explain/decode/decode.h"
#include "output/output.h"

#define EXPLAIN_MAX_BYTES (4u << 20)
#define EXPLAIN_MAX_NESTING 200u
#define EXPLAIN_MAX_STEPS 20000u

enum explain_severity {
	EXPLAIN_FAULT, /* the CPU raises an exception */
	EXPLAIN_WRONG, /* it runs, but cannot do what was meant */
	EXPLAIN_NOTE,
};

enum explain_verdict {
	EXPLAIN_SOUND,
	EXPLAIN_MISTAKEN,
	EXPLAIN_INCOMPLETE, /* no mistake was found, but one may lie in what was not checked */
};

struct explain_finding {
	enum explain_severity severity;
	uint32_t line;
	bool has_msr, has_correction;
	bool is_gap; /* a note of something that matters and was not checked */
	uint32_t msr;
	uint64_t correction; /* the value to write instead */
	struct text message;
	size_t order; /* in which it was found */
};

/* One access to a register, or one of the extra statements. */
struct explain_step {
	uint32_t line;
	const char *action; /* "wrmsr", "rdmsr", "rdpmc", "cr4", "lvt" or "retire" */
	bool has_address, has_value;
	uint32_t address;
	uint64_t value;
	char name[32]; /* of the register, or of the event that retired; may be empty */
	field_list fields;
};

enum explain_state {
	EXPLAIN_COUNTS,
	EXPLAIN_STOPPED, /* it counted, and the code stopped it */
	EXPLAIN_IDLE,
	EXPLAIN_NOT_KNOWN,
};

/* A counter that the code programs, as it last ran. */
struct explain_counter {
	const char *name;
	char event[160];
	enum explain_state state;
	struct model_counter setting;
	bool has_count; /* its event was retired, so its value means something */
};

struct explanation {
	ARRAY(struct explain_step) steps;
	ARRAY(struct explain_finding) findings; /* by line */
	struct explain_counter counters[MODEL_COUNTERS];
	size_t counter_count;
	size_t replayed; /* steps that were known well enough to check */
	size_t outside;	 /* those of them that were of another unit's register */
};

/* One write, if there is a value; or else a file, which is standard input for NULL and "-". */
struct paste {
	const char *msr, *value;
	const char *path;
};

/* All of `tare explain`: reads the paste, replays it, and writes the report. */
int explain_paste(const struct output *output, const struct model_cpu *cpu,
		  const struct paste *paste, enum explain_verdict *verdict);

/* `bytes` are UTF-8. */
int explain_text(struct explanation *explanation, const struct model_cpu *cpu, const void *bytes,
		 size_t length);
enum explain_verdict explain_verdict(const struct explanation *explanation);
/* As text or JSON. */
void explain_write(struct text *text, const struct output *output, const struct model_cpu *cpu,
		   const struct explanation *explanation);
void explain_free(struct explanation *explanation);

/*
 * Adds the finding's text for `model->fault`, the access that has just faulted: the cause and the
 * remedy, on one line with no ending. It allocates, so it is not for use inside the translator; a
 * copy of the model will do.
 */
void explain_fault(struct text *text, const struct model *model);
