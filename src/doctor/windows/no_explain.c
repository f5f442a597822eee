/* `tare explain` needs Linux, so here a plan is not decoded, and events go by raw codes. */
#include "explain/explain.h"

int explain_text(struct explanation *explanation, const struct model_cpu *cpu, const void *bytes,
		 size_t length)
{
	(void)explanation, (void)cpu, (void)bytes, (void)length;
	return TARE_ENOTSUP;
}

void explain_free(struct explanation *explanation)
{
	(void)explanation;
}

bool explain_find_event(const struct model_cpu *cpu, const char *name, uint64_t *code)
{
	(void)cpu, (void)name, (void)code;
	return false;
}
