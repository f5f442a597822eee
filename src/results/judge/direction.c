/* Whether more of a metric is better. Google Benchmark's JSON does not say so of its counters. */
#include "judge.h"

#include "base/words.h"

#include <ctype.h>
#include <stdio.h>

/* A rate is computed from the time, so the two agree to as many digits as the file has. */
#define MAX_DISAGREEMENT 1e-4
#define MIN_TELLING_CHANGE 1e-3
/* Of the change in time, how much an average of rates may fail to mirror. */
#define MAX_UNMIRRORED_SHARE 0.1

static bool is_listed(const char *name, const char *list)
{
	char word[EVENT_NAME_BYTES];

	while (words_next(&list, word, sizeof(word)))
		if (words_equal(word, name))
			return true;
	return false;
}

static bool is_event_of(const char *metric, const char *list)
{
	char name[EVENT_NAME_BYTES];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(metric, ":"), metric);
	return is_listed(name, list);
}

bool metric_is_steady(const char *metric)
{
	return is_event_of(metric, "instructions branches branch-instructions taken-branches "
				   "conditional-branches calls loads stores");
}

static bool is_known_rate(const char *metric)
{
	return is_listed(metric, "bytes_per_second items_per_second ipc");
}

static bool is_own_counter(const struct figure *figure)
{
	return figure->is_counter && !is_known_rate(figure->metric) &&
	       !metric_is_steady(figure->metric) &&
	       !is_event_of(figure->metric, "cycles branch-misses cache-misses cache-references");
}

/* "rowsPerSec", "rows_per_sec" and "rows/sec" all become " rows per sec ". */
static void split_name(char *words, const char *name)
{
	*words++ = ' ';
	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		if (*at == '/')
			words += sprintf(words, " per ");
		else
			*words++ = isalpha(*at) ? (char)tolower(*at) : ' ';
		if (islower(at[0]) && isupper(at[1]))
			*words++ = ' ';
	}
	memcpy(words, " ", 2);
}

static bool has_word_of(const char *words, const char *list)
{
	char word[EVENT_NAME_BYTES];

	while (words_next(&words, word, sizeof(word)))
		if (is_listed(word, list))
			return true;
	return false;
}

/*
 * A mean of rates, or a rate of work that varies, falls only roughly as the time rises. A rise is
 * no such sign, since a cost may have been traded for time.
 */
static bool fell_as_time_rose(const struct timed_value *old, const struct timed_value *new)
{
	double change = 1 - old->cpu_ns / new->cpu_ns;
	double work_ratio = new->value *new->cpu_ns / (old->value * old->cpu_ns);

	return __builtin_fabs(work_ratio - 1) < change * MAX_UNMIRRORED_SHARE;
}

static bool seems_a_gain(const struct figure *old, const struct figure *new)
{
	char words[EVENT_NAME_BYTES * sizeof(" per ")];

	split_name(words, old->metric);
	if (has_word_of(words, "miss misses error errors failure failures fault faults loss drop "
			       "drops inv inverse"))
		return false;
	for (const char *per = words; (per = strstr(per, " per ")); per++) {
		const char *rest = per + strlen(" per");
		char unit[EVENT_NAME_BYTES];

		if (words_next(&rest, unit, sizeof(unit)) &&
		    is_listed(unit, "s sec second ms us ns min minute cycle"))
			return true;
	}
	return fell_as_time_rose(&old->first, &new->first) ||
	       has_word_of(words, "rate throughput bandwidth speed speedup ipc flops mflops gflops "
				  "tflops mips iops qps rps tps fps bps mbps gbps hz khz mhz ghz");
}

/* Above 0 if the value moved exactly against the time, below if exactly with it, and else 0. */
static int relate_to_time(double value_ratio, double time_ratio)
{
	if (!(__builtin_fabs(time_ratio - 1) > MIN_TELLING_CHANGE))
		return 0;
	if (__builtin_fabs(value_ratio * time_ratio - 1) < MAX_DISAGREEMENT)
		return 1;
	return __builtin_fabs(value_ratio / time_ratio - 1) < MAX_DISAGREEMENT ? -1 : 0;
}

/* Google Benchmark divides by the CPU time, unless it is told to use the real time. */
static int relate(const struct timed_value *one, const struct timed_value *other)
{
	double ratio = other->value / one->value;
	int by_cpu = relate_to_time(ratio, other->cpu_ns / one->cpu_ns);

	return by_cpu ? by_cpu : relate_to_time(ratio, other->real_ns / one->real_ns);
}

bool direction_is_guessed(const struct figure *figure, const struct metrics *metrics)
{
	return is_own_counter(figure) && !metrics->gains;
}

bool direction_is_upward(const struct figure *old, const struct figure *new,
			 const struct metrics *metrics)
{
	if (is_known_rate(old->metric) ||
	    (metrics->gains && is_listed(old->metric, metrics->gains)))
		return true;
	if (!direction_is_guessed(old, metrics))
		return false;

	/* Repetitions still tell when the two sides do different amounts of work. */
	int relation = relate(&old->first, &old->last);
	relation = relation ? relation : relate(&new->first, &new->last);
	relation = relation ? relation : relate(&old->first, &new->first);
	return relation ? relation > 0 : seems_a_gain(old, new);
}
