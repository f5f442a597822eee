/* Machine code from text, by the system's assembler: $AS, or else `as`. */
#pragma once

#include "bench/subjects/subjects.h"

#define MAX_CODE_BYTES (1u << 20)

struct machine_code {
	uint8_t *bytes; /* the caller frees them */
	size_t size;
};

/* The code may refer to nothing outside itself. `what` names it in errors. Gives a TARE_E* code. */
int assembler_run(struct machine_code *code, const char *text, enum syntax syntax,
		  const char *what);
