/*
 * Where an ordinary instruction ends. A stop anywhere else shows that a handler has moved the
 * thread. Zydis would tell, but the libraries that step are built without it.
 */
#ifndef COUNT_INSTRUCTION_LENGTH_H
#define COUNT_INSTRUCTION_LENGTH_H

#include "instruction.h"

struct reader {
	const uint8_t *code;
	uint32_t available;
	uint32_t position; /* it may pass `available` */
	bool is_64_bit;
	bool has_rep, has_short_operand, has_other_address, has_rex_w;
	struct instruction instruction;
};

static inline uint8_t reader_take(struct reader *reader)
{
	return reader->position++ < reader->available ? reader->code[reader->position - 1] : 0;
}

/* Moves from the first opcode byte of a non-branch to its end. False if the encoding is unknown. */
bool reader_skip_operands(struct reader *reader, uint8_t opcode);

#endif
