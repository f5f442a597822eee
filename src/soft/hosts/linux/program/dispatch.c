/* What a program's thread does each time that it leaves the code cache. */
#include "processor.h"
#include "soft/engine/path.h"
#include "task.h"

#define IRET_FRAME_BYTES 40u

/*
 * Runs one instruction in place, under the trap flag. If it cannot run, that gives the processor's
 * own fault; and if only the decoder does not know it, it works.
 */
static uint64_t step_natively(struct task *task, const struct shape *shape)
{
	task->stepped_shape = shape;
	return (uint64_t)passage_step;
}

static void run_syscall(struct task *task, const struct shape *shape)
{
	struct engine *engine = &task->engine;
	bool is_sigreturn = engine->cpu.gpr[SOFT_RAX] == __NR_rt_sigreturn;

	/* It is counted first, since it may never return. */
	engine_retire_instruction(engine, shape);

	int64_t result = is_sigreturn	? syscall_sigreturn(task)
			 : space.device ? device_run_syscall(task)
					: syscall_run(task);
	if (syscall_put_off(engine, shape, result) || is_sigreturn)
		return;
	patches_follow(task, result);
	syscall_return(&engine->cpu, result);
}

static void identify_processor(struct task *task)
{
	struct soft_cpu *cpu = &task->engine.cpu;
	uint32_t leaf = (uint32_t)cpu->gpr[SOFT_RAX];
	uint32_t subleaf = (uint32_t)cpu->gpr[SOFT_RCX];

	processor_identify(cpu, space.settings.cpu_level,
			   space.task_count == 1 &&
				   code_range_has(&space.dynamic_linker, cpu->rip));
	if (space.device)
		space.device->identify(&task->device.thread, leaf, subleaf,
				       processor_highest_leaf(leaf, space.settings.cpu_level));
}

/* Gives where to go on, or 0 for the translation of `cpu.rip`. */
static uint64_t run_instruction(struct task *task, const struct shape *shape)
{
	struct engine *engine = &task->engine;

	switch (shape->kind) {
	case SHAPE_SYSCALL:
		run_syscall(task, shape);
		return 0;
	case SHAPE_SYSCALL32:
		if (!syscall32_can_pass(task)) {
			task_give_up(task, SOFT_SYSTEM_CALL);
			return engine->cpu.rip;
		}
		engine_retire_instruction(engine, shape);
		engine->cpu.gpr[SOFT_RAX] = (uint64_t)passage_syscall32(&engine->cpu);
		return 0;
	case SHAPE_CPUID:
		identify_processor(task);
		engine_retire_instruction(engine, shape);
		return 0;
	case SHAPE_PRIVILEGED:
		return device_run_instruction(task, shape) ? 0 : step_natively(task, shape);
	case SHAPE_CLOCK:
	case SHAPE_RANDOM:
		/* The dynamic linker always reads the clock, for its own statistics. */
		if (!code_range_has(&space.dynamic_linker, engine->cpu.rip)) {
			board_see(&space.board,
				  shape->kind == SHAPE_CLOCK ? SOFT_SAW_CLOCK : SOFT_SAW_RANDOM);
			engine->mode.watched_kinds &= ~(1u << shape->kind);
			task->must_flush = true;
		}
		return step_natively(task, shape);
	default:
		if (engine->cpu.rflags & RFLAGS_TF ||
		    !user_can_read(engine->cpu.gpr[SOFT_RSP],
				   shape->kind == SHAPE_FAR ? IRET_FRAME_BYTES : 8) ||
		    engine_emulate(engine, shape))
			return step_natively(task, shape);
		return 0;
	}
}

const struct shape unknown_shape = { .kind = SHAPE_UNKNOWN };

/* For a program that has set the trap flag itself. */
static uint64_t run_one_instruction(struct task *task)
{
	struct engine *engine = &task->engine;
	struct path path;

	spin_acquire(&task->lock);
	if (!engine_has_room(engine))
		engine_flush(engine);
	bool is_readable =
		engine_has_room(engine) && path_plan(engine, &path, engine->cpu.rip, true);
	spin_release(&task->lock);

	if (!is_readable)
		return step_natively(task, &unknown_shape);

	const struct shape *shape = &engine->shapes.shapes[path.steps[0].kept_shape];
	return path.count ? step_natively(task, shape) : run_instruction(task, shape);
}

static uint64_t find_code(struct task *task, struct exit *from)
{
	struct engine *engine = &task->engine;

	spin_acquire(&task->lock);
	if (space.device)
		device_obey(task);
	if (task->must_flush) {
		task->must_flush = false;
		engine_flush(engine);
		from = NULL;
	}
	engine_divert_lookups(engine, false);

	task->is_translating = true;
	uint64_t code = engine_link(engine, from);
	task->is_translating = false;
	if (space.device)
		device_note_step(task);
	spin_release(&task->lock);

	if (code_range_has(&space.vdso, engine->cpu.rip))
		board_see(&space.board, SOFT_SAW_VDSO);
	if (code)
		return code;
	if (engine->obstacle == SOFT_UNREADABLE_CODE)
		return step_natively(task, &unknown_shape);
	task_give_up(task, engine->obstacle);
	return engine->cpu.rip;
}

uint64_t task_dispatch(struct engine *engine)
{
	struct task *task = (struct task *)engine;
	struct exit *exit = engine_retire(engine);
	uint64_t next = 0;

	/* First, since a forked child must not write in its parent's journal. */
	if (task->start) {
		task->start(task);
		task->start = NULL;
	}
	OBSERVE(engine, take_exit, exit);
	if (space.device)
		device_observe(task, exit);
	task->stepped_shape = NULL;
	engine->counters.zone->is_settled = true;
	if (exit && exit->kind == EXIT_BEFORE && !engine->attention)
		next = run_instruction(task, &engine->shapes.shapes[exit->detail]);
	while (!next) {
		/* Whoever sets this has first left the reason for the lines below to find. */
		engine->attention = false;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		if (task->signals.pending) {
			signals_deliver(task);
			engine->exit_id = EXIT_ID_RESUME;
			exit = NULL;
		} else if (engine->cpu.rflags & RFLAGS_TF) {
			next = run_one_instruction(task);
			exit = NULL;
		} else {
			next = find_code(task, exit);
		}
	}
	engine->counters.zone->is_settled = false;
	return next;
}
