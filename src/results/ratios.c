/* IPC and miss rates. They are worked out in integers: a caller may have unmasked the FPU. */
#include "results.h"

#include <inttypes.h>
#include <stdio.h>

#define MILLION UINT64_C(1000000)

static const struct definition {
	const char *name;
	const char *label;
	bool is_share;
	const char *numerator, *denominator;
	const char *addend; /* of the denominator, or NULL */
} definitions[MAX_RATIOS] = {
	{ "ipc", "instructions per cycle", false, "instructions", "cycles", NULL },
	{ "branch-miss-rate", "of branches missed", true, "branch-misses", "branches", NULL },
	{ "cache-miss-rate", "of cache references missed", true, "cache-misses", "cache-references",
	  NULL },
	{ "taken-rate", "of branches taken", true, "taken-branches", "branches", NULL },
	{ "sim.branch-miss-rate", "of branches missed", true, "sim.branch-misses", "branches",
	  NULL },
	{ "sim.l1i-miss-rate", "of instructions missed L1i", true, "sim.l1i-misses", "instructions",
	  NULL },
	{ "sim.l1d-miss-rate", "of loads and stores missed L1d", true, "sim.l1d-misses", "loads",
	  "stores" },
	{ "sim.llc-miss-rate", "of last-level references missed", true, "sim.llc-misses",
	  "sim.llc-references", NULL },
};

/* Such as ":k". A count is of user mode unless its name says otherwise. */
static const char *rings_of(const struct event_result *event)
{
	const char *rings = event->name + strcspn(event->name, ":");

	return strcmp(rings, ":u") ? rings : "";
}

/* One that was counted, in the same rings as `like` unless that is NULL. */
static const struct event_result *find(const struct counts *counts, const char *name,
				       const struct event_result *like)
{
	foreach (event, *counts)
		if (event_is(event, name) && event->quality != TARE_INVALID && event->value >= 0 &&
		    (!like || !strcmp(rings_of(event), rings_of(like))))
			return event;
	return NULL;
}

static uint32_t worse(uint32_t a, uint32_t b)
{
	return a > b ? a : b;
}

static bool work_out(struct ratio *ratio, const struct definition *definition,
		     const struct counts *counts)
{
	const struct event_result *top = find(counts, definition->numerator, NULL);
	const struct event_result *first = find(counts, definition->denominator, top);
	const struct event_result *second =
		definition->addend ? find(counts, definition->addend, top) : first;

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

struct ratios ratios_of(const struct counts *counts)
{
	struct ratios ratios = { 0 };

	for (size_t i = 0; i < ARRAY_COUNT(definitions); i++)
		ratios.count += work_out(&ratios.items[ratios.count], &definitions[i], counts);
	return ratios;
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
