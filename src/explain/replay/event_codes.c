/* From libpfm4's name for an event to its code, on any CPU. */
#include "event_names.h"

#include "base/words.h"

/* USR, OS, INT and EN, which are no part of a code. */
#define CONTROL_BITS UINT64_C(0x530000)

bool explain_find_event(const struct model_cpu *cpu, const char *name, uint64_t *code)
{
	struct event_names names = { 0 };
	bool is_found = false;

	name_event(&names, cpu, 0, NULL);
	for (size_t i = 0; names.is_exact && i < names.count && !is_found; i++) {
		is_found = words_equal(name, names.items[i].name);
		*code = names.items[i].select & ~CONTROL_BITS;
	}
	event_names_free(&names);
	return is_found;
}
