#include "path.h"

#include "stops.h"

/* Past this many steps a trace ends at its next branch, so that little unused code is copied. */
#define ENOUGH_STEPS 20u
/*
 * Traces overlap, since each runs on past the places where others start. With this many of them,
 * their size costs more than their exits do, so new ones are shorter and end where another starts.
 */
#define CROWDED_TRACES 16384u
#define FEW_STEPS 10u
/* Short loops are unrolled up to this, since adds to one counter are some six cycles apart. */
#define UNROLLED_STEPS 40u

struct planner {
	struct engine *engine;
	struct path *path;
	struct code_range window; /* the path may use the code in here */
	uint32_t enough_steps;
};

static uint32_t bytes_available(const struct planner *planner, uint64_t pc)
{
	uint64_t left = planner->window.end - pc;

	if (left >= MAX_INSTRUCTION_BYTES)
		return MAX_INSTRUCTION_BYTES;
	/* Only the first instruction may run out of the window; the trace then checks itself. */
	if (!planner->path->count &&
	    code_map_find(planner->engine->mode.code_map, pc + left).class != CODE_NONE)
		return MAX_INSTRUCTION_BYTES;
	return (uint32_t)left;
}

static void read_step(const struct planner *planner, struct step *step, uint64_t pc)
{
	struct shape_cache *shapes = &planner->engine->shapes;
	struct shape *everyday = &planner->path->everyday_shapes[planner->path->count];
	const uint8_t *code = pointer_to(pc);
	uint32_t available = bytes_available(planner, pc);

	if (planner->window.end - pc >= sizeof(step->bytes)) {
		__builtin_memcpy(step->bytes, code, 8);
		__builtin_memcpy(step->bytes + 8, code + 8, 8);
	} else {
		zero_bytes(step->bytes, sizeof(step->bytes));
		copy_bytes(step->bytes, code, available);
	}
	step->pc = pc;
	step->taken = false;
	if (shape_decode_common(everyday, step->bytes, available)) {
		step->kept_shape = (uint16_t)shape_outline(everyday);
		step->shape = everyday;
	} else {
		step->kept_shape = (uint16_t)shape_find(shapes, step->bytes, available);
		step->shape = &shapes->shapes[step->kept_shape];
	}
}

static bool is_for_host(const struct engine *engine, const struct shape *shape)
{
	return shape->kind >= SHAPE_SYSCALL &&
	       (shape->kind < SHAPE_CPUID || engine->mode.watched_kinds & 1u << shape->kind);
}

/* Gives the step a shape of its own that leaves it to the host. */
static void mark_for_host(struct shape_cache *shapes, struct step *step)
{
	struct shape *shape = &shapes->shapes[shapes->count];

	zero_bytes(shape, sizeof(*shape));
	shape->kind = SHAPE_CLAIMED;
	shape->length = step->shape->length;
	shape->flags_read = ALL_FLAGS;
	step->shape = shape;
	step->kept_shape = (uint16_t)shapes->count++;
}

static bool can_pass_branch(const struct planner *planner)
{
	const struct engine *engine = planner->engine;
	const struct path *path = planner->path;

	if (engine->traces.count < CROWDED_TRACES || engine->needs.keeps_traces_long)
		return path->count < planner->enough_steps;
	return path->count < FEW_STEPS && !engine_find_trace(engine, path->next_pc);
}

static bool can_follow(const struct planner *planner, uint64_t target)
{
	const struct path *path = planner->path;
	int64_t distance = (int64_t)(target - path->pc);

	if (path->checks_itself || path->count >= planner->enough_steps ||
	    !code_range_has(&planner->window, target) || distance > MAX_PC_DISTANCE ||
	    distance < -MAX_PC_DISTANCE)
		return false;
	for (uint32_t i = 0; i < path->count; i++)
		if (path->steps[i].pc == target)
			return false;
	/* A second copy of code that is already there costs more to make than it saves. */
	return !engine_find_trace(planner->engine, target) && !stop_find(planner->engine, target);
}

/* The steps so far are one pass of a loop. Repeats them while that is worth it. */
static void unroll(struct path *path)
{
	uint32_t pass = path->count;

	while (!path->checks_itself && !path->is_single && path->count + pass <= UNROLLED_STEPS) {
		copy_bytes(&path->steps[path->count], path->steps, pass * sizeof(*path->steps));
		path->count += pass;
	}
}

/* Takes the step into the path and sets `next_pc`. False means that the path ends there. */
static bool take_step(struct planner *planner, struct step *step)
{
	struct path *path = planner->path;
	const struct shape *shape = step->shape;
	const struct observer_needs *needs = &planner->engine->needs;

	path->count++;
	path->next_pc = step_end(step);
	switch (shape->kind) {
	case SHAPE_JUMP_INDIRECT:
	case SHAPE_CALL_INDIRECT:
	case SHAPE_RETURN:
		path->end = PATH_INDIRECT;
		return false;
	case SHAPE_JCC:
	case SHAPE_LOOP:
		/* A loop gets a trace from its head; any other branch is assumed not taken. */
		if (shape->kind == SHAPE_LOOP || step_target(step) != path->pc)
			return can_pass_branch(planner);
		break;
	case SHAPE_JUMP:
	case SHAPE_CALL:
		break;
	default:
		if (needs->find_stack_move &&
		    (path->stack_move = needs->find_stack_move(path, step)))
			return false;
		/* A store may rewrite the very next instruction. */
		return !(path->checks_itself && shape->writes_data) && shape->stores <= 2;
	}
	step->taken = true;
	path->next_pc = step_target(step);
	if (needs->ends_at_branches || (shape->kind == SHAPE_CALL && needs->find_stack_move))
		return false;
	if (path->next_pc == path->pc)
		unroll(path);
	return shape->kind != SHAPE_JCC && can_follow(planner, path->next_pc);
}

static uint8_t live_flags(const struct path *path)
{
	uint8_t live = 0;
	uint8_t undecided = ALL_FLAGS;

	for (uint32_t i = 0; i < path->count && undecided && !path->checks_itself; i++) {
		const struct shape *shape = path->steps[i].shape;

		if (shape->kind == SHAPE_JCC || shape->kind == SHAPE_LOOP)
			break;
		live |= shape->flags_read & undecided;
		undecided &= (uint8_t)~shape->flags_written;
	}
	return live | undecided;
}

static void walk(struct planner *planner)
{
	struct engine *engine = planner->engine;
	struct path *path = planner->path;

	while (path->count < MAX_STEPS && code_range_has(&planner->window, path->next_pc)) {
		struct step *step = &path->steps[path->count];

		read_step(planner, step, path->next_pc);
		if (step->shape->kind == SHAPE_CUT_SHORT && path->count)
			return;
		if (step_end(step) > planner->window.end)
			path->checks_itself = true;
		if (engine->mode.claims && engine->mode.claims(step))
			mark_for_host(&engine->shapes, step);
		if (is_for_host(engine, step->shape)) {
			path->end = PATH_BEFORE;
			return;
		}
		if (!take_step(planner, step) || path->is_single)
			return;
	}
}

static void limit_repeated(struct path *path, uint32_t most)
{
	for (uint32_t i = 0, seen = 0; i < path->count; i++) {
		if (path->steps[i].shape->kind != SHAPE_REP || ++seen < most)
			continue;
		path->count = i + 1;
		path->next_pc = step_end(&path->steps[i]);
		path->end = PATH_GOES_ON;
		path->stack_move = MOVE_NONE;
	}
}

bool path_plan(struct engine *engine, struct path *path, uint64_t pc, bool is_single)
{
	const struct code_range *cold = engine->mode.cold_code;
	bool is_cold = cold && code_range_has(cold, pc) && !engine->needs.keeps_traces_long;
	struct planner planner = { engine, path, code_map_find(engine->mode.code_map, pc),
				   is_cold ? FEW_STEPS : ENOUGH_STEPS };

	path->pc = path->next_pc = pc;
	path->count = 0;
	path->is_single = is_single;
	path->end = PATH_GOES_ON;
	path->stack_move = MOVE_NONE;
	path->class = planner.window.class;
	path->checks_itself = path->class == CODE_VOLATILE;
	if (path->class == CODE_NONE)
		return false;
	if (path->checks_itself || engine->mode.is_intermittent) {
		planner.window.start = page_floor(pc);
		planner.window.end = planner.window.start + PAGE_BYTES;
	}
	walk(&planner);
	if (engine->needs.max_repeated)
		limit_repeated(path, engine->needs.max_repeated);
	path->live_flags = live_flags(path);
	return true;
}
