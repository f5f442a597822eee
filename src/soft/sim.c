/* The models themselves. */
#include "sim.h"

/* Line numbers stay below this: addresses have at most 57 bits, and lines at least 16 bytes. */
#define LLC_EPOCH_STEP (UINT64_C(1) << 54)

_Static_assert(offsetof(struct sim, branch_misses) == 40 && offsetof(struct sim, counters) == 48,
	       "sim_helpers.S has these offsets");

#pragma GCC visibility push(hidden)
extern const char sim_help_data[], sim_help_fetch[], sim_help_string[];
extern const char sim_help_taken[], sim_help_not_taken[];
/* The helpers call these. `last_offset` is where in `latest` the last byte's set is. */
void sim_access_data(struct sim *sim, uint64_t line, uint32_t last_offset);
void sim_fetch_line(struct sim *sim, uint64_t line);
void sim_access_string(struct sim *sim, uint64_t operation_index);
#pragma GCC visibility pop

static size_t tag_bytes(const struct sim_cache *cache)
{
	return cache->set_count * cache->ways * sizeof(uint64_t);
}

static size_t latest_bytes(const struct sim_cache *cache)
{
	return cache->set_count << cache->line_shift;
}

/* Gives the end. The first-level caches come first, and the last level starts on a page. */
static uint64_t lay_out(struct sim_cache *caches, const struct soft_config *config, uint64_t next)
{
	for (uint32_t level = 0; level < SOFT_CACHE_LEVELS; level++) {
		const struct soft_cache *geometry = &config->caches[level];
		struct sim_cache *cache = &caches[level];

		cache->ways = geometry->ways;
		cache->line_shift = (uint32_t)__builtin_ctz(geometry->line_bytes);
		cache->set_count = geometry->size_bytes / geometry->line_bytes / geometry->ways;
		next = page_ceiling(next);
		cache->latest = pointer_to(next);
		next += level == SOFT_LLC ? 0 : latest_bytes(cache);
		cache->tags = pointer_to(next);
		next += tag_bytes(cache);
	}
	return page_ceiling(next);
}

void sim_free(struct engine *engine)
{
	if (engine->sim)
		kernel_free(engine->sim, engine->sim->bytes);
	engine->sim = NULL;
}

int sim_configure(struct engine *engine)
{
	struct sim_cache sizes[SOFT_CACHE_LEVELS];

	sim_free(engine);
	if (!(engine->config.events & SOFT_SIM_EVENTS))
		return 0;

	size_t bytes = lay_out(sizes, &engine->config, sizeof(struct sim));
	struct sim *sim = kernel_allocate(bytes);
	if (!sim)
		return -ENOMEM;
	lay_out(sim->caches, &engine->config, (uint64_t)(sim + 1));
	sim->helpers[HELP_DATA] = sim_help_data;
	sim->helpers[HELP_FETCH] = sim_help_fetch;
	sim->helpers[HELP_STRING] = sim_help_string;
	sim->helpers[HELP_TAKEN] = sim_help_taken;
	sim->helpers[HELP_NOT_TAKEN] = sim_help_not_taken;
	sim->branch_misses = &engine->counters.zone->totals[0][SOFT_SIM_BRANCH_MISSES];
	sim->engine = engine;
	sim->bytes = bytes;
	engine->sim = sim;
	engine->sim_stack_top = sim_stack_top(engine);
	return 0;
}

void sim_chill(struct sim *sim)
{
	zero_bytes(sim->counters, offsetof(struct sim, caches) - offsetof(struct sim, counters));
	for (uint32_t level = SOFT_L1I; level <= SOFT_L1D; level++)
		zero_bytes(sim->caches[level].latest,
			   latest_bytes(&sim->caches[level]) + tag_bytes(&sim->caches[level]));
	sim->llc_epoch += LLC_EPOCH_STEP;
	if (!sim->llc_epoch)
		kernel_discard(sim->caches[SOFT_LLC].tags,
			       page_ceiling(tag_bytes(&sim->caches[SOFT_LLC])));
}

/* Moves the tag to the front of its set, and tells if it was not there. */
static inline bool misses(uint64_t *set, uint32_t ways, uint64_t tag)
{
	uint64_t carried = tag;

	for (uint32_t way = 0; way < ways; way++) {
		uint64_t found = set[way];

		set[way] = carried;
		if (found == tag)
			return false;
		carried = found;
	}
	return true;
}

static inline bool misses_first_level(const struct sim_cache *cache, uint64_t line)
{
	uint64_t set = line & (cache->set_count - 1);

	*(uint64_t *)(cache->latest + (set << cache->line_shift)) = line;
	return misses(cache->tags + set * cache->ways, cache->ways, line);
}

static bool misses_last_level(const struct sim *sim, uint64_t address)
{
	const struct sim_cache *cache = &sim->caches[SOFT_LLC];
	uint64_t line = address >> cache->line_shift;
	uint64_t set = cache->set_count & (cache->set_count - 1) ? line % cache->set_count
								 : line & (cache->set_count - 1);

	return misses(cache->tags + set * cache->ways, cache->ways, line + sim->llc_epoch);
}

/* An access that spans two lines is one reference and at most one miss, at each level. */
static inline void access_lines(const struct sim *sim, enum soft_cache_level level, uint64_t line,
				bool spans_two)
{
	const struct sim_cache *cache = &sim->caches[level];
	bool first_missed = misses_first_level(cache, line);
	bool second_missed = spans_two && misses_first_level(cache, line + 1);

	if (!first_missed && !second_missed)
		return;

	uint64_t *totals = sim->branch_misses - SOFT_SIM_BRANCH_MISSES;
	first_missed = first_missed && misses_last_level(sim, line << cache->line_shift);
	second_missed = second_missed && misses_last_level(sim, (line + 1) << cache->line_shift);
	totals[level == SOFT_L1I ? SOFT_SIM_L1I_MISSES : SOFT_SIM_L1D_MISSES]++;
	totals[SOFT_SIM_LLC_REFERENCES]++;
	totals[SOFT_SIM_LLC_MISSES] += first_missed || second_missed;
}

void sim_access_data(struct sim *sim, uint64_t line, uint32_t last_offset)
{
	const struct sim_cache *cache = &sim->caches[SOFT_L1D];

	access_lines(sim, SOFT_L1D, line,
		     (line & (cache->set_count - 1)) != last_offset >> cache->line_shift);
}

void sim_fetch_line(struct sim *sim, uint64_t line)
{
	access_lines(sim, SOFT_L1I, line, false);
}

void sim_access_string(struct sim *sim, uint64_t operation_index)
{
	const struct sim_operation *operation = &sim->engine->operations.at[operation_index];
	const uint64_t *slots = sim->engine->sim_slots;
	uint32_t shift = sim->caches[SOFT_L1D].line_shift;
	uint64_t before = slots[operation->base] + slots[operation->segment];
	uint64_t after = slots[operation->index] + slots[operation->segment];

	if (after > before) {
		for (uint64_t line = before >> shift; line <= (after - 1) >> shift; line++)
			access_lines(sim, SOFT_L1D, line, false);
	} else if (after < before && !operation->address32) {
		uint64_t lowest = (after + operation->last_byte + 1) >> shift;

		for (uint64_t line = ((before + operation->last_byte) >> shift) + 1;
		     line-- > lowest;)
			access_lines(sim, SOFT_L1D, line, false);
	}
}

static void run_data(struct sim *sim, const struct sim_operation *operation)
{
	const uint64_t *slots = sim->engine->sim_slots;
	uint32_t shift = sim->caches[SOFT_L1D].line_shift;
	uint64_t address = slots[operation->base] + (slots[operation->index] << operation->shift) +
			   operation->value;

	address = (operation->address32 ? (uint32_t)address : address) + slots[operation->segment];
	access_lines(sim, SOFT_L1D, address >> shift,
		     address >> shift != (address + operation->last_byte) >> shift);
}

static void run_conditional(struct sim *sim, uint64_t pc, bool taken)
{
	uint8_t *counter = &sim->counters[(sim->history ^ sim_hash(pc)) % SIM_COUNTERS];

	*sim->branch_misses += (*counter >= 2) != taken;
	if (*counter != (taken ? 3 : 0))
		*counter = (uint8_t)(taken ? *counter + 1 : *counter - 1);
	sim->history = sim->history * 2 + taken;
}

static void run_indirect(struct sim *sim, uint64_t pc, uint32_t target)
{
	uint32_t *entry = &sim->targets[(sim->target_history ^ sim_hash(pc)) % SIM_TARGETS];

	*sim->branch_misses += *entry != target;
	*entry = target;
	sim->target_history = sim->target_history << SIM_TARGET_HISTORY_SHIFT ^ target ^
			      target >> SIM_TARGET_FOLD_SHIFT;
}

void sim_run(struct engine *engine, const struct exit *exit, uint32_t steps)
{
	const struct trace *trace = &engine->traces.at[exit->trace];
	struct sim *sim = engine->sim;

	for (uint32_t i = trace->first_operation;
	     i < trace->first_operation + trace->operation_count; i++) {
		const struct sim_operation *operation = &engine->operations.at[i];

		if (operation->step >= steps)
			return;
		switch ((enum sim_kind)operation->kind) {
		case SIM_FETCH:
			sim_fetch_line(sim, operation->value);
			break;
		case SIM_DATA:
			run_data(sim, operation);
			break;
		case SIM_STRING:
			sim_access_string(sim, i);
			break;
		case SIM_CONDITIONAL:
			run_conditional(sim, operation->value,
					sim_was_taken(engine, exit, operation));
			break;
		case SIM_INDIRECT:
			run_indirect(sim, operation->value, (uint32_t)engine->cpu.rip);
			break;
		case SIM_CALL:
			sim->return_top = (sim->return_top + 1) % SIM_RETURNS;
			sim->returns[sim->return_top] = (uint32_t)operation->value;
			break;
		case SIM_RETURN:
			*sim->branch_misses +=
				sim->returns[sim->return_top] != (uint32_t)engine->cpu.rip;
			sim->return_top = (sim->return_top - 1) % SIM_RETURNS;
			break;
		}
	}
}

void sim_fetch_instruction(struct engine *engine, uint64_t pc, uint32_t length)
{
	uint32_t shift = engine->sim->caches[SOFT_L1I].line_shift;

	for (uint64_t line = pc >> shift; line <= (pc + length - 1) >> shift; line++)
		sim_fetch_line(engine->sim, line);
}
