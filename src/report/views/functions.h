/* How views choose functions and show them. The caller frees the items of a list. */
#ifndef REPORT_VIEWS_FUNCTIONS_H
#define REPORT_VIEWS_FUNCTIONS_H

#include "printer.h"

/* Those that cost anything, the dearest first. */
number_list functions_in_order(const struct subject *subject);
/* Those that the request names. Else it gives an error with a suggestion, and an empty list. */
int functions_named(const struct printer *printer, number_list *found);

/* NULL if they are not known. */
static inline const uint64_t *function_totals(const struct profile *profile,
					      const struct function *function)
{
	return profile->has_call_paths ? TOTALS(profile, function) : NULL;
}

/* `calls`, or TARE_NO_VALUE if the calls to that function were not counted. */
static inline int64_t known_calls(const struct profile *profile, const struct function *callee,
				  uint64_t calls)
{
	return profile->has_call_counts && callee->symbol ? (int64_t)calls : TARE_NO_VALUE;
}

/* Members of an open object: only what names it, or also its source and its costs. */
void function_write_name(const struct printer *printer, const struct function *function);
void function_write(const struct printer *printer, const struct function *function);
/* Its module, and its name with the remark. */
void cells_of_function(struct printer *printer, const struct function *function,
		       const char *remark);

#endif
