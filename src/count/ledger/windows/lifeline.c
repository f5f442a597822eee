/* The command has no lifeline on Windows. */
#include "count/ledger/lifeline.h"

void lifeline_search(void)
{
}

void *lifeline_take_page(const char *directory, const char *name)
{
	(void)directory, (void)name;
	return NULL;
}

void lifeline_tell_lost_region(const char *name)
{
	(void)name;
}

void lifeline_tell_lost_mark(void)
{
}

void lifeline_tell_unmarked_thread(void)
{
}
