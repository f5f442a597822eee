/* The models themselves, and the simulators as an observer. */
#include "sim.h"

#include "soft/engine/stops.h"

/* Line numbers stay below this: addresses have at most 57 bits, and lines at least 16 bytes. */
#define LLC_EPOCH_STEP (UINT64_C(1) << 54)

/* A step's simulation, in the trace's own last exit and in the link that leads to the trace. */
#define MAX_STEP_SIM_BYTES 384u

#pragma GCC visibility push(hidden)
extern const char sim_help_data[], sim_help_line[], sim_help_fetch[], sim_help_string[],
	sim_help_branch[];
/* The helpers call these. `last_place` is the offset in `lines` for the access's last byte. */
void sim_access_data(struct sim *sim, uint64_t line, uint32_t last_place);
void sim_access_line(struct sim *sim, uint64_t line);
void sim_fetch_line(struct sim *sim, uint64_t line);
void sim_access_string(struct sim *sim, uint64_t operation_index);
void sim_note_branch_miss(struct sim *sim);
#pragma GCC visibility pop

static size_t tag_bytes(const struct sim_last_level *cache)
{
	return page_ceiling(cache->set_count * cache->ways * sizeof(uint64_t));
}

static uint32_t set_count_of(const struct soft_cache *geometry)
{
	return geometry->size_bytes / geometry->line_bytes / geometry->ways;
}

void sim_free(struct engine *engine)
{
	if (!sim_of(engine))
		return;
	host_free(sim_of(engine)->last_level.tags, tag_bytes(&sim_of(engine)->last_level));
	host_discard(sim_of(engine), page_ceiling(sizeof(*sim_of(engine))));
	engine->simulators.models = NULL;
}

static void empty_first_level(struct sim_first_level *cache)
{
	for (uint32_t way = 0; way < cache->set_count * cache->ways; way++) {
		cache->lines[cache->places[way]] = (struct sim_line){ 0, 0 };
		cache->places[way] = SIM_DIRECT_LINES + way;
		cache->lines[SIM_DIRECT_LINES + way].stamp = 0;
	}
}

static int configure(struct engine *engine, const struct soft_config *former)
{
	const struct soft_cache *geometries = engine->config.caches;
	struct sim *sim = engine->simulators.place;
	struct sim_last_level *last = &sim->last_level;
	bool is_wanted = engine->config.events & SOFT_SIM_EVENTS;

	if (is_wanted && sim_of(engine) && soft_same_caches(former, &engine->config))
		return 0;
	sim_free(engine);
	if (!is_wanted)
		return 0;
	last->ways = geometries[SOFT_LLC].ways;
	last->line_shift = (uint32_t)__builtin_ctz(geometries[SOFT_LLC].line_bytes);
	last->set_count = set_count_of(&geometries[SOFT_LLC]);
	last->set_mask = last->set_count & (last->set_count - 1) ? 0 : last->set_count - 1;
	last->tags = host_allocate(tag_bytes(last));
	if (!last->tags) {
		engine->config.events &= ~SOFT_SIM_EVENTS;
		return HOST_NO_MEMORY;
	}
	for (uint32_t level = SOFT_L1I; level <= SOFT_L1D; level++) {
		struct sim_first_level *cache = &sim->first_levels[level];

		cache->ways = geometries[level].ways;
		cache->line_shift = (uint32_t)__builtin_ctz(geometries[level].line_bytes);
		cache->set_count = set_count_of(&geometries[level]);
		empty_first_level(cache);
	}
	for (uint32_t i = 0; i < sizeof(sim->transitions); i++) {
		uint32_t counter = i >> 1 & 3;
		bool taken = i & 1;
		uint32_t next = taken ? counter + (counter < 3) : counter - (counter > 0);

		sim->transitions[i] = (uint8_t)(next << 1 | (uint32_t)((counter >= 2) != taken)
								    << SIM_WRONG_SHIFT);
	}
	sim->helpers[HELP_DATA] = sim_help_data;
	sim->helpers[HELP_LINE] = sim_help_line;
	sim->helpers[HELP_FETCH] = sim_help_fetch;
	sim->helpers[HELP_STRING] = sim_help_string;
	sim->helpers[HELP_BRANCH] = sim_help_branch;
	sim->engine = engine;
	sim->totals = engine->counters.zone->totals[0];
	engine->simulators.models = sim;
	return 0;
}

static void chill(struct engine *engine)
{
	struct sim *sim = sim_of(engine);

	if (!sim)
		return;
	sim->waiting_count = 0;
	zero_bytes(&sim->history, offsetof(struct sim, last_level) - offsetof(struct sim, history));
	empty_first_level(&sim->first_levels[SOFT_L1I]);
	empty_first_level(&sim->first_levels[SOFT_L1D]);
	sim->last_level.epoch += LLC_EPOCH_STEP;
	if (!sim->last_level.epoch)
		host_discard(sim->last_level.tags, tag_bytes(&sim->last_level));
}

static inline uint64_t *last_level_set(const struct sim_last_level *cache, uint64_t line)
{
	uint64_t set = __builtin_expect(cache->set_mask != 0, 1) ? line & cache->set_mask
								 : line % cache->set_count;

	return cache->tags + set * cache->ways;
}

static inline void access_last_level(struct sim *sim, uint64_t line)
{
	const struct sim_last_level *cache = &sim->last_level;
	uint64_t tag = line + cache->epoch;
	uint64_t *set = last_level_set(cache, line);
	uint64_t *end = set + cache->ways;

	sim->totals[SOFT_SIM_LLC_REFERENCES]++;
	if (*set == tag)
		return;
	for (uint64_t carried = tag; set < end; set++) {
		uint64_t found = *set;

		*set = carried;
		if (found == tag)
			return;
		carried = found;
	}
	sim->totals[SOFT_SIM_LLC_MISSES]++;
}

void sim_settle(struct sim *sim)
{
	for (uint32_t i = 0; i < sim->waiting_count; i++)
		access_last_level(sim, sim->waiting_lines[i]);
	sim->waiting_count = 0;
}

/* Someone wants to know which instruction missed, so the last level cannot wait. */
static __attribute__((noinline)) void miss_at_once(struct sim *sim, enum soft_event event,
						   uint64_t line)
{
	sim_settle(sim);

	uint64_t earlier_misses = sim->totals[SOFT_SIM_LLC_MISSES];
	access_last_level(sim, line);
	journal_note_miss(sim->engine, sim->step, event);
	journal_note_miss(sim->engine, sim->step, SOFT_SIM_LLC_REFERENCES);
	if (sim->totals[SOFT_SIM_LLC_MISSES] != earlier_misses)
		journal_note_miss(sim->engine, sim->step, SOFT_SIM_LLC_MISSES);
}

/* The last level's tags are seldom in the real cache, so they are fetched now and read later. */
static inline void miss_first_level(struct sim *sim, enum soft_event event, uint64_t address)
{
	uint64_t line = address >> sim->last_level.line_shift;

	sim->totals[event]++;
	if (__builtin_expect(sim->engine->journal.is_open | (sim->engine->alarms.events != 0), 0)) {
		miss_at_once(sim, event, line);
		return;
	}
	if (sim->waiting_count == ARRAY_COUNT(sim->waiting_lines))
		sim_settle(sim);
	__builtin_prefetch(last_level_set(&sim->last_level, line));
	sim->waiting_lines[sim->waiting_count++] = line;
}

/* The stamp, with the way in its low bits. */
static inline uint64_t age_of(const struct sim_first_level *cache, const uint32_t *places,
			      uint32_t way)
{
	return cache->lines[places[way]].stamp + way;
}

static inline __attribute__((always_inline)) uint32_t
oldest_way(const struct sim_first_level *cache, const uint32_t *places)
{
	uint64_t oldest = UINT64_MAX, oldest_odd = UINT64_MAX;

	/* Two chains of comparisons finish sooner than one. */
	if (cache->ways == 8) {
#pragma GCC unroll 4
		for (uint32_t way = 0; way < 8; way += 2) {
			oldest = lesser(oldest, age_of(cache, places, way));
			oldest_odd = lesser(oldest_odd, age_of(cache, places, way + 1));
		}
	} else {
		for (uint32_t way = 0; way < cache->ways; way++)
			oldest = lesser(oldest, age_of(cache, places, way));
	}
	return lesser(oldest, oldest_odd) % SIM_STAMP_STEP;
}

/* Gives the way that has the line in its own place, or the number of ways. Renews the hint. */
static __attribute__((noinline)) uint32_t find_displaced(struct sim_first_level *cache,
							 uint32_t set, uint64_t line)
{
	const struct sim_line *own = &cache->lines[SIM_DIRECT_LINES + set * cache->ways];
	uint32_t found = cache->ways, alike = 0;

	for (uint32_t way = 0; way < cache->ways; way++) {
		found = own[way].number == line ? way : found;
		alike += !((own[way].number ^ line) % SIM_DIRECT_LINES);
	}
	cache->has_displaced[line % SIM_DIRECT_LINES] = alike > (found < cache->ways);
	return found;
}

static __attribute__((noinline)) void displace(struct sim_first_level *cache, uint32_t set,
					       uint32_t place)
{
	uint32_t way = set * cache->ways;

	while (cache->places[way] != place)
		way++;
	cache->places[way] = SIM_DIRECT_LINES + way;
	cache->lines[SIM_DIRECT_LINES + way] = cache->lines[place];
	cache->has_displaced[place] = true;
}

/* For a line that is not in its direct place. */
static inline __attribute__((always_inline)) void
bring_in(struct sim *sim, enum soft_cache_level level, uint64_t line)
{
	struct sim_first_level *cache = &sim->first_levels[level];
	uint32_t set = (uint32_t)line & (cache->set_count - 1);
	uint32_t place = line % SIM_DIRECT_LINES;
	uint32_t *places = &cache->places[(size_t)set * cache->ways];
	uint32_t way = cache->has_displaced[place] ? find_displaced(cache, set, line) : cache->ways;
	/* Read first: a branch on it is then settled long before the oldest way is known. */
	bool is_place_taken = cache->lines[place].number;

	if (way == cache->ways) {
		miss_first_level(sim, level == SOFT_L1I ? SOFT_SIM_L1I_MISSES : SOFT_SIM_L1D_MISSES,
				 line << cache->line_shift);
		way = oldest_way(cache, places);
	}
	cache->lines[places[way]].number = 0;
	if (is_place_taken && places[way] != place)
		displace(cache, set, place);
	places[way] = place;
	cache->lines[place] = (struct sim_line){ line, sim->clock += SIM_STAMP_STEP };
}

static inline __attribute__((always_inline)) void
access_line(struct sim *sim, enum soft_cache_level level, uint64_t line)
{
	struct sim_line *direct = &sim->first_levels[level].lines[line % SIM_DIRECT_LINES];

	/* Line 0 stands for none. A masked access can name it without faulting. */
	if (direct->number == line || !line)
		direct->stamp = sim->clock += SIM_STAMP_STEP;
	else
		bring_in(sim, level, line);
}

__attribute__((noinline)) void sim_access_line(struct sim *sim, uint64_t line)
{
	access_line(sim, SOFT_L1D, line);
}

void sim_access_data(struct sim *sim, uint64_t line, uint32_t last_place)
{
	if (last_place / sizeof(struct sim_line) != line % SIM_DIRECT_LINES)
		sim_access_line(sim, line++);
	access_line(sim, SOFT_L1D, line);
}

void sim_fetch_line(struct sim *sim, uint64_t line)
{
	access_line(sim, SOFT_L1I, line);
}

void sim_access_string(struct sim *sim, uint64_t operation_index)
{
	const struct sim_operation *operation =
		&sim->engine->simulators.operations.at[operation_index];
	const uint64_t *slots = sim->slots;
	uint32_t shift = sim->first_levels[SOFT_L1D].line_shift;
	uint64_t before = slots[operation->base] + slots[operation->segment];
	uint64_t after = slots[operation->index] + slots[operation->segment];

	sim->step = operation->step;
	if (after > before) {
		for (uint64_t line = before >> shift; line <= (after - 1) >> shift; line++)
			sim_access_line(sim, line);
	} else if (after < before && !operation->address32) {
		uint64_t lowest = (after + operation->last_byte + 1) >> shift;

		for (uint64_t line = ((before + operation->last_byte) >> shift) + 1;
		     line-- > lowest;)
			sim_access_line(sim, line);
	}
}

static void run_data(struct sim *sim, const struct sim_operation *operation)
{
	const uint64_t *slots = sim->slots;
	uint32_t shift = sim->first_levels[SOFT_L1D].line_shift;
	uint64_t address = slots[operation->base] + (slots[operation->index] << operation->shift) +
			   operation->value;

	address = (operation->address32 ? (uint32_t)address : address) + slots[operation->segment];
	for (uint64_t line = address >> shift; line <= (address + operation->last_byte) >> shift;
	     line++)
		sim_access_line(sim, line);
}

void sim_note_branch_miss(struct sim *sim)
{
	journal_note_miss(sim->engine, sim->step, SOFT_SIM_BRANCH_MISSES);
}

static void judge_guess(struct sim *sim, bool was_wrong)
{
	sim->totals[SOFT_SIM_BRANCH_MISSES] += was_wrong;
	if (was_wrong)
		sim_note_branch_miss(sim);
}

static void run_conditional(struct sim *sim, uint64_t pc, bool taken)
{
	uint8_t *counter = &sim->counters[(sim->history ^ sim_hash(pc)) % SIM_COUNTERS];

	*counter = sim->transitions[*counter + taken];
	judge_guess(sim, *counter >> SIM_WRONG_SHIFT);
	sim->history = sim->history * 2 + taken;
}

static void run_indirect(struct sim *sim, uint64_t pc, uint32_t target)
{
	uint32_t *entry = &sim->targets[(sim->target_history ^ sim_hash(pc)) % SIM_TARGETS];

	judge_guess(sim, *entry != target);
	*entry = target;
	sim->target_history = sim->target_history << SIM_TARGET_HISTORY_SHIFT ^ target ^
			      target >> SIM_TARGET_FOLD_SHIFT;
}

static void run_operation(struct engine *engine, const struct exit *exit,
			  const struct sim_operation *operation)
{
	struct sim *sim = sim_of(engine);

	sim->step = operation->step;
	switch ((enum sim_kind)operation->kind) {
	case SIM_FETCH:
		break;
	case SIM_DATA:
		run_data(sim, operation);
		break;
	case SIM_STRING:
		sim_access_string(sim, (uint64_t)(operation - engine->simulators.operations.at));
		break;
	case SIM_CONDITIONAL:
		run_conditional(sim, operation->value, sim_was_taken(engine, exit, operation));
		break;
	case SIM_INDIRECT:
		run_indirect(sim, operation->value, (uint32_t)engine->cpu.rip);
		break;
	case SIM_CALL:
		sim->return_top = (sim->return_top + 1) % SIM_RETURNS;
		sim->returns[sim->return_top] = (uint32_t)operation->value;
		break;
	case SIM_RETURN:
		judge_guess(sim, sim->returns[sim->return_top] != (uint32_t)engine->cpu.rip);
		sim->return_top = (sim->return_top - 1) % SIM_RETURNS;
		break;
	}
}

/* Simulates an exit's first `steps` instructions. An indirect branch's target is in `cpu.rip`. */
static void run(struct engine *engine, const struct exit *exit, uint32_t steps)
{
	const struct sim_operation *end, *first = sim_operations(engine, exit, steps, &end);

	/* Fetching runs ahead of the data, as it does in a processor. */
	for (const struct sim_operation *each = first; each < end; each++) {
		sim_of(engine)->step = each->step;
		if (each->kind == SIM_FETCH)
			sim_fetch_line(sim_of(engine), each->value);
	}
	for (; first < end; first++)
		run_operation(engine, exit, first);
	sim_settle(sim_of(engine));
}

static void take_exit(struct engine *engine, const struct exit *exit)
{
	if (exit)
		run(engine, exit, exit->steps);
}

/* An indirect branch has simulated its trace already, unless it went straight to the stop. */
static void reach_stop(struct engine *engine, const struct exit *exit, uint32_t steps)
{
	if (exit->kind != EXIT_INDIRECT || stop_at(engine, engine->cpu.rip))
		run(engine, exit, steps);
}

static void take_instruction(struct engine *engine, const struct shape *shape, uint64_t next_pc,
			     uint64_t stack)
{
	struct sim *sim = sim_of(engine);
	uint32_t shift = sim->first_levels[SOFT_L1I].line_shift;
	uint64_t pc = engine->cpu.rip;

	(void)next_pc, (void)stack;
	sim->step = 0;
	for (uint64_t line = pc >> shift; line <= (pc + shape->length - 1) >> shift; line++)
		sim_fetch_line(sim, line);
	sim_settle(sim);
}

static void place(struct engine *engine, uint64_t *next)
{
	struct simulators *state = &engine->simulators;
	uint32_t operations = 4 * engine->traces.capacity;

	state->place = engine_carve(next, sizeof(struct sim));
	state->spans = engine_carve(next, engine->traces.capacity * sizeof(*state->spans));
	CARVE_POOL(state->operations, next, operations);
}

static bool join(const struct engine *engine, struct observer_needs *needs)
{
	if (!sim_of(engine))
		return false;
	/* Where traces end has a slight effect on the last level. */
	needs->keeps_traces_long = needs->refuses_in_line = true;
	needs->step_code_bytes += MAX_STEP_SIM_BYTES;
	return true;
}

static void flush(struct engine *engine)
{
	engine->simulators.operations.count = 0;
}

static bool has_room(struct engine *engine)
{
	return HAS_ROOM(engine->simulators.operations, MAX_STEPS * MAX_STEP_OPERATIONS);
}

const struct observer simulators_observer = {
	.place = place,
	.configure = configure,
	.join = join,
	.chill = chill,
	.flush = flush,
	.destroy = sim_free,
	.hooks = { .has_room = has_room,
		   .begin_trace = sim_begin_trace,
		   .before_step = sim_record_before,
		   .after_step = sim_record_after,
		   .open_exit = sim_open_exit,
		   .emit_exit = sim_emit_exit,
		   .finish_link = sim_emit_detours,
		   .take_exit = take_exit,
		   .take_part = run,
		   .reach_stop = reach_stop,
		   .take_instruction = take_instruction },
};
