/* The table of regions as CSV: a row for each event and ratio. What was not counted is empty. */
#include "results/results.h"

#include <inttypes.h>
#include <stdio.h>

static void put_start(struct text *text, const struct region_result *region, const char *event)
{
	text_add_csv(text, region->name);
	text_printf(text, ",%" PRIu64 ",", region->calls);
	text_add_csv(text, event);
}

static void put_reason(struct text *text, const struct region_result *region, const char *reason)
{
	char whole[REASON_BYTES + sizeof(PER_CPU_NOTE)];

	snprintf(whole, sizeof(whole), "%s%s%s", region_is_per_cpu(region) ? PER_CPU_NOTE : "",
		 region_is_per_cpu(region) && *reason ? " " : "", reason);
	text_add_csv(text, whole);
	text_add(text, "\n");
}

static void put_event(struct text *text, const struct event_result *event)
{
	const int64_t numbers[] = { event->value, event->min, event->median, event->p99,
				    event->max };

	for (size_t i = 0; i < ARRAY_COUNT(numbers); i++) {
		text_add(text, ",");
		if (numbers[i] != TARE_NO_VALUE)
			text_printf(text, "%" PRId64, numbers[i]);
	}
	text_printf(text, ",%s,%s,%s,", tare_quality_name(event->quality),
		    tare_quality_name(event->median_quality),
		    tare_quality_name(event->p99_quality));
}

void report_write_csv(struct text *text, const struct report *report)
{
	struct ratio ratios[MAX_RATIOS];
	char number[NUMBER_BYTES];

	text_add(text, "region,calls,event,total,min,median,p99,max,quality,median_quality,"
		       "p99_quality,reason\n");
	for (const struct region_result *region = report->regions; region; region = region->next) {
		uint32_t ratio_count = ratios_find(region->events, region->event_count, ratios);

		for (uint32_t i = 0; i < region->event_count; i++) {
			put_start(text, region, region->events[i].name);
			put_event(text, &region->events[i]);
			put_reason(text, region, region->events[i].reason);
		}
		for (uint32_t i = 0; i < ratio_count; i++) {
			put_start(text, region, ratios[i].name);
			text_printf(text, ",%s,,,,,%s,,,", ratio_decimal(number, &ratios[i]),
				    tare_quality_name(ratios[i].quality));
			put_reason(text, region, "");
		}
	}
}
