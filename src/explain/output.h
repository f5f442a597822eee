/* An explanation as text, and as JSON. */
#ifndef EXPLAIN_OUTPUT_H
#define EXPLAIN_OUTPUT_H

#include "explain.h"
#include "results/write/document.h"

void explain_as_text(struct text *text, const struct output *output, const struct model_cpu *cpu,
		     const struct explanation *explanation);
json_t *explain_as_json(const struct model_cpu *cpu, const struct explanation *explanation);

#endif
