#include "memory.h"

#include "symbols/symbols.h"

static bool has_run_out;

void memory_run_out(void)
{
	has_run_out = true;
}

bool memory_has_run_out(void)
{
	return has_run_out || map_any_has_failed() || symbols_shortage();
}
