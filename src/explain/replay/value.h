/* A number of which only some bits may be known, with C's rules for its type. */
#pragma once

#include "explain/decode/decode.h"

/* How a value came about. Marks pass from operands to results. */
#define MARK_READ 0x1u	     /* from a register, so it rests on the state after reset */
#define MARK_DECIMAL 0x2u    /* it is one literal, in decimal; this mark does not pass on */
#define MARK_OCTAL 0x4u	     /* from a literal with a leading zero */
#define MARK_LONG_SHIFT 0x8u /* an int was shifted by 32 or more; the value is the one meant */

struct value {
	uint64_t bits;	/* extended to 64 as the type says; 0 where not known */
	uint64_t known; /* a mask */
	bool is_narrow; /* of 32 bits */
	bool is_signed;
	uint8_t marks;
	const char *culprit; /* the name or text that is not known, or NULL */
};

/* The spelling of numbers and the order of operators. */
enum dialect {
	DIALECT_C,
	DIALECT_SHELL,
	DIALECT_INTEL,
	DIALECT_ATT,
};

static inline struct value value_of(uint64_t bits)
{
	return (struct value){ .bits = bits, .known = UINT64_MAX };
}

static inline struct value value_unknown(const char *culprit)
{
	return (struct value){ .culprit = culprit };
}

static inline bool value_is_known(struct value value)
{
	return value.known == UINT64_MAX;
}

/* Whether a condition is known, and does not rest on what a register held after reset. */
static inline bool value_is_decided(struct value value)
{
	return value_is_known(value) && !(value.marks & MARK_READ);
}

/* Not known if the text is no number, or means different ones to different assemblers. */
struct value value_parse(const char *text, enum dialect dialect);
struct value value_parse_hex(const char *text);
struct value value_cast(struct value value, uint32_t width_bits, bool is_signed);
/* `symbol` is one of C's binary operators. */
struct value value_apply(const char *symbol, struct value left, struct value right);
struct value value_not(struct value value);
struct value value_negate(struct value value);
/* What is known of a value that may be either. */
struct value value_either(struct value a, struct value b);
/* EDX:EAX, and the reverse. */
struct value value_join(struct value high, struct value low);
struct value value_high(struct value value);
