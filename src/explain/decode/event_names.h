/* libpfm4's names for one CPU's event codes. Without the library, the model's few names serve. */
#ifndef EXPLAIN_DECODE_EVENT_NAMES_H
#define EXPLAIN_DECODE_EVENT_NAMES_H

#include "base/text.h"
#include "model/model.h"

#define CODE_BITS UINT64_C(0xffff)
#define AMD_EVENT_BITS UINT64_C(0xf00000000)

/* All zeros until first used. */
struct event_names {
	bool is_loaded;
	bool lacks_library; /* there is a table for this CPU, but libpfm4 could not be loaded */
	bool has_failed;    /* memory ran out, so names may be missing */
	bool is_exact;	    /* the table is this CPU's, and not a relative's */
	struct named_event {
		uint64_t select; /* the code, with the threshold, INV and edge */
		char *name;	 /* EVENT or EVENT:UMASK */
	} * items;
	size_t count, capacity;
};

enum event_match {
	MATCH_NONE,
	MATCH_EVENT,	/* but not its unit mask */
	MATCH_COMBINED, /* several unit masks at once */
	MATCH_EXACT,
};

/* Adds the name of what a select asks for to `text`, which may be NULL. */
enum event_match name_event(struct event_names *names, const struct model_cpu *cpu, uint64_t select,
			    struct text *text);
/* The code of EVENT or EVENT:UMASK. False if that CPU has none such. */
bool event_names_find(struct event_names *names, const struct model_cpu *cpu, const char *name,
		      uint64_t *code);
void event_names_free(struct event_names *names);

#endif
