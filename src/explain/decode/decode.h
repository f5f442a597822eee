/*
 * What a value in one of the PMU's registers means, field by field. The first use of event names
 * loads libpfm4, and sets an environment variable meanwhile.
 */
#ifndef EXPLAIN_DECODE_H
#define EXPLAIN_DECODE_H

#include "base/array.h"
#include "event_names.h"

#define BIT(n) (UINT64_C(1) << (n))

struct field {
	char name[24];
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

void name_counter(char name[24], uint32_t number);
/* Such as "all rings" or "user mode". */
const char *name_rings(uint32_t rings);

static inline uint64_t mask_of(uint32_t width_bits)
{
	return width_bits < 64 ? BIT(width_bits) - 1 : UINT64_MAX;
}

static inline bool is_amd_like(const struct model_cpu *cpu)
{
	return cpu->vendor == MODEL_VENDOR_AMD || cpu->vendor == MODEL_VENDOR_HYGON;
}

#endif
