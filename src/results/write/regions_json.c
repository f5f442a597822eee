/* Results as JSON. The library writes its own, so that programs need not link a JSON library. */
#include "results/results.h"

#include <inttypes.h>

static void put_number(struct text *text, const char *key, int64_t value)
{
	if (value == TARE_NO_VALUE)
		text_printf(text, ", \"%s\": null", key);
	else
		text_printf(text, ", \"%s\": %" PRId64, key, value);
}

static void put_string(struct text *text, const char *key, const char *value)
{
	text_printf(text, ", \"%s\": ", key);
	text_add_json(text, value);
}

static void put_event(struct text *text, const struct event_result *event, bool has_calls)
{
	text_add(text, "{\"name\": ");
	text_add_json(text, event->name);
	put_number(text, "value", event->value);
	put_string(text, "quality", tare_quality_name(event->quality));
	if (event->reason[0])
		put_string(text, "reason", event->reason);
	if (has_calls) {
		put_number(text, "min", event->min);
		put_number(text, "median", event->median);
		put_number(text, "p99", event->p99);
		put_number(text, "max", event->max);
		put_string(text, "median_quality", tare_quality_name(event->median_quality));
		put_string(text, "p99_quality", tare_quality_name(event->p99_quality));
	}
	text_add(text, "}");
}

static void end_array(struct text *text, bool has_items, const char *indent)
{
	text_printf(text, "%s%s]", has_items ? "\n" : "", has_items ? indent : "");
}

void report_write_json_events(struct text *text, const struct event_result *events, uint32_t count,
			      bool has_calls, const char *indent)
{
	struct ratio ratios[MAX_RATIOS];
	uint32_t ratio_count = ratios_find(events, count, ratios);
	char number[NUMBER_BYTES];

	text_printf(text, "%s\"events\": [", indent);
	for (uint32_t i = 0; i < count; i++) {
		text_printf(text, "%s\n%s  ", i ? "," : "", indent);
		put_event(text, &events[i], has_calls);
	}
	end_array(text, count, indent);
	text_printf(text, ",\n%s\"ratios\": [", indent);
	for (uint32_t i = 0; i < ratio_count; i++)
		text_printf(text, "%s\n%s  {\"name\": \"%s\", \"value\": %s, \"quality\": \"%s\"}",
			    i ? "," : "", indent, ratios[i].name, ratio_decimal(number, &ratios[i]),
			    tare_quality_name(ratios[i].quality));
	end_array(text, ratio_count, indent);
}

void report_write_json_regions(struct text *text, const struct report *report)
{
	text_add(text, "  \"regions\": [");
	for (const struct region_result *region = report->regions; region; region = region->next) {
		text_add(text, "\n    {\n      \"name\": ");
		text_add_json(text, region->name);
		put_string(text, "backend", region->backend);
		if (region_is_per_cpu(region))
			text_add(text, ", \"per_cpu\": true");
		if (region->unfinished_calls)
			text_printf(text, ", \"unfinished_calls\": %" PRIu64,
				    region->unfinished_calls);
		text_printf(text, ", \"calls\": %" PRIu64 ",\n", region->calls);
		report_write_json_events(text, region->events, region->event_count, true, "      ");
		text_add(text, region->next ? "\n    }," : "\n    }");
	}
	end_array(text, report->regions, "  ");
}
