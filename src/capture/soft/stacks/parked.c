#include "parked.h"

/* Each longjmp leaves a dead one behind, so the oldest make way. */
#define MAX_IN_AREA 64u

void parked_free(struct parked *parked)
{
	foreach (context, parked->contexts)
		link_release(context->position.link);
	free(parked->contexts.items);
	map_clear(&parked->by_area);
	map_clear(&parked->by_holder);
	*parked = (struct parked){ 0 };
}

static void copy_table(struct map *to, const struct map *from)
{
	foreach_row (const struct map_entry, entry, *from)
		if (entry->link)
			map_entry(to, 0, entry->second)->link = entry->link;
}

void parked_copy(struct parked *to, const struct parked *from)
{
	to->has_failed = !ARRAY_RESERVE(to->contexts, from->contexts.count);
	if (to->has_failed)
		return;
	foreach (context, from->contexts) {
		to->contexts.items[to->contexts.count++] = *context;
		link_hold(context->position.link);
	}
	copy_table(&to->by_area, &from->by_area);
	copy_table(&to->by_holder, &from->by_holder);
	to->first_free = from->first_free;
	to->serial = from->serial;
	to->launcher = from->launcher;
	to->stacks_move = from->stacks_move;
}

/* Gives 0 if there is no memory. */
static uint32_t keep(struct parked *parked, const struct context *context)
{
	uint32_t index = parked->first_free;

	if (index) {
		parked->first_free = parked->contexts.items[index].next;
	} else {
		index = parked->contexts.count ? (uint32_t)parked->contexts.count : 1;
		if (!ARRAY_RESERVE(parked->contexts, index + 1)) {
			parked->has_failed = true;
			return 0;
		}
		parked->contexts.count = index + 1;
	}
	parked->contexts.items[index] = *context;
	link_hold(context->position.link);
	return index;
}

/* Takes it out of its list, if there is one at this place. */
static void drop(struct parked *parked, uint32_t *place)
{
	uint32_t index = *place;

	if (!index)
		return;

	struct context *context = &parked->contexts.items[index];
	*place = context->next;
	link_release(context->position.link);
	*context = (struct context){ .next = parked->first_free };
	parked->first_free = index;
}

static bool is_alike(const struct context *context, struct position position, uint64_t stack)
{
	return context->stack == stack &&
	       link_hash(context->position.link) == link_hash(position.link);
}

/* The place in the list that holds its like; or else the end, or the one that must make way. */
static uint32_t *find(struct parked *parked, uint32_t *place, struct position position,
		      uint64_t stack)
{
	for (uint32_t i = 1; *place && i < MAX_IN_AREA; i++) {
		if (is_alike(&parked->contexts.items[*place], position, stack))
			break;
		place = &parked->contexts.items[*place].next;
	}
	return place;
}

static uint32_t *area_of(struct parked *parked, uint64_t stack)
{
	return &map_entry(&parked->by_area, 0, stack / PARKED_AREA_BYTES)->link;
}

static struct context *like_at(struct parked *parked, const uint32_t *place,
			       struct position position, uint64_t stack)
{
	return *place && is_alike(&parked->contexts.items[*place], position, stack)
		       ? &parked->contexts.items[*place]
		       : NULL;
}

void parked_add(struct parked *parked, struct position position, uint64_t stack)
{
	struct context context = { position, stack, ++parked->serial, .count = 1 };

	if (position.holder) {
		uint32_t *held = &map_entry(&parked->by_holder, 0, position.holder)->link;

		drop(parked, held);
		*held = keep(parked, &context);
	}

	uint32_t *first = area_of(parked, stack);
	uint32_t *place = find(parked, first, position, stack);
	const struct context *like = like_at(parked, place, position, stack);

	context.count += like && like->count < UINT32_MAX ? like->count : 0;
	drop(parked, place);
	context.next = *first;
	*first = keep(parked, &context);
}

void parked_remove(struct parked *parked, struct position position, uint64_t stack)
{
	uint32_t row = map_find(&parked->by_holder, 0, position.holder);
	struct map_entry *held = row ? map_at(&parked->by_holder, row) : NULL;
	uint32_t *place = find(parked, area_of(parked, stack), position, stack);
	struct context *like = like_at(parked, place, position, stack);

	link_hold(position.link);
	if (like && !--like->count)
		drop(parked, place);
	if (held && like_at(parked, &held->link, position, stack))
		drop(parked, &held->link);
	link_release(position.link);
}

void parked_mark_unwound(struct parked *parked, struct position position, uint64_t stack)
{
	struct context *like = like_at(
		parked, find(parked, area_of(parked, stack), position, stack), position, stack);

	if (like)
		like->was_unwound = true;
}

static const struct context *first_of(const struct parked *parked, const struct map *table,
				      uint64_t key)
{
	uint32_t row = map_find(table, 0, key);
	uint32_t index = row ? ((const struct map_entry *)map_at(table, row))->link : 0;

	return index ? &parked->contexts.items[index] : NULL;
}

const struct context *parked_of_holder(const struct parked *parked, uint64_t holder)
{
	return first_of(parked, &parked->by_holder, holder);
}

const struct context *parked_first_in_area(const struct parked *parked, uint64_t stack)
{
	return first_of(parked, &parked->by_area, stack / PARKED_AREA_BYTES);
}
