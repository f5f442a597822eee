/* IPC and miss rates. They are worked out in integers: a caller may have unmasked the FPU. */
#include "results.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MILLION UINT64_C(1000000)

static const struct definition {
	const char *name;
	const char *label;
	bool is_share;
	enum event_id numerator;
	enum event_id denominators[2]; /* summed, unless they are the same */
} definitions[MAX_RATIOS] = {
	{ "ipc",
	  "instructions per cycle",
	  false,
	  EVENT_INSTRUCTIONS,
	  { EVENT_CYCLES, EVENT_CYCLES } },
	{ "branch-miss-rate",
	  "of branches missed",
	  true,
	  EVENT_BRANCH_MISSES,
	  { EVENT_BRANCHES, EVENT_BRANCHES } },
	{ "cache-miss-rate",
	  "of cache references missed",
	  true,
	  EVENT_CACHE_MISSES,
	  { EVENT_CACHE_REFERENCES, EVENT_CACHE_REFERENCES } },
	{ "taken-rate",
	  "of branches taken",
	  true,
	  EVENT_TAKEN_BRANCHES,
	  { EVENT_BRANCHES, EVENT_BRANCHES } },
	{ "sim.branch-miss-rate",
	  "of branches missed",
	  true,
	  EVENT_SIM_BRANCH_MISSES,
	  { EVENT_BRANCHES, EVENT_BRANCHES } },
	{ "sim.l1i-miss-rate",
	  "of instructions missed L1i",
	  true,
	  EVENT_SIM_L1I_MISSES,
	  { EVENT_INSTRUCTIONS, EVENT_INSTRUCTIONS } },
	{ "sim.l1d-miss-rate",
	  "of loads and stores missed L1d",
	  true,
	  EVENT_SIM_L1D_MISSES,
	  { EVENT_LOADS, EVENT_STORES } },
	{ "sim.llc-miss-rate",
	  "of last-level references missed",
	  true,
	  EVENT_SIM_LLC_MISSES,
	  { EVENT_SIM_LLC_REFERENCES, EVENT_SIM_LLC_REFERENCES } },
};

/* The part of the event's name after the id's own, such as ":k"; NULL if it is another event. */
static const char *rings_of(const struct event_result *event, enum event_id id)
{
	size_t length = strcspn(event->name, ":");
	const char *names[] = { event_infos[id].name, event_infos[id].alias };

	for (size_t i = 0; i < ARRAY_COUNT(names); i++)
		if (names[i] && strlen(names[i]) == length &&
		    !strncmp(event->name, names[i], length))
			return strcmp(event->name + length, ":u") ? event->name + length : "";
	return NULL;
}

static const struct event_result *find(const struct event_result *events, uint32_t count,
				       enum event_id id, const char *wanted_rings)
{
	for (uint32_t i = 0; i < count; i++) {
		const char *rings = rings_of(&events[i], id);

		if (rings && (!wanted_rings || !strcmp(rings, wanted_rings)) &&
		    events[i].quality != TARE_INVALID && events[i].value >= 0)
			return &events[i];
	}
	return NULL;
}

static uint32_t worse(uint32_t a, uint32_t b)
{
	return a > b ? a : b;
}

static bool work_out(struct ratio *ratio, const struct definition *definition,
		     const struct event_result *events, uint32_t count)
{
	const struct event_result *top = find(events, count, definition->numerator, NULL);
	const char *rings = top ? rings_of(top, definition->numerator) : NULL;
	const struct event_result *first = find(events, count, definition->denominators[0], rings);
	const struct event_result *second = find(events, count, definition->denominators[1], rings);

	if (!top || !first || !second)
		return false;

	uint64_t numerator = (uint64_t)top->value;
	uint64_t denominator =
		(uint64_t)first->value + (second == first ? 0 : (uint64_t)second->value);
	for (; numerator > INT64_MAX / MILLION; numerator /= 2)
		denominator /= 2;
	if (!denominator)
		return false;
	*ratio = (struct ratio){ definition->name,
				 definition->label,
				 definition->is_share,
				 (numerator * MILLION + denominator / 2) / denominator,
				 worse(top->quality, worse(first->quality, second->quality)),
				 top };
	return true;
}

uint32_t ratios_find(const struct event_result *events, uint32_t count,
		     struct ratio out[MAX_RATIOS])
{
	uint32_t found = 0;

	for (size_t i = 0; i < ARRAY_COUNT(definitions); i++)
		found += work_out(&out[found], &definitions[i], events, count);
	return found;
}

const char *ratio_decimal(char buffer[NUMBER_BYTES], const struct ratio *ratio)
{
	snprintf(buffer, NUMBER_BYTES, "%" PRIu64 ".%06" PRIu64, ratio->millionths / MILLION,
		 ratio->millionths % MILLION);
	return buffer;
}

const char *ratio_rounded(char buffer[NUMBER_BYTES], const struct ratio *ratio)
{
	uint64_t unit = ratio->is_share ? 100 : 10000;
	uint64_t hundredths = (ratio->millionths + unit / 2) / unit;

	snprintf(buffer, NUMBER_BYTES, "%" PRIu64 ".%02" PRIu64 "%s", hundredths / 100,
		 hundredths % 100, ratio->is_share ? "%" : "");
	return buffer;
}
