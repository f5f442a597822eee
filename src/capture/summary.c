/* The line that `tare record` and `tare trace` end with. */
#include "recorder.h"

static void add_count(struct text *text, uint64_t count, const char *one, const char *many)
{
	char number[NUMBER_BYTES];

	text_printf(text, "%s %s", text_number(number, (int64_t)count), count == 1 ? one : many);
}

static void add_profile(struct text *text, const char *event, const struct recording_total *total,
			const struct recording_tally *tally)
{
	char number[NUMBER_BYTES];

	if (total->quality == TARE_INVALID)
		text_add(text, "an incomplete profile");
	else
		text_printf(
			text, "a profile of %s %s (%s%s)", text_number(number, total->value), event,
			tare_quality_name(total->quality),
			tally->has_unknown_callers
				? "; some callers are unknown, so functions' totals are estimated"
				: "");
}

static void add_samples(struct text *text, const struct recorder *recorder,
			const struct recording_tally *tally)
{
	const struct event_list *list = &recorder->plan.events;

	add_count(text, tally->samples, "sample", "samples");
	for (uint32_t i = 0; i < (recorder->plan.backend->traces ? 1 : list->count); i++)
		text_printf(text, "%s%s", i ? "," : " of ", list->events[i].name);
	text_add(text, ", ");
	add_count(text, tally->losses[LOSS_SAMPLES], "lost", "lost");
	if (!tally->losses[LOSS_THROTTLED])
		return;
	text_add(text, ", throttled ");
	add_count(text, tally->losses[LOSS_THROTTLED], "time", "times");
}

static void add_trace(struct text *text, const struct recording_tally *tally)
{
	if (tally->losses[LOSS_OVERWRITTEN])
		text_add(text, "the last ");
	add_count(text, tally->branches, "branch", "branches");
	text_add(text, " of ");
	add_count(text, tally->threads, "thread", "threads");
	/* A gap is of an unknown size. */
	text_add(text, tally->losses[LOSS_BRANCHES] ? ", some lost" : ", 0 lost");
}

static void add_timeline(struct text *text, const struct recording_tally *tally)
{
	add_count(text, tally->frames, "frame mark", "frame marks");
	text_add(text, " and ");
	add_count(text, tally->marks - tally->frames, "region mark", "region marks");
}

void recorder_summarize(struct text *text, const struct recorder *recorder,
			const struct recording_tally *tally, const struct recording_end *end,
			const char *path)
{
	enum recording_mode mode = recorder->mode;

	text_add(text, "tare: recorded ");
	if (mode == RECORDING_EXACT)
		add_profile(text, recorder->plan.events.events[0].name, &end->totals[0], tally);
	else if (mode == RECORDING_SAMPLED)
		add_samples(text, recorder, tally);
	else if (mode == RECORDING_TRACE)
		add_trace(text, tally);
	if (mode != RECORDING_TIMELINE && tally->marks)
		text_add(text, ", with ");
	if (mode == RECORDING_TIMELINE || tally->marks)
		add_timeline(text, tally);
	text_printf(text, ", on the %s backend, in '", recorder->backend->name);
	text_add_visible(text, path);
	text_add(text, "' (");
	add_count(text, tally->file_bytes, "byte", "bytes");
	text_add(text, ")\n");
}
