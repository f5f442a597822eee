/* The journal as an observer: the records that describe translated code, and say what ran. */
#include "ring.h"
#include "soft/engine/stops.h"

/* The slack holds the elements of this many repeated instructions, and two exits. */
#define MAX_REPEATED 12u
#define INVERSE_OF_SALT UINT64_C(0xf1de83e19937733d)

static void forget_range(struct engine *engine, uint64_t start, uint64_t end)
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

static void describe_trace(struct engine *engine, const struct trace *trace,
			   const struct path *path)
{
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

	if (journal_follows_calls(engine) && exit->steps &&
	    (tag || exit->kind == EXIT_KEYED ||
	     engine_step_shape(engine, exit, exit->steps - 1u)->kind == SHAPE_CALL))
		tag |= JOURNAL_WITH_STACK;
	return JOURNAL_WORD(tag, exit - engine->exits.at);
}

/* Leaves room for translated code to write. */
static void take_exit(struct engine *engine, const struct exit *exit)
{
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
	if (!exit || !exit->steps || exit->is_in_line)
		return;

	uint32_t word = journal_exit_word(engine, exit);
	to = put32(to, word);
	to = word & JOURNAL_WITH_TARGET ? put64(to, engine->cpu.rip) : to;
	commit(engine, word & JOURNAL_WITH_STACK ? put64(to, engine->cpu.gpr[SOFT_RSP]) : to);
	if (exit->stack_move)
		journal_note_move(engine, exit);
}

static void take_part(struct engine *engine, const struct exit *exit, uint32_t steps)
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

static void take_elements(struct engine *engine, const struct shape *shape, uint32_t step,
			  uint64_t count)
{
	(void)shape;
	if (journal_wants_elements(engine))
		commit(engine, put64(put32(reserve(engine, WORD_BYTES + sizeof(count)),
					   JOURNAL_WORD(JOURNAL_ELEMENTS, step)),
				     count));
}

static void take_back(struct engine *engine, const struct exit *exit)
{
	size_t bytes = sizeof(struct journal_instruction);

	if (exit)
		bytes = sizeof(uint64_t) * (journal_follows_calls(engine) ? 2 : 1);
	engine->journal.shared->cursor -= WORD_BYTES + bytes;
}

/* An exit that adds to a counter might never write again. */
static void finish_link(struct engine *engine)
{
	journal_publish(engine);
	journal_steer_lookups(engine);
}

static bool has_room(struct engine *engine)
{
	return !journal_has_pairs(engine) || table_reserve(&engine->journal.pair_by_key, 1);
}

static bool lacks_landing(const struct engine *engine)
{
	const struct journal_writer *writer = &engine->journal;

	return writer->missed_exit && !table_find(&writer->pair_by_key, writer->lookup_key);
}

static void place(struct engine *engine, uint64_t *next)
{
	*next += -*next % JOURNAL_SEGMENT_BYTES;
	engine->journal.shared = engine_carve(next, JOURNAL_BYTES);
}

static bool join(const struct engine *engine, struct observer_needs *needs)
{
	if (!engine->journal.is_open)
		return false;
	needs->ends_at_branches |= (engine->journal.detail & JOURNAL_EACH_BRANCH) != 0;
	if (journal_wants_elements(engine)) {
		needs->counts_elements = true;
		needs->max_repeated = MAX_REPEATED;
	}
	if (journal_follows_calls(engine)) {
		needs->find_stack_move = journal_stack_move;
		needs->emit_before_move = journal_emit_before_move;
	}
	if (journal_has_pairs(engine)) {
		needs->lookup_key = &engine->journal.lookup_key;
		needs->lacks_landing = lacks_landing;
		needs->emit_landing = journal_emit_landing;
	}
	return true;
}

static void destroy(struct engine *engine)
{
	table_clear(&engine->journal.pair_by_key);
}

const struct observer journal_observer = {
	.place = place,
	.join = join,
	.flush = journal_note_flush,
	.destroy = destroy,
	.hooks = { .has_room = has_room,
		   .emit_elements = journal_emit_elements,
		   .end_trace = describe_trace,
		   .emit_guard = journal_emit_guard,
		   .emit_exit = journal_emit_exit,
		   .emit_lookup = journal_emit_lookup,
		   .finish_link = finish_link,
		   .take_exit = take_exit,
		   .take_part = take_part,
		   .reach_stop = take_part,
		   .take_back = take_back,
		   .take_elements = take_elements,
		   .take_instruction = journal_note_instruction,
		   .forget_range = forget_range },
};
