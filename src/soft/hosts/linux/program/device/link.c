/* The engine's side of device.h. */
#include "soft/hosts/linux/program/task.h"

static const struct soft_device *offered;

void soft_offer_device(const struct soft_device *device)
{
	offered = device;
}

void device_begin_thread(struct task *task, uint32_t maker, enum soft_origin origin)
{
	struct soft_thread *thread = &task->device.thread;

	space.device = space.board.device_memory ? offered : NULL;
	if (!space.device)
		return;
	task->engine.mode.watched_kinds |= 1u << SHAPE_PRIVILEGED;
	task->device.stepped_pc = 0;
	thread->board = &space.board;
	thread->cpu = &task->engine.cpu;
	thread->record = task->record;
	space.device->begin_thread(thread, maker, origin);
}

bool device_run_instruction(struct task *task, const struct shape *shape)
{
	enum soft_outcome outcome = space.device->run_instruction(
		&task->device.thread, pointer_to(task->engine.cpu.rip), shape->length);

	if (outcome == SOFT_FATAL) {
		KERNEL(__NR_prctl, PR_SET_DUMPABLE, 0);
		zero_bytes(&task->signals.infos[SIGSEGV], sizeof(siginfo_t));
		crash_process(task, SIGSEGV, false);
	}
	if (outcome == SOFT_RETIRED)
		engine_retire_instruction(&task->engine, shape);
	return outcome == SOFT_RETIRED;
}

int64_t device_run_syscall(struct task *task)
{
	int64_t result;

	if (space.device->take_call(&task->device.thread, &result))
		return result;
	result = syscall_run(task);
	return syscall_was_put_off(result)
		       ? result
		       : space.device->review_call(&task->device.thread, result);
}

void device_obey(struct task *task)
{
	struct engine *engine = &task->engine;
	uint32_t missing = task->device.thread.added_events & ~engine->config.events;

	engine->is_stepping = task->device.thread.wants_branches;
	if (!missing)
		return;
	engine->config.events |= missing;
	if (observers_configure(engine, &engine->config)) {
		board_see(&space.board, SOFT_SAW_LOAD_FAILURE);
		task->device.thread.added_events = 0;
	}
	task_note_segments(task);
	task->must_flush = true;
}

void device_note_step(struct task *task)
{
	struct engine *engine = &task->engine;
	const struct trace *trace =
		engine->is_stepping ? engine_find_trace(engine, trace_key(engine->cpu.rip, true))
				    : NULL;

	if (!trace || !trace->step_count)
		return;
	/* So that an indirect branch comes back here too. */
	engine_divert_lookups(engine, true);
	task->device.stepped_pc = trace->pc;
	task->device.stepped_kind =
		engine->shapes.shapes[engine->steps.at[trace->first_step].shape].kind;
	task->device.branch_misses =
		counter_zone_total(engine->counters.zone, SOFT_SIM_BRANCH_MISSES);
}

void device_observe(struct task *task, const struct exit *exit)
{
	static const uint8_t kinds[SHAPE_RETURN + 1] = {
		[SHAPE_JUMP] = SOFT_BRANCH_JUMP,
		[SHAPE_CALL] = SOFT_BRANCH_CALL,
		[SHAPE_JUMP_INDIRECT] = SOFT_BRANCH_INDIRECT_JUMP,
		[SHAPE_CALL_INDIRECT] = SOFT_BRANCH_INDIRECT_CALL,
		[SHAPE_RETURN] = SOFT_BRANCH_RETURN,
	};
	struct device_link *link = &task->device;
	const struct engine *engine = &task->engine;
	uint64_t from = link->stepped_pc;

	link->stepped_pc = 0;
	if (!from || link->stepped_kind > SHAPE_RETURN ||
	    !(exit ? weight_of(exit->weights, SOFT_TAKEN_BRANCHES)
		   : engine->exit_id == EXIT_ID_MISS))
		return;

	const struct soft_branch branch = { from, engine->cpu.rip, kinds[link->stepped_kind],
					    counter_zone_total(engine->counters.zone,
							       SOFT_SIM_BRANCH_MISSES) !=
						    link->branch_misses };
	space.device->take_branch(&link->thread, &branch);
}
