/* Lays out, empties and frees an engine. */
#include "engine.h"

#include "emit.h"

#define DEFAULT_CODE_BYTES (96u << 20)
#define STACK_BYTES (192u << 10)
/* In a region, native signal handlers run on the stack when they interrupt the engine. */
#define SHARED_STACK_BYTES (1u << 20)
#define HUGE_PAGE_BYTES (UINT64_C(2) << 20)
#define FIXED_CODE_BYTES 128u
/* The longest translation of one instruction, with its exit, is well under this. */
#define MAX_STEP_CODE_BYTES 256u
/* A trace's own, and those met in looking past its end for a marker. */
#define MAX_NEW_SHAPES (MAX_STEPS + 24)

#define CHECK_OFFSET(field, offset)                                                                \
	_Static_assert(offsetof(struct engine, field) == (offset), #field)
CHECK_OFFSET(cpu.rflags, ENGINE_RFLAGS);
CHECK_OFFSET(cpu.rip, ENGINE_RIP);
CHECK_OFFSET(resume_at, ENGINE_RESUME_AT);
CHECK_OFFSET(stack_top, ENGINE_STACK_TOP);
CHECK_OFFSET(dispatch, ENGINE_DISPATCH);
CHECK_OFFSET(tail, ENGINE_TAIL);
CHECK_OFFSET(exit_id, ENGINE_EXIT_ID);
CHECK_OFFSET(attention, ENGINE_ATTENTION);

void *engine_carve(uint64_t *next, size_t bytes)
{
	void *start = pointer_to(*next);

	*next += page_ceiling(bytes);
	return start;
}

/*
 * Places the parts from `base` on and gives the end. The pools are sized so that ordinary code
 * fills them at about the same time; only what is touched takes memory.
 */
static uint64_t lay_out(struct engine *engine, uint64_t base, const struct engine_mode *mode,
			uint32_t code_bytes)
{
	uint64_t next = base + PAGE_BYTES;

	engine_carve(&next, mode->is_intermittent ? SHARED_STACK_BYTES : STACK_BYTES);
	engine->stack_top = next;
	engine_carve(&next, mode->host_bytes);
	engine->traces.capacity = code_bytes / 128; /* the observers go by this */
	for (uint32_t i = 0; i < OBSERVERS; i++)
		if (observers[i]->place && !(mode->idle_observers & 1u << i))
			observers[i]->place(engine, &next);
	engine->shapes.capacity = (uint32_t)lesser(code_bytes / 32, MAX_SHAPES);
	engine->shapes.shapes = engine_carve(&next, engine->shapes.capacity * sizeof(struct shape));
	CARVE_POOL(engine->traces, &next, engine->traces.capacity);
	CARVE_POOL(engine->exits, &next, code_bytes / 32);
	CARVE_POOL(engine->steps, &next, code_bytes / 12);
	CARVE_POOL(engine->pieces, &next, code_bytes / 48);
	CARVE_POOL(engine->pages, &next, code_bytes / 4096);
	CARVE_POOL(engine->literals, &next, code_bytes / 96);
	engine->snapshots = engine_carve(
		&next, mode->is_intermittent ? engine->pages.capacity * PAGE_BYTES : 0);
	/* The twin table and the twin miss handler each lie LOOKUP_BYTES below the real one. */
	engine_carve(&next, LOOKUP_BYTES);
	engine->lookup = engine_carve(&next, LOOKUP_BYTES);
	engine_carve(&next, LOOKUP_BYTES);
	engine->code = engine_carve(&next, code_bytes);
	engine->code_end = engine->code + code_bytes;
	engine->exit_stubs = engine_carve(&next, (size_t)engine->exits.capacity * EXIT_STUB_BYTES);
	return next;
}

/*
 * mov rax, [saved rax]; mov rcx, [saved rcx]; mov dword [exit_id], MISS; jmp enter
 */
static void emit_miss_handler(struct engine *engine, uint8_t *at)
{
	engine->cursor = at;
	emit_restore(engine, SOFT_RAX);
	emit_restore(engine, SOFT_RCX);
	emit_store_constant(engine, &engine->exit_id, EXIT_ID_MISS);
	emit_jump(engine, engine->enter);
}

/*
 * enter: mov [saved rbx], rbx; mov rbx, engine; jmp gate_enter
 * tail:  mov rbx, [saved rbx]; jmp [resume_at]
 */
static void emit_fixed_code(struct engine *engine)
{
	engine->cursor = engine->enter = engine->code + FIXED_CODE_BYTES / 2;
	emit_spill(engine, SOFT_RBX);
	emit_move_constant(engine, SOFT_RBX, (uint64_t)engine);
	emit_jump_absolute(engine, (uint64_t)gate_enter);
	engine->tail = engine_run_address(engine, engine->cursor);
	emit_restore(engine, SOFT_RBX);
	emit_jump_through(engine, &engine->resume_at);
	emit_miss_handler(engine, engine->code);
	emit_miss_handler(engine, engine->code - LOOKUP_BYTES);
}

static void start_empty(struct engine *engine)
{
	engine->cursor = engine->first_trace_code = engine->code + FIXED_CODE_BYTES;
	engine_divert_lookups(engine, false);
	engine->traces.count = engine->steps.count = engine->pages.count = 1;
	engine->pieces.count = engine->literals.count = 0;
	engine->exits.count = FIRST_EXIT_ID;
	engine->checked_pages = 0;
}

/* All that runs: from the twin miss handler to the last exit stub. */
static size_t cache_bytes(const struct engine *engine)
{
	return page_ceiling((uint64_t)engine->exit_stubs - (uint64_t)engine->code + LOOKUP_BYTES +
			    (uint64_t)engine->exits.capacity * EXIT_STUB_BYTES);
}

static int map_two_views(struct engine *engine)
{
	engine->run_distance = cache_bytes(engine);
	return host_map_two_views(engine->code - LOOKUP_BYTES, engine->run_distance);
}

static struct engine *map_engine(const struct engine_mode *mode, uint32_t code_bytes,
				 bool has_two_views, int *error)
{
	struct engine sizes;
	size_t bytes = lay_out(&sizes, 0, mode, code_bytes) + MAX_PLACE_ALIGNMENT;

	if (has_two_views)
		bytes += cache_bytes(&sizes);

	/*
	 * The kernel aligns a large mapping to 2 MB, so one of such a size leaves no gap above it,
	 * and the libraries lie in the same place whatever is counted.
	 */
	if (!mode->siblings || code_bytes > HUGE_PAGE_BYTES)
		bytes += -bytes % HUGE_PAGE_BYTES;

	uint8_t *mapping = host_allocate_engine(bytes);

	*error = HOST_NO_MEMORY;
	if (!mapping)
		return NULL;

	struct engine *engine = pointer_to((uint64_t)mapping + sizes.stack_top);
	lay_out(engine, (uint64_t)mapping, mode, code_bytes);
	engine->mapping = mapping;
	engine->mapping_bytes = bytes;

	uint8_t *executable = engine->code - LOOKUP_BYTES;
	*error = has_two_views
			 ? map_two_views(engine)
			 : host_allow_code(executable, (size_t)(mapping + bytes - executable));
	if (!*error)
		return engine;
	host_free(mapping, bytes);
	return NULL;
}

/* Under a cap on address space, an engine takes about a hundredth of it, and later ones less. */
static uint32_t default_code_bytes(uint32_t siblings)
{
	uint64_t share = host_memory_limit() / 512 / (1 + siblings / 4);

	if (share >= DEFAULT_CODE_BYTES)
		return DEFAULT_CODE_BYTES;
	return (uint32_t)page_ceiling(share) + SOFT_MIN_CODE_BYTES;
}

struct engine *engine_create(const struct engine_mode *mode, const struct soft_config *config,
			     int *error)
{
	uint32_t code_bytes =
		config->code_bytes ? config->code_bytes : default_code_bytes(mode->siblings);
	bool has_two_views = false;
	struct engine *engine;

	while (!(engine = map_engine(mode, code_bytes, has_two_views, error))) {
		/* Between regions, a fork would go unseen and leave two processes one cache. */
		if (*error != HOST_NO_MEMORY && !has_two_views && !mode->is_intermittent) {
			has_two_views = true;
			continue;
		}
		code_bytes /= 4;
		if (*error != HOST_NO_MEMORY || code_bytes < SOFT_MIN_CODE_BYTES)
			return NULL;
	}
	engine->mode = *mode;
	engine->config = *config;
	engine->dispatch = mode->dispatch;
	engine->shapes.call_decoder = mode->call_library;
	shapes_empty(&engine->shapes);
	emit_fixed_code(engine);
	*error = observers_configure(engine, config);
	start_empty(engine);
	if (!*error)
		return engine;
	engine_destroy(engine);
	return NULL;
}

void engine_prefault(struct engine *engine)
{
	const struct {
		const void *start;
		size_t kilobytes;
	} parts[] = { { engine->code, 140 },	     { engine->exit_stubs, 64 },
		      { engine->exits.at, 128 },     { engine->steps.at, 136 },
		      { engine->traces.at, 72 },     { engine->pieces.at, 16 },
		      { engine->shapes.shapes, 20 }, { engine->lookup, LOOKUP_BYTES >> 10 } };

	/* Smaller pools would not hold it. */
	if (engine->code_end - engine->code < (ptrdiff_t)HUGE_PAGE_BYTES)
		return;
	for (size_t i = 0; i < ARRAY_COUNT(parts); i++)
		host_populate(parts[i].start, parts[i].kilobytes << 10);
	TELL_OBSERVERS(engine, prefault);
	table_reserve(&engine->trace_by_pc, 2000);
}

void engine_destroy(struct engine *engine)
{
	TELL_OBSERVERS(engine, destroy);
	table_clear(&engine->trace_by_pc);
	table_clear(&engine->page_by_address);
	table_clear(&engine->shapes.index);
	host_free(engine->mapping, engine->mapping_bytes);
}

bool engine_unshare(struct engine *engine)
{
	if (!engine->run_distance)
		return true;
	if (map_two_views(engine))
		return false;
	emit_fixed_code(engine);
	engine_flush(engine);
	return true;
}

static bool shapes_have_room(const struct engine *engine)
{
	return engine->shapes.count + MAX_NEW_SHAPES < engine->shapes.capacity;
}

void engine_flush(struct engine *engine)
{
	table_clear(&engine->trace_by_pc);
	table_clear(&engine->page_by_address);
	host_discard(engine->lookup, LOOKUP_BYTES);
	if (!shapes_have_room(engine))
		shapes_empty(&engine->shapes);
	TELL_OBSERVERS(engine, flush);
	start_empty(engine);
}

bool engine_has_room(struct engine *engine)
{
	size_t step_bytes = MAX_STEP_CODE_BYTES + engine->needs.step_code_bytes;

	for (const struct observer_hooks *each = engine->hooks; each->has_room; each++)
		if (!each->has_room(engine))
			return false;
	return engine->code_end - engine->cursor > (ptrdiff_t)(MAX_STEPS * step_bytes) &&
	       HAS_ROOM(engine->traces, 1) && HAS_ROOM(engine->exits, MAX_STEPS + 4) &&
	       HAS_ROOM(engine->steps, MAX_STEPS) && HAS_ROOM(engine->pieces, 3) &&
	       HAS_ROOM(engine->pages, 1) && HAS_ROOM(engine->literals, MAX_STEPS) &&
	       shapes_have_room(engine) && table_reserve(&engine->trace_by_pc, 1) &&
	       table_reserve(&engine->page_by_address, 1) &&
	       table_reserve(&engine->shapes.index, MAX_NEW_SHAPES);
}
