#include "results.h"

#include <stdio.h>

void *result_allocate(struct result *result, size_t count, size_t item_bytes)
{
	void *memory = calloc(count ? count : 1, item_bytes);

	if (memory && ARRAY_ADD(result->memory, memory))
		return memory;
	free(memory);
	result->has_failed = true;
	return NULL;
}

const char *result_keep_string(struct result *result, const char *string)
{
	char *copy = string ? result_allocate(result, strlen(string) + 1, 1) : NULL;

	return copy ? memcpy(copy, string, strlen(string) + 1) : NULL;
}

int result_keep_counts(struct result *result, struct counts *counts,
		       const struct event_result *events, size_t count)
{
	counts->items = result_allocate(result, count, sizeof(*events));
	counts->count = counts->items ? count : 0;
	if (!counts->items)
		return fail_out_of_memory();
	if (events)
		memcpy(counts->items, events, count * sizeof(*events));
	return 0;
}

int result_add_part(struct result *result, enum part_kind kind, const struct part *part)
{
	struct part copy = *part;

	if (!result_keep_counts(result, &copy.counts, part->counts.items, part->counts.count) &&
	    ARRAY_ADD(result->parts[kind], copy))
		return 0;
	result->has_failed = true;
	return fail_out_of_memory();
}

void result_free(struct result *result)
{
	for (uint32_t kind = 0; kind < PART_KINDS; kind++)
		free(result->parts[kind].items);
	free(result->regions.items);
	notes_free(&result->notes);
	foreach (memory, result->memory)
		free(*memory);
	free(result->memory.items);
	*result = EMPTY_RESULT;
}

const struct event_result *counts_find(const struct counts *counts, const char *name)
{
	foreach (event, *counts)
		if (!strcmp(event->name, name))
			return event;
	return NULL;
}

bool event_is(const struct event_result *event, const char *name)
{
	static const char *const aliases[][2] = { { "branch-instructions", "branches" },
						  { "cpu-cycles", "cycles" },
						  { "duration_time", "time" } };
	size_t length = strcspn(event->name, ":");

	for (size_t i = 0; i < ARRAY_COUNT(aliases); i++)
		if (!strncmp(event->name, aliases[i][0], length) && !aliases[i][0][length])
			return !strcmp(name, aliases[i][1]);
	return !strncmp(event->name, name, length) && !name[length];
}

void event_invalidate(struct event_result *event, const char *reason, ...)
{
	va_list arguments;

	va_start(arguments, reason);
	vsnprintf(event->reason, sizeof(event->reason), reason, arguments);
	va_end(arguments);
	event->value = event->min = event->max = TARE_NO_VALUE;
	event->quality = TARE_INVALID;
}
