/* libpfm4 is not to be had on Windows. */
#include "count/events/events.h"

int model_codes_visit(const char *pmu, model_code_visitor *visit, void *context)
{
	(void)pmu, (void)visit, (void)context;
	return TARE_ENOTSUP;
}
