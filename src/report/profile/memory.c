#include "memory.h"

#include "base/map.h"
#include "symbols/symbols.h"

static bool has_run_out;
static const char no_string[] = "";

void memory_run_out(void)
{
	has_run_out = true;
}

bool memory_has_run_out(void)
{
	return has_run_out || map_any_has_failed() || symbols_shortage();
}

const char *memory_copy_string(const char *string)
{
	char *copy = string ? strdup(string) : NULL;

	memory_note(copy);
	return copy ? copy : no_string;
}

void memory_free_string(const char *string)
{
	if (string != no_string)
		free((char *)string);
}
