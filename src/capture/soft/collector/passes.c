/* Keeps the descriptions of a stream's traces, as passes and steps. */
#include "stream.h"

/* More than the largest code cache has. */
#define MAX_PASSES (RECORDING_MAX_ROUTES - 1)

void step_add_counts(const struct journal_step *step, uint64_t runs, uint64_t taken,
		     uint64_t values[SOFT_EVENTS])
{
	if (step->is_void)
		return;
	values[SOFT_INSTRUCTIONS] += runs;
	values[SOFT_BRANCHES] += step->kind >= JOURNAL_CONDITIONAL ? runs : 0;
	values[SOFT_TAKEN_BRANCHES] += taken;
	values[SOFT_CONDITIONAL_BRANCHES] += step->kind == JOURNAL_CONDITIONAL ? runs : 0;
	values[SOFT_CALLS] +=
		step->kind == JOURNAL_CALL || step->kind == JOURNAL_INDIRECT_CALL ? runs : 0;
	if (step->kind == JOURNAL_REPEATED)
		return;
	values[SOFT_LOADS] += runs * step->loads;
	values[SOFT_STORES] += runs * step->stores;
}

uint64_t step_weight(const struct journal_step *step, bool was_taken, uint32_t event)
{
	uint64_t values[SOFT_EVENTS] = { 0 };

	step_add_counts(step, 1, was_taken, values);
	return values[event];
}

static void complete(const struct stream *stream, struct pass *pass)
{
	const struct collector_settings *settings = &stream->collector->settings;
	const struct code_step *steps = &stream->steps[pass->first_step];

	if (!pass->steps)
		return;
	pass->last_kind = steps[pass->steps - 1].what.kind;
	pass->target = steps[pass->steps - 1].target;
	for (uint32_t i = 0; settings->mode == RECORDING_SAMPLED && i < pass->steps; i++)
		pass->sampled_weight += (uint16_t)step_weight(
			&steps[i].what, step_was_taken(pass, steps, i), settings->events[0]);
}

static bool reserve(struct stream *stream, size_t passes, size_t steps)
{
	if (array_reserve(&stream->passes, &stream->pass_capacity, passes,
			  sizeof(*stream->passes)) &&
	    array_reserve(&stream->steps, &stream->step_capacity, steps, sizeof(*stream->steps)))
		return true;
	return stream_run_out_of_memory(stream);
}

bool passes_reset(struct stream *stream)
{
	if (!reserve(stream, MADE_UP_PASSES, MADE_UP_PASSES))
		return false;
	memset(stream->passes, 0, stream->pass_count * sizeof(*stream->passes));
	stream->pass_count = stream->step_count = MADE_UP_PASSES;
	stream->counters.count = 0;
	map_clear(&stream->made_up);
	return true;
}

static void define_steps(struct stream *stream, const struct journal_trace *trace,
			 const struct journal_step *described)
{
	struct code_step *steps = &stream->steps[stream->step_count];

	for (uint32_t i = 0; i < trace->step_count; i++) {
		steps[i] = (struct code_step){ .pc = trace->pc +
						     (uint64_t)(int64_t)described[i].pc_offset,
					       .what = described[i] };
		if (i && steps[i - 1].what.is_taken)
			steps[i - 1].target = steps[i].pc;
	}
}

/* Exits are numbered in order, from just above 0. */
static bool are_next(const struct stream *stream, size_t first, size_t count)
{
	return first >= stream->pass_count && first <= stream->pass_count + MADE_UP_PASSES &&
	       first + count <= MAX_PASSES;
}

bool passes_define(struct stream *stream, const void *data, size_t bytes)
{
	const struct journal_trace *trace = data;
	const struct journal_exit *exits = (const struct journal_exit *)(trace + 1);

	if (bytes < sizeof(*trace) || trace->step_count > JOURNAL_MAX_STEPS ||
	    bytes != sizeof(*trace) + trace->exit_count * sizeof(*exits) +
			     trace->step_count * sizeof(struct journal_step))
		return stream_break(stream);

	size_t first = (size_t)trace->first_exit + MADE_UP_PASSES;
	if (!are_next(stream, first, trace->exit_count))
		return stream_break(stream);
	if (!reserve(stream, first + trace->exit_count, stream->step_count + trace->step_count))
		return false;
	define_steps(stream, trace, (const struct journal_step *)(exits + trace->exit_count));
	for (uint32_t i = 0; i < trace->exit_count; i++) {
		struct pass *pass = &stream->passes[first + i];
		struct code_step *steps = &stream->steps[stream->step_count];

		if (exits[i].steps > trace->step_count)
			return stream_break(stream);
		*pass = (struct pass){ .entry = trace->pc,
				       .first_step = (uint32_t)stream->step_count,
				       .steps = (uint8_t)exits[i].steps,
				       .turns_off = i + 1u < trace->exit_count };
		if (pass->steps && step_was_taken(pass, steps, pass->steps - 1u))
			steps[pass->steps - 1].target = exits[i].target;
		complete(stream, pass);
	}
	stream->pass_count = first + trace->exit_count;
	stream->step_count += trace->step_count;
	return true;
}

bool passes_define_pair(struct stream *stream, const struct journal_pair *pair)
{
	size_t index = (size_t)pair->exit + MADE_UP_PASSES;
	size_t indirect = (size_t)pair->indirect_exit + MADE_UP_PASSES;

	if (!are_next(stream, index, 1) || indirect >= stream->pass_count ||
	    !kind_is_indirect(stream->passes[indirect].last_kind))
		return stream_break(stream);
	if (!reserve(stream, index + 1, 0))
		return false;

	struct pass *pass = &stream->passes[index];
	*pass = stream->passes[indirect];
	pass->target = pair->target;
	pass->runs = 0;
	pass->is_pair = true;
	stream->pass_count = index + 1;
	return true;
}

bool passes_take_values(struct stream *stream, uint64_t first, const uint64_t *values, size_t count)
{
	if (first > stream->counters.count || count > stream->counters.count - first)
		return stream_break(stream);
	for (size_t i = 0; i < count; i++) {
		struct counter *counter = &stream->counters.items[first + i];

		/* A trace is described after its counter, and before it runs. */
		if (counter->pass >= stream->pass_count || values[i] <= counter->seen)
			continue;
		stream->passes[counter->pass].runs += values[i] - counter->seen;
		counter->seen = values[i];
	}
	return true;
}

void passes_read_counters(struct stream *stream)
{
	size_t count = stream->is_broken ? 0 : stream->counters.count;
	uint64_t *values = count ? malloc(count * sizeof(*values)) : NULL;

	if (count && !values)
		stream_run_out_of_memory(stream);
	if (!values)
		return;
	for (size_t i = 0; i < count; i++)
		values[i] = __atomic_load_n(&stream->journal->counters[i], __ATOMIC_ACQUIRE);
	if (__atomic_load_n(&stream->journal->epoch, __ATOMIC_ACQUIRE) == stream->epoch)
		passes_take_values(stream, 0, values, count);
	free(values);
}

static bool is_same_step(const struct code_step *a, const struct code_step *b)
{
	return a->pc == b->pc && a->target == b->target && a->what.kind == b->what.kind &&
	       a->what.length == b->what.length && a->what.is_taken == b->what.is_taken &&
	       a->what.loads == b->what.loads && a->what.stores == b->what.stores;
}

/* `step` is the pass's own, or NULL if it has a trace's. */
static uint32_t make_up(struct stream *stream, struct pass pass, const struct code_step *step)
{
	uint32_t number = pass.first_step * 2 + (step && step->what.is_taken);
	uint64_t key = pass.entry << 7 | pass.steps;

	for (uint32_t row; (row = map_find(&stream->made_up, number, key)); key++) {
		const struct pass *found = &stream->passes[row - 1];

		if (found->entry == pass.entry && found->steps == pass.steps &&
		    (step ? found->first_step == row - 1 &&
				     is_same_step(&stream->steps[row - 1], step)
			  : found->first_step == pass.first_step))
			return row - 1;
	}
	if (stream->made_up.count == MADE_UP_PASSES) {
		stream_settle(stream);
		map_clear(&stream->made_up);
	}

	uint32_t index = stream->made_up.count;
	map_insert(&stream->made_up, number, key);
	if (step) {
		stream->steps[index] = *step;
		pass.first_step = index;
	}
	complete(stream, &pass);
	stream->passes[index] = pass;
	return index;
}

uint32_t passes_cut_short(struct stream *stream, const struct pass *whole, uint32_t steps)
{
	return make_up(stream,
		       (struct pass){ .entry = whole->entry,
				      .first_step = whole->first_step,
				      .steps = (uint8_t)steps },
		       NULL);
}

uint32_t passes_of_instruction(struct stream *stream, const struct journal_instruction *ran)
{
	bool is_direct = ran->step.is_taken && !kind_is_indirect(ran->step.kind);
	bool has_retired = ran->step.kind != JOURNAL_REPEATED || ran->next_pc != ran->pc;
	const struct code_step step = { ran->pc, is_direct ? ran->next_pc : 0, ran->step };

	return make_up(stream, (struct pass){ .entry = ran->pc, .steps = has_retired }, &step);
}
