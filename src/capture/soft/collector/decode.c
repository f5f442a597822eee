/* The loop over a journal's records. There is a copy of it for each kind of recording. */
#include "stream.h"

#define WORD_BYTES sizeof(uint32_t)
#define MAX_NOTE_BYTES (sizeof(struct journal_look) + JOURNAL_LOOK_BYTES)
#define HOT static inline __attribute__((always_inline))

_Static_assert(sizeof(struct journal_mapping) <= MAX_NOTE_BYTES, "a mapping must fit");

struct job {
	enum recording_mode mode; /* 0 while the stream is muted */
	bool follows_calls;
};

static inline uint64_t read64(const uint8_t *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static void add_surplus(struct stream *stream, uint32_t step, uint32_t event, uint64_t amount)
{
	struct surplus *surplus = &stream->surplus;

	if (step > JOURNAL_MAX_STEPS || event < SOFT_LOADS || event >= SOFT_EVENTS ||
	    surplus->amounts[step][event] + amount < amount) {
		stream_break(stream);
		return;
	}
	if (amount && !surplus->amounts[step][event])
		surplus->places[surplus->count++] = (uint16_t)JOURNAL_PLACE(step, event);
	surplus->amounts[step][event] += amount;
}

static void charge(struct stream *stream, uint64_t pc, uint32_t event, uint64_t amount)
{
	stream->collector->result.totals[event] += amount;
	if (amount && stream->collector->settings.mode == RECORDING_EXACT)
		map_entry(&stream->extras, stream->calls.node, EXTRA_KEY(pc, event))->count +=
			amount;
}

/* A step may lie just past the pass: one that faulted among its elements. */
static void take_surplus(struct stream *stream, const struct pass *pass)
{
	struct surplus *surplus = &stream->surplus;

	while (surplus->count) {
		uint32_t place = surplus->places[--surplus->count];
		uint32_t event = place >> 8;
		uint64_t *amount = &surplus->amounts[place & UINT8_MAX][event];
		size_t index = (size_t)pass->first_step + (place & UINT8_MAX);
		const struct code_step *step =
			&stream->steps[index < stream->step_count ? index : 0];

		if (event == SOFT_LOADS) {
			charge(stream, step->pc, SOFT_LOADS, *amount * step->what.loads);
			charge(stream, step->pc, SOFT_STORES, *amount * step->what.stores);
		} else {
			charge(stream, step->pc, event, *amount);
		}
		*amount = 0;
	}
}

static __attribute__((noinline)) uint32_t enter_call(struct stream *stream, const struct pass *pass,
						     uint64_t target, uint64_t stack)
{
	const struct code_step *step = &stream->steps[pass->first_step + pass->steps - 1];
	const struct call call = { step->pc, target, step->what.length,
				   (uint8_t)branch_kind_of(pass->last_kind) };

	return calls_enter(&stream->calls, &call, stack);
}

/* `visit` is the pass's on the present path, if it has been looked up already. */
HOT void follow_transfer(struct stream *stream, uint32_t index, struct visit *visit,
			 uint64_t target, uint64_t stack)
{
	const struct pass *pass = &stream->passes[index];

	if (pass->last_kind == JOURNAL_RETURN) {
		calls_return(&stream->calls, target, stack);
	} else if (pass->last_kind == JOURNAL_INDIRECT_JUMP) {
		calls_jump(&stream->calls, target, stack);
	} else if (pass->last_kind == JOURNAL_CALL || pass->last_kind == JOURNAL_INDIRECT_CALL) {
		if (!visit)
			visit = visits_get(&stream->visits, stream->calls.node, index);
		if (!calls_repeat(&stream->calls, visit->callee, target, stack))
			visit->callee = enter_call(stream, pass, target, stack);
	}
}

HOT void count_down(struct stream *stream, const struct pass *pass)
{
	if (pass->sampled_weight < stream->left && !stream->surplus.count)
		stream->left -= pass->sampled_weight;
	else
		samples_walk(stream, pass);
}

HOT void add_route(struct stream *stream, uint32_t index)
{
	if (__builtin_expect(!stream->passes[index].has_route, 0))
		routes_describe(stream, index);
	stream->routes[stream->route_count++] = index;
	if (stream->route_count == BUFFERED_ROUTES)
		routes_flush(stream, true);
}

HOT void take_pass(struct stream *stream, struct job job, uint32_t index, uint32_t tag,
		   uint64_t target, uint64_t stack)
{
	struct visit *visit = NULL;

	if (job.mode != RECORDING_EXACT || !job.follows_calls)
		stream->passes[index].runs++;
	if (job.mode == RECORDING_SAMPLED)
		count_down(stream, &stream->passes[index]);
	if (__builtin_expect(stream->surplus.count != 0, 0))
		take_surplus(stream, &stream->passes[index]);
	if (job.mode == RECORDING_TRACE) {
		add_route(stream, index);
		stream->latest_target = target;
	}
	if (job.mode == RECORDING_EXACT && tag & JOURNAL_WITH_TARGET)
		map_entry(&stream->targets, index, target)->count++;
	if (job.mode == RECORDING_EXACT && job.follows_calls) {
		visit = visits_get(&stream->visits, stream->calls.node, index);
		visit->count++;
	}
	if (job.follows_calls && tag & JOURNAL_WITH_STACK)
		follow_transfer(stream, index, visit,
				tag & JOURNAL_WITH_TARGET ? target : stream->passes[index].target,
				stack);
}

static struct job job_of(const struct stream *stream)
{
	const struct collector_settings *settings = &stream->collector->settings;

	return stream->is_muted ? (struct job){ 0 }
				: (struct job){ settings->mode, settings->wants_call_paths };
}

void decode_pass(struct stream *stream, uint32_t index, uint64_t target, uint64_t stack)
{
	uint32_t tag = kind_is_indirect(stream->passes[index].last_kind) ? JOURNAL_WITH_TARGET : 0;

	if (!stream->is_muted)
		take_pass(stream, job_of(stream), index, tag | (stack ? JOURNAL_WITH_STACK : 0),
			  target, stack);
}

/* Stops at a record of another kind. One that begins before `end` lies within the journal. */
HOT const uint8_t *take_passes(struct stream *stream, struct job job, const uint8_t *at,
			       const uint8_t *end)
{
	size_t pass_count = stream->pass_count;

	while (at < end) {
		uint32_t word = __atomic_load_n((const uint32_t *)at, __ATOMIC_RELAXED);
		uint32_t index = (word >> JOURNAL_TAG_BITS) + MADE_UP_PASSES;
		uint64_t target = read64(at + WORD_BYTES);

		if (word & JOURNAL_MISS || index >= pass_count)
			break;
		at += WORD_BYTES + (word & JOURNAL_WITH_TARGET) * sizeof(target);

		uint64_t stack = read64(at);
		if (job.follows_calls || !job.mode)
			at += (word & JOURNAL_WITH_STACK) * (sizeof(stack) / JOURNAL_WITH_STACK);
		if (job.mode)
			take_pass(stream, job, index, word, target, stack);
	}
	return at;
}

static const uint8_t *take_passes_for_job(struct stream *stream, const uint8_t *at,
					  const uint8_t *end)
{
	struct job job = job_of(stream);

	if (job.mode == RECORDING_EXACT && job.follows_calls)
		return take_passes(stream, (struct job){ RECORDING_EXACT, true }, at, end);
	if (job.mode == RECORDING_EXACT)
		return take_passes(stream, (struct job){ RECORDING_EXACT, false }, at, end);
	if (job.mode == RECORDING_TRACE)
		return take_passes(stream, (struct job){ RECORDING_TRACE, false }, at, end);
	return take_passes(stream, job, at, end);
}

/* Gives what follows the note, or `at` again if the stream has stalled or broken. */
static const uint8_t *take_note(struct stream *stream, uint32_t number, const uint8_t *at,
				const uint8_t *end)
{
	uint64_t copy[MAX_NOTE_BYTES / sizeof(uint64_t) + 2];
	size_t bytes = number >> 8;

	if (bytes > MAX_NOTE_BYTES || bytes % WORD_BYTES || bytes >= (size_t)(end - at)) {
		stream_break(stream);
		return at;
	}
	/* Any string in it is then sure to end. */
	memcpy(copy, at + WORD_BYTES, bytes);
	((char *)copy)[bytes] = '\0';
	return stream_take_note(stream, number & UINT8_MAX, copy, bytes) ? at + WORD_BYTES + bytes
									 : at;
}

/* Gives NULL at the end of the segment. */
static const uint8_t *take_other(struct stream *stream, const uint8_t *at, const uint8_t *end)
{
	uint32_t word = __atomic_load_n((const uint32_t *)at, __ATOMIC_RELAXED);
	uint32_t number = word >> JOURNAL_TAG_BITS;

	switch (word & ((1u << JOURNAL_TAG_BITS) - 1)) {
	case JOURNAL_MISS:
		add_surplus(stream, number & UINT8_MAX, number >> 8, !stream->is_muted);
		return at + WORD_BYTES;
	case JOURNAL_ELEMENTS:
		add_surplus(stream, number, SOFT_LOADS,
			    stream->is_muted ? 0 : read64(at + WORD_BYTES));
		return at + WORD_BYTES + sizeof(uint64_t);
	case JOURNAL_NOTE:
		return take_note(stream, number, at, end);
	case JOURNAL_END_OF_SEGMENT:
		return NULL;
	default:
		stream_break(stream);
		return at;
	}
}

void decode_records(struct stream *stream, uint32_t limit)
{
	const uint8_t *ring = stream->journal->ring;
	uint32_t segment_end =
		(stream->position / JOURNAL_SEGMENT_BYTES + 1) * JOURNAL_SEGMENT_BYTES;
	bool is_last_segment = limit >= stream->position && limit < segment_end;
	const uint8_t *end = ring + (is_last_segment ? limit : segment_end);
	const uint8_t *at = ring + stream->position;

	stream->is_stalled = false;
	stream->awaited_ticket = 0;
	while (at && at < end && !stream->is_broken && !stream->is_stalled) {
		at = take_passes_for_job(stream, at, end);
		if (at < end)
			at = take_other(stream, at, end);
	}
	if (at ? at > end || (at == end && !is_last_segment) : is_last_segment)
		stream_break(stream);
	stream->position = at ? (uint32_t)(at - ring) : segment_end % JOURNAL_RING_BYTES;
}
