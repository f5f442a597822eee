/* The records that describe translated code, and say which of it ran. */
#include "ring.h"
#include "soft/engine/stops.h"

#define INVERSE_OF_SALT UINT64_C(0xf1de83e19937733d)

void journal_forget_range(struct engine *engine, uint64_t start, uint64_t end)
{
	struct journal_writer *writer = &engine->journal;

	for (uint32_t i = 0; i < writer->mapping_count && i < ARRAY_COUNT(writer->mappings); i++)
		if (writer->mappings[i].start < end && start < writer->mappings[i].end)
			writer->mappings[i].end = 0;
}

static void describe_mapping(struct engine *engine, uint64_t pc)
{
	struct journal_writer *writer = &engine->journal;
	struct journal_mapping mapping;

	for (uint32_t i = 0; i < writer->mapping_count && i < ARRAY_COUNT(writer->mappings); i++)
		if (code_range_has(&writer->mappings[i], pc))
			return;
	if (!host_describe_mapping(pc, &mapping))
		return;
	writer->mappings[writer->mapping_count++ % ARRAY_COUNT(writer->mappings)] =
		(struct code_range){ mapping.start, mapping.end, CODE_STABLE };
	journal_note(engine, JOURNAL_MAPPING, &mapping,
		     offsetof(struct journal_mapping, path) + string_bytes(mapping.path));
	/* The reader should look at the file while it is still there. */
	journal_publish(engine);
	journal_wake_reader(writer->pool);
}

static struct journal_step step_of(const struct shape *shape, int32_t pc_offset, bool is_taken)
{
	static const uint8_t kinds[SHAPE_RETURN + 1] = {
		[SHAPE_REP] = JOURNAL_REPEATED,
		[SHAPE_JCC] = JOURNAL_CONDITIONAL,
		[SHAPE_LOOP] = JOURNAL_CONDITIONAL,
		[SHAPE_JUMP] = JOURNAL_JUMP,
		[SHAPE_CALL] = JOURNAL_CALL,
		[SHAPE_JUMP_INDIRECT] = JOURNAL_INDIRECT_JUMP,
		[SHAPE_CALL_INDIRECT] = JOURNAL_INDIRECT_CALL,
		[SHAPE_RETURN] = JOURNAL_RETURN,
	};
	uint8_t kind = shape->kind <= SHAPE_RETURN ? kinds[shape->kind] : JOURNAL_PLAIN;

	return (struct journal_step){ .pc_offset = pc_offset,
				      .length = shape->length,
				      .kind = kind & 7u,
				      .is_taken = kind == JOURNAL_CONDITIONAL
							  ? is_taken
							  : kind >= JOURNAL_JUMP,
				      .loads = shape->loads,
				      .stores = shape->stores };
}

/* A marker's lead is left out when its branch is met, unless the trace ends in between. */
static uint32_t count_own_steps(struct engine *engine, const struct path *path)
{
	uint32_t count = path->count;

	while (count && path->end == PATH_GOES_ON &&
	       stop_is_led_by(engine, path->steps[count - 1].pc))
		count--;
	return count;
}

void journal_describe_trace(struct engine *engine, const struct trace *trace,
			    const struct path *path)
{
	if (!engine->journal.is_open)
		return;
	describe_mapping(engine, trace->pc);

	uint32_t own_steps = count_own_steps(engine, path);
	uint8_t *to = begin_note(engine, JOURNAL_TRACE,
				 sizeof(struct journal_trace) +
					 trace->exit_count * sizeof(struct journal_exit) +
					 trace->step_count * sizeof(struct journal_step));
	const struct journal_trace head = { trace->pc, trace->first_exit, trace->exit_count,
					    trace->step_count };

	__builtin_memcpy(to, &head, sizeof(head));
	to += sizeof(head);
	for (uint32_t i = 0; i < trace->exit_count; i++) {
		const struct exit *exit = &engine->exits.at[trace->first_exit + i];

		to = put64(put64(to, exit->kind == EXIT_INDIRECT ? 0 : exit->target), exit->steps);
	}
	for (uint32_t i = 0; i < trace->step_count; i++) {
		const struct step *source = &path->steps[i];
		struct journal_step step =
			step_of(source->shape, (int32_t)(source->pc - path->pc), source->taken);

		step.is_void = i >= own_steps;
		to = put64(to, load64(&step));
	}
	commit(engine, to);
}

uint32_t journal_exit_word(const struct engine *engine, const struct exit *exit)
{
	uint32_t tag = exit->kind == EXIT_INDIRECT ? JOURNAL_WITH_TARGET : JOURNAL_EXIT;

	if (journal_follows_calls(engine) && exit->steps) {
		uint32_t last = engine->traces.at[exit->trace].first_step + exit->steps - 1;

		if (tag || exit->kind == EXIT_PAIR ||
		    engine->shapes.shapes[engine->steps.at[last].shape].kind == SHAPE_CALL)
			tag |= JOURNAL_WITH_STACK;
	}
	return JOURNAL_WORD(tag, exit - engine->exits.at);
}

void journal_note_exit(struct engine *engine, const struct exit *exit)
{
	if (!engine->journal.is_open)
		return;
	if (engine->journal.branches_to_look && engine->exit_id == EXIT_ID_MISS)
		journal_look_at_landing(engine);

	uint8_t *to = reserve(engine, WORD_BYTES + 2 * sizeof(uint64_t));
	struct journal_writer *writer = &engine->journal;

	/* With pairs it is the landing that notes an indirect branch, and this one reached none. */
	writer->missed_exit = 0;
	if (engine->exit_id == EXIT_ID_MISS && journal_has_pairs(engine)) {
		writer->missed_exit =
			(uint32_t)((writer->lookup_key - engine->cpu.rip) * INVERSE_OF_SALT);
		exit = &engine->exits.at[writer->missed_exit];
	}
	if (!exit || !exit->steps || exit->is_noted_in_line)
		return;

	uint32_t word = journal_exit_word(engine, exit);
	to = put32(to, word);
	to = word & JOURNAL_WITH_TARGET ? put64(to, engine->cpu.rip) : to;
	commit(engine, word & JOURNAL_WITH_STACK ? put64(to, engine->cpu.gpr[SOFT_RSP]) : to);
	if (exit->stack_move)
		journal_note_move(engine, exit);
}

struct exit *journal_add_pair(struct engine *engine)
{
	struct journal_writer *writer = &engine->journal;
	const struct journal_pair pair = { engine->cpu.rip, engine->exits.count,
					   writer->missed_exit };
	const struct exit *indirect = &engine->exits.at[pair.indirect_exit];

	table_put(&writer->pair_by_key, writer->lookup_key, pair.exit);
	journal_note(engine, JOURNAL_PAIR, &pair, sizeof(pair));
	engine->exits.at[pair.exit] = (struct exit){ .target = pair.target,
						     .trace = indirect->trace,
						     .steps = indirect->steps,
						     .kind = EXIT_PAIR };
	return &engine->exits.at[engine->exits.count++];
}

/* Misses and elements belong to the next record, so an exit that may have some needs one. */
static bool needs_record(const struct engine *engine, const struct exit *exit)
{
	const struct step_record *steps =
		&engine->steps.at[engine->traces.at[exit->trace].first_step];

	for (uint32_t i = 0; journal_wants_elements(engine) && i < exit->steps; i++)
		if (engine->shapes.shapes[steps[i].shape].kind == SHAPE_REP)
			return true;
	return engine->sim;
}

uint64_t *journal_take_counter(struct engine *engine, const struct exit *exit)
{
	struct journal_writer *writer = &engine->journal;
	const uint32_t exit_id = (uint32_t)(exit - engine->exits.at);

	if (!writer->is_open || !(writer->detail & JOURNAL_COUNTERS) ||
	    writer->counter_count == JOURNAL_MAX_COUNTERS || needs_record(engine, exit))
		return NULL;

	uint64_t *counter = &writer->shared->counters[writer->counter_count++];
	*counter = 0;
	journal_note(engine, JOURNAL_COUNTER, &exit_id, sizeof(exit_id));
	return counter;
}

void journal_note_partial(struct engine *engine, const struct exit *exit, uint32_t steps)
{
	const struct journal_partial partial = { (uint32_t)(exit - engine->exits.at), steps };

	journal_note(engine, JOURNAL_PARTIAL, &partial, sizeof(partial));
}

void journal_note_instruction(struct engine *engine, const struct shape *shape, uint64_t next_pc,
			      uint64_t stack)
{
	uint64_t pc = engine->cpu.rip;

	if (!engine->journal.is_open)
		return;

	const struct journal_instruction instruction = {
		pc, next_pc, stack, step_of(shape, 0, next_pc != pc + shape->length)
	};
	describe_mapping(engine, pc);
	journal_note(engine, JOURNAL_INSTRUCTION, &instruction, sizeof(instruction));
}

void journal_note_miss(struct engine *engine, uint32_t step, enum soft_event event)
{
	if (engine->journal.is_open && engine->journal.events & SOFT_BIT(event))
		commit(engine, put32(reserve(engine, WORD_BYTES),
				     JOURNAL_WORD(JOURNAL_MISS, JOURNAL_PLACE(step, event))));
}

void journal_note_elements(struct engine *engine, const struct shape *shape, uint32_t step,
			   uint64_t count)
{
	if (journal_wants_elements(engine))
		commit(engine, put64(put32(reserve(engine, WORD_BYTES + sizeof(count)),
					   JOURNAL_WORD(JOURNAL_ELEMENTS, step)),
				     shape->address32 ? (uint32_t)count : count));
}

void journal_retract_instruction(struct engine *engine)
{
	if (engine->journal.is_open)
		engine->journal.shared->cursor -= WORD_BYTES + sizeof(struct journal_instruction);
}

void journal_retract_exit(struct engine *engine, const struct exit *exit)
{
	if (!engine->journal.is_open)
		return;

	uint32_t word = journal_exit_word(engine, exit);
	engine->journal.shared->cursor -= WORD_BYTES +
					  (word & JOURNAL_WITH_TARGET ? sizeof(uint64_t) : 0) +
					  (word & JOURNAL_WITH_STACK ? sizeof(uint64_t) : 0);
}
