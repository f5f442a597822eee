#include "figures.h"

#include "base/words.h"

#include <stdio.h>

static const char *usual_spelling(const char *metric)
{
	static const char *const spellings[][2] = {
		{ "time", "time" },	    { "real_time", "time" }, { "cpu-time", "cpu-time" },
		{ "cpu_time", "cpu-time" }, { "cycles", "cycles" },  { "ipc", "ipc" },
	};

	for (size_t i = 0; i < ARRAY_COUNT(spellings); i++)
		if (words_equal(metric, spellings[i][0]))
			return spellings[i][1];
	return metric;
}

int metrics_read(struct metrics *metrics, const char *list)
{
	char word[EVENT_NAME_BYTES];

	while (words_next(&list, word, sizeof(word))) {
		if (metrics->count == TARE_MAX_EVENTS)
			return fail(TARE_ETOOMANY, "too many events; give at most %u",
				    TARE_MAX_EVENTS);
		if (*word == '@')
			return fail(TARE_EINVAL, "'%s' is a preset; name each event to compare",
				    word);
		snprintf(metrics->names[metrics->count++], sizeof(word), "%s",
			 usual_spelling(word));
	}
	return 0;
}

bool metric_is_time(const char *metric)
{
	return !strcmp(metric, "time") || !strcmp(metric, "cpu-time");
}
