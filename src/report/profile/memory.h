/* A report carries on when memory runs out, and asks once, before any result is used. */
#ifndef REPORT_PROFILE_MEMORY_H
#define REPORT_PROFILE_MEMORY_H

#include <stdbool.h>

void memory_run_out(void);
/* Also true if a map has failed, or after symbols_shortage: those too leave a result incomplete. */
bool memory_has_run_out(void);

/* Gives `was_enough` back, and remembers if it was not: memory_note(ARRAY_ADD(...)). */
static inline bool memory_note(bool was_enough)
{
	if (!was_enough)
		memory_run_out();
	return was_enough;
}

/* "" if there is no memory. Only for memory_free_string. */
const char *memory_copy_string(const char *string);
void memory_free_string(const char *string);

#endif
