/* Reads the instructions of a module's file, with Zydis. */
#pragma once

#include "recording/recording.h"
#include "symbols/symbols.h"

#define INSTRUCTION_MAX_BYTES 15u
#define INSTRUCTION_TEXT_BYTES 128u

struct instruction {
	uint32_t bytes;
	enum branch_kind kind; /* BRANCH_UNKNOWN if it is no branch */
	uint64_t target;       /* of a direct branch */
	bool is_system_call;
};

/* False if the file has no instruction there. `text` may be NULL; it gets Intel's syntax. */
bool instruction_read(const struct symbols *symbols, uint64_t address,
		      struct instruction *instruction, char *text);

static inline bool branch_is_call(uint32_t kind)
{
	return kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL;
}

/* "conditional", "call" and so on. */
const char *branch_kind_name(uint32_t kind);
