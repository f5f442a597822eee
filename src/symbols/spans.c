/* Finds the innermost of nested address ranges. */
#include "parts.h"

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;
	int order = ORDER(a->start, b->start);

	order = order ? order : ORDER(b->end, a->end);
	return order ? order : ORDER(a->item, b->item);
}

/* From the span at `position` - 1 outwards, the first that ends after the address. */
static uint32_t first_open(const span_list *spans, size_t position, uint64_t address)
{
	while (position && spans->items[position - 1].end <= address)
		position = spans->items[position - 1].enclosing;
	return (uint32_t)position;
}

void spans_index(span_list *spans)
{
	ARRAY_SORT(*spans, compare_spans);
	for (size_t i = 0; i < spans->count; i++)
		spans->items[i].enclosing = first_open(spans, i, spans->items[i].start);
}

const struct span *spans_find(const span_list *spans, uint64_t address)
{
	size_t low = 0, high = spans->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (spans->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	low = first_open(spans, low, address);
	return low ? &spans->items[low - 1] : NULL;
}
