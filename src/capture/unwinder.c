#include "unwinder.h"

#include "capture.h"

#define PLACE_BITS 13
#define LEAST_NOTED_PERCENT 1.0

/* What is known of an address of code. */
struct place {
	struct recording_origin origin;
	uint64_t address;
	struct unwind_rules rules;
	bool is_mapped;
};

struct unwinder {
	struct code *code;
	uint64_t sample_count, cut_count, astray_count;
	uint64_t chain[RECORDING_MAX_CHAIN];
	struct place places[1u << PLACE_BITS];
};

struct unwinder *unwinder_create(struct code *code)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

	code->is_for_unwinding = true;
	if (unwinder)
		unwinder->code = code;
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	for (size_t i = 0; unwinder && i < ARRAY_COUNT(unwinder->places); i++)
		free(unwinder->places[i].rules.row);
	free(unwinder);
}

static const struct place *place_at(struct unwinder *unwinder,
				    const struct recording_origin *origin, uint64_t address)
{
	struct place *place =
		&unwinder->places[(address + origin->space) * GOLDEN_RATIO >> (64 - PLACE_BITS)];
	struct symbols *symbols;

	if (place->address == address && place->origin.space == origin->space &&
	    place->origin.stamp == origin->stamp)
		return place;
	free(place->rules.row);
	*place = (struct place){ .origin = *origin, .address = address };
	place->is_mapped = code_locate(unwinder->code, origin, &address, &symbols);
	place->rules = unwind_rules_at(symbols, address);
	return place;
}

/* Fills the chain from `*count` on. */
static enum unwind_outcome follow(struct unwinder *unwinder, const struct user_stack *stack,
				  const struct recording_origin *origin, uint32_t *count)
{
	const struct place *place = place_at(unwinder, origin, stack->registers[UNWIND_RIP]);
	struct unwind_frame frame = { .stack = stack };

	memcpy(frame.registers, stack->registers, sizeof(frame.registers));
	while (*count < RECORDING_MAX_CHAIN) {
		uint64_t top = frame.registers[UNWIND_RSP];
		bool was_interrupted = place->rules.is_after_signal;

		unwind_leave(&frame, &place->rules);
		if (frame.outcome)
			return frame.outcome;

		/* Readers take the byte before an address for the call, as is done here. */
		uint64_t address = frame.registers[UNWIND_RIP] + was_interrupted;
		place = place_at(unwinder, origin, address - 1);
		if (!place->is_mapped || (frame.registers[UNWIND_RSP] < top && !was_interrupted))
			return UNWIND_IS_ASTRAY;
		unwinder->chain[(*count)++] = address + place->rules.is_after_signal;
	}
	return UNWIND_IS_CUT;
}

/* Frame pointers pass over the functions that keep none, so their chain is a part of the true one.
 */
static bool add_outer_callers(struct unwinder *unwinder, const struct recording_sample *sample,
			      uint32_t *count)
{
	bool ends_alike = false;
	uint32_t next = 0;

	for (uint32_t i = 0; i < *count; i++) {
		ends_alike =
			next < sample->chain_count && sample->chain[next] == unwinder->chain[i];
		next += ends_alike;
	}
	if (!ends_alike)
		return false;

	uint32_t first = next;
	while (next < sample->chain_count && *count < RECORDING_MAX_CHAIN &&
	       place_at(unwinder, &sample->origin, sample->chain[next] - 1)->is_mapped)
		unwinder->chain[(*count)++] = sample->chain[next++];
	return next > first;
}

void unwind_sample(struct unwinder *unwinder, const struct user_stack *stack,
		   struct recording_sample *sample)
{
	uint32_t count = 0;

	if (sample->flags & SAMPLE_IN_KERNEL)
		unwinder->chain[count++] = stack->registers[UNWIND_RIP];

	enum unwind_outcome outcome = follow(unwinder, stack, &sample->origin, &count);
	if (outcome == UNWIND_IS_CUT && !add_outer_callers(unwinder, sample, &count))
		unwinder->cut_count++;
	unwinder->astray_count += outcome == UNWIND_IS_ASTRAY;
	unwinder->sample_count++;
	sample->chain = unwinder->chain;
	sample->chain_count = count;
}

void unwinder_note(const struct unwinder *unwinder, struct notes *notes)
{
	if (!unwinder || !unwinder->sample_count)
		return;

	uint64_t short_count = unwinder->cut_count + unwinder->astray_count;
	double percent = 100 * (double)short_count / (double)unwinder->sample_count;
	struct text note = { 0 };
	if (percent < LEAST_NOTED_PERCENT)
		return;
	text_printf(&note,
		    "%.0f%% of the call paths lack their outer callers, whose totals are low: ",
		    percent);
	if (symbols_load_libraries())
		text_printf(&note, "%s.", tare_last_error());
	else if (unwinder->cut_count >= unwinder->astray_count)
		text_printf(&note,
			    "the stack was deeper than its copy. Raise --stack-bytes, up to %u.",
			    CAPTURE_MAX_STACK_BYTES);
	else
		text_add(&note, "some code has neither unwind tables nor frame pointers.");
	notes_take(notes, &note);
}
