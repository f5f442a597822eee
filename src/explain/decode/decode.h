/*
 * What a value in one of the PMU's registers means, field by field. The first use of event names
 * loads libpfm4, and sets an environment variable meanwhile.
 */
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "model/model.h"

#define BIT(n) (UINT64_C(1) << (n))
#define CODE_BITS UINT64_C(0xffff)
#define AMD_EVENT_BITS UINT64_C(0xf00000000)

/* libpfm4's names for one CPU's codes. All zeros until first used. */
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

struct field {
	const char *name;
	uint32_t low_bit, high_bit;
	uint64_t value;
	char *meaning;
};

/* All zeros is none. They are in the order of their bits. */
typedef ARRAY(struct field) field_list;

/* Start with only the model set. */
struct decoder {
	const struct model *model;
	struct event_names names, other_vendors_names;
	bool has_failed; /* memory ran out */
};

void decode_fields(struct decoder *decoder, field_list *fields, const struct model_register *reg,
		   uint64_t value);
void fields_free(field_list *fields);
/* Frees it. Fails, with the error set, if memory ran out at any time. */
int decoder_finish(struct decoder *decoder);

/* Such as "PMC0". It stays valid. */
const char *name_counter(uint32_t number);
/* Such as "all rings" or "user mode". */
const char *name_rings(uint32_t rings);

/* event_names.c. Adds the name of what a select asks for to `text`, which may be NULL. */
enum event_match name_event(struct event_names *names, const struct model_cpu *cpu, uint64_t select,
			    struct text *text);
/* The code of EVENT or EVENT:UMASK. False if that CPU has none such. */
bool event_names_find(struct event_names *names, const struct model_cpu *cpu, const char *name,
		      uint64_t *code);
void event_names_free(struct event_names *names);

static inline uint64_t mask_of(uint32_t width_bits)
{
	return width_bits < 64 ? BIT(width_bits) - 1 : UINT64_MAX;
}

static inline bool is_amd_like(const struct model_cpu *cpu)
{
	return cpu->vendor == MODEL_VENDOR_AMD || cpu->vendor == MODEL_VENDOR_HYGON;
}
