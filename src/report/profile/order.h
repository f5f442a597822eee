/* The rows of a map, in another order than their own. */
#ifndef REPORT_PROFILE_ORDER_H
#define REPORT_PROFILE_ORDER_H

#include "base/map.h"

typedef ARRAY(uint32_t) number_list;
typedef int row_order(const void *a, const void *b, const void *context);

/* The numbers of all rows, sorted; equal ones stay in order. The caller frees the items. */
number_list rows_sorted(const struct map *map, row_order *order, const void *context);
/* The same, by the uint64_t at that offset in each row. */
number_list rows_greatest_first(const struct map *map, size_t offset);

static inline void keep_first(number_list *list, size_t most)
{
	list->count = list->count < most ? list->count : most;
}

#endif
