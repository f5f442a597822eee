/* Finds the instruction at which each Nth event of a thread happened. */
#include "stream.h"

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
	uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static void draw_period(struct stream *stream)
{
	const struct collector_settings *settings = &stream->collector->settings;

	stream->period = settings->period;
	if (settings->jitter)
		stream->period += next_random(&stream->random_state) % (2 * settings->jitter + 1) -
				  settings->jitter;
	stream->left = stream->period;
}

void samples_start(struct stream *stream)
{
	uint64_t ordinal = stream->collector->result.thread_count;

	stream->random_state = stream->collector->settings.seed + (ordinal << 32);
	draw_period(stream);
}

static void take_sample(struct stream *stream, uint64_t address)
{
	struct recording_item item = { .kind = ITEM_SAMPLE,
				       .sample = {
					       .origin = stream->origin,
					       .flags = SAMPLE_NO_SKID,
					       .address = address,
					       .period = stream->period,
					       .path = paths_number(stream, stream->calls.node) } };

	paths_flush(stream);
	stream_write(stream, &item);
	draw_period(stream);
}

static uint64_t surplus_of(const struct stream *stream, const struct code_step *step, uint32_t i,
			   uint32_t event)
{
	const uint64_t *amounts = stream->surplus.amounts[i];

	if (event == SOFT_LOADS || event == SOFT_STORES)
		return amounts[SOFT_LOADS] *
		       (event == SOFT_LOADS ? step->what.loads : step->what.stores);
	return amounts[event];
}

void samples_walk(struct stream *stream, const struct pass *pass)
{
	const struct code_step *steps = &stream->steps[pass->first_step];
	uint32_t event = stream->collector->settings.events[0];

	/* The step after the last may have faulted among its elements. */
	for (uint32_t i = 0; i <= pass->steps && pass->first_step + i < stream->step_count; i++) {
		uint64_t amount = surplus_of(stream, &steps[i], i, event);

		if (i < pass->steps && event < SOFT_EXACT_EVENTS)
			amount +=
				step_weight(&steps[i].what, step_was_taken(pass, steps, i), event);
		while (amount >= stream->left) {
			amount -= stream->left;
			take_sample(stream, steps[i].pc);
		}
		stream->left -= amount;
	}
}
