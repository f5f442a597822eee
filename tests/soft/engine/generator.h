/* Writes a random function that ends, touches only its own data, and leaves its state there. */
#ifndef TESTS_GENERATOR_H
#define TESTS_GENERATOR_H

#include "oracle.h"

#define CODE_BYTES (256u << 10)

/* The function loads its registers from here, and stores them back before it returns. */
struct machine {
	uint64_t registers[16];
	uint64_t flags;
	uint64_t caller_rsp;
	uint8_t vectors[16][32];
	uint8_t wide_vectors[32][64];
	uint16_t masks[8];
	uint64_t branch_target;
	uint8_t scratch[1024];
	uint8_t stack[4096];
};

/* The code may be put anywhere, as long as its struct machine lies CODE_BYTES after it. */
struct program {
	uint8_t code[CODE_BYTES];
	struct accesses accesses[CODE_BYTES];
	uint32_t length;
	struct machine start;
};

void generate_program(struct program *program, uint64_t seed, uint32_t pieces);

#endif
