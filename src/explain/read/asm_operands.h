/* An instruction's operands, in Intel's syntax or AT&T's. */
#ifndef EXPLAIN_READ_ASM_OPERANDS_H
#define EXPLAIN_READ_ASM_OPERANDS_H

#include "reader.h"

struct operand {
	enum {
		OPERAND_NUMBER,
		OPERAND_REGISTER,
		OPERAND_MEMORY,
		OPERAND_CR4
	} kind;
	uint32_t number, width_bits, low_bit; /* of a register */
	struct value value;		      /* the number, or the address */
};

/* Reads up to `end`, and leaves the reader there. */
struct operand operand_read(struct reader *reader, const struct token *end);
struct value operand_load(struct reader *reader, const struct operand *operand);
void operand_store(struct reader *reader, uint32_t line, const struct operand *operand,
		   struct value value);

#endif
