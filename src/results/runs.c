/* Means over a program's runs, and differences over the intervals of one. */
#include "results.h"

#include "statistics/statistics.h"

static int prepare_runs(struct result *result, const struct event_result *events, size_t count)
{
	int error = result_keep_counts(result, &result->totals, events, count);

	result->totals.spread = result->repeats ? SPREAD_OVER_RUNS : SPREAD_NONE;
	foreach (total, result->totals) {
		total->enabled_ns = total->running_ns = total->runs.count = 0;
		total->runs.values =
			result_allocate(result, result->repeats + (size_t)1, sizeof(int64_t));
		if (!total->runs.values)
			return fail_out_of_memory();
	}
	return error;
}

int result_add_run(struct result *result, const struct event_result *events, size_t count)
{
	int error = result->run_count ? 0 : prepare_runs(result, events, count);

	if (error)
		return error;
	for (size_t i = 0; i < count; i++) {
		struct event_result *total = &result->totals.items[i];

		total->runs.values[total->runs.count++] = events[i].value;
		total->enabled_ns += events[i].enabled_ns;
		total->running_ns += events[i].running_ns;
		if (events[i].quality > total->quality) {
			total->quality = events[i].quality;
			memcpy(total->reason, events[i].reason, sizeof(total->reason));
		}
	}
	result->run_count++;
	return 0;
}

/* A long double holds every 64-bit count exactly. */
static void average(struct event_result *event)
{
	const int64_t *values = event->runs.values;
	uint32_t count = event->runs.count;
	long double sum = 0, squares = 0;

	event->min = event->max = values[0];
	for (uint32_t run = 0; run < count; run++) {
		sum += (long double)values[run];
		event->min = values[run] < event->min ? values[run] : event->min;
		event->max = values[run] > event->max ? values[run] : event->max;
	}

	long double mean = sum / count;
	for (uint32_t run = 0; run < count; run++)
		squares += ((long double)values[run] - mean) * ((long double)values[run] - mean);
	event->value = (int64_t)(mean + (mean < 0 ? -0.5L : 0.5L));
	if (count > 1)
		event->runs.stddev = statistics_square_root((double)squares / (count - 1));
}

void result_average_runs(struct result *result)
{
	foreach (total, result->totals) {
		total->enabled_ns /= result->run_count;
		total->running_ns /= result->run_count;
		total->value = total->min = total->max = TARE_NO_VALUE;
		total->runs.stddev = NO_NUMBER;
		if (total->quality != TARE_INVALID)
			average(total);
	}
}

void event_subtract(struct event_result *later, const struct event_result *earlier)
{
	later->enabled_ns -= earlier->enabled_ns;
	later->running_ns -= earlier->running_ns;
	if (later->quality == TARE_INVALID)
		return;
	if (earlier->quality == TARE_INVALID)
		event_invalidate(later, "%s", earlier->reason);
	else if (later->quality == TARE_ESTIMATED && later->enabled_ns &&
		 (!later->running_ns || later->value < earlier->value))
		event_invalidate(later, "the counter was shared, and ran too little in this "
					"interval; ask for fewer events, or longer intervals");
	else
		later->value -= earlier->value;
}
