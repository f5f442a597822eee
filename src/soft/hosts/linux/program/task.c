#include "task.h"

#include "soft/engine/interrupt.h"
#include "soft/engine/pages.h"
#include "soft/hosts/linux/segment.h"
#include "soft/observers/sim/sim.h"

struct space space;

/* Zydis reads a stack canary through FS, which the program may have pointed anywhere. */
static void call_on_own_fs(void (*function)(void *), void *argument)
{
	uint64_t program_fs = segment_read_fs(space.has_wrfsbase);

	segment_write_fs(space.has_wrfsbase, space.launcher_fs_base);
	soft_call_preserving(function, argument);
	segment_write_fs(space.has_wrfsbase, program_fs);
}

static struct task *create_task(void)
{
	uint32_t unfixable = 1u << SHAPE_CLOCK | 1u << SHAPE_RANDOM;
	const struct engine_mode mode = {
		.dispatch = task_dispatch,
		.host_bytes = sizeof(struct task),
		.watched_kinds =
			1u << SHAPE_CPUID | (space.settings.is_reproducible ? unfixable : 0),
		.call_library = call_on_own_fs,
		.code_map = &space.code_map,
		.cold_code = &space.dynamic_linker,
		.siblings = space.task_count,
		.idle_observers = space.board.journals ? 0 : 1u << journal_observer_id,
	};
	int error;
	struct task *task = (struct task *)engine_create(&mode, &space.settings.config, &error);

	if (!task)
		return NULL;
	task->engine.counters.slot_limit = MAX_COUNTER_SLOTS;
	task->next = space.tasks;
	space.task_count++;
	space.engine_bytes += task->engine.mapping_bytes;
	return space.tasks = task;
}

static struct task *find_idle_task(void)
{
	struct task *task =
		__atomic_load_n(&space.idle_count, __ATOMIC_RELAXED) ? space.tasks : NULL;

	while (task && __atomic_load_n(&task->is_taken, __ATOMIC_ACQUIRE))
		task = task->next;
	if (task)
		__atomic_fetch_sub(&space.idle_count, 1, __ATOMIC_RELAXED);
	return task;
}

struct task *task_acquire(struct limits *limits)
{
	spin_acquire(&space.lock);
	struct task *task = find_idle_task();
	bool is_used = task;

	if (!task) {
		limits_make_room(limits);
		task = create_task();
		limits_impose(limits);
	}
	if (task)
		task->is_taken = true;
	spin_release(&space.lock);
	if (is_used)
		TELL_OBSERVERS(&task->engine, chill);
	return task;
}

uint32_t *task_release(struct task *task)
{
	__atomic_fetch_add(&space.idle_count, 1, __ATOMIC_RELAXED);
	return &task->is_taken;
}

void task_drop_others(struct task *task)
{
	if (task->process != &task->own_process)
		copy_bytes(&task->own_process, task->process, sizeof(task->own_process));
	task->process = &task->own_process;
	while (space.tasks) {
		struct task *other = space.tasks;

		space.tasks = other->next;
		/* Its hash tables may have been in the middle of growing, so they are left. */
		if (other == task)
			continue;
		sim_free(&other->engine);
		host_free(other->engine.mapping, other->engine.mapping_bytes);
	}
	task->next = NULL;
	space.tasks = task;
	space.task_count = 1;
	space.idle_count = 0;
	space.engine_bytes = task->engine.mapping_bytes;
	limits_impose(&task->process->limits);
}

void task_code_changed(struct task *task, uint64_t start, uint64_t end)
{
	/* Other threads' copies of volatile code compare themselves with it anyway. */
	if (code_map_forget(&space.code_map, start, end))
		task_flush_all(task);
	else
		pages_invalidate(&task->engine, start, end);
}

void task_flush_all(struct task *task)
{
	spin_acquire(&space.lock);
	for (struct task *each = space.tasks; each; each = each->next) {
		spin_acquire(&each->lock);
		if (!each->must_flush && each != task)
			interrupt_everywhere(&each->engine);
		each->must_flush = true;
		each->engine.attention = true;
		spin_release(&each->lock);
	}
	spin_release(&space.lock);
}

uint32_t task_add_record(const struct task *task, const struct counters *counters)
{
	return board_add_zone(&space.board,
			      board_add_record(&space.board, task_record(task)->name, task->record),
			      counters);
}

void task_begin_journal(struct task *task, bool is_new_space)
{
	if (!space.board.journals)
		return;
	if (is_new_space) {
		space.journals.pool = space.board.journals;
		space.journals.limit = space.board.journal_limit;
		space.journals.executable = space.executable_path;
		journal_identify(&space.journals);
	}
	if (is_new_space || !task->engine.journal.is_open) {
		spin_acquire(&task->lock);
		journal_open(&task->engine, &space.journals);
		spin_release(&task->lock);
	}
	journal_note_thread(&task->engine, task_record(task)->name, task->spawn_token, 0);
}

void task_note_segments(struct task *task)
{
	if (!sim_of(&task->engine))
		return;
	sim_of(&task->engine)->slots[SLOT_FS] = segment_read_fs(space.has_wrfsbase);
	sim_of(&task->engine)->slots[SLOT_GS] = segment_read_gs(space.has_wrfsbase);
}

int64_t task_syscall(struct task *task, const uint64_t values[6])
{
	static const uint8_t registers[] = { SOFT_RAX, SOFT_RDI, SOFT_RSI,
					     SOFT_RDX, SOFT_R10, SOFT_R8 };
	uint64_t *gpr = task->engine.cpu.gpr;
	uint64_t saved[ARRAY_COUNT(registers)];

	for (size_t i = 0; i < ARRAY_COUNT(registers); i++) {
		saved[i] = gpr[registers[i]];
		gpr[registers[i]] = values[i];
	}

	int64_t result = gate_syscall(&task->engine);
	for (size_t i = 0; i < ARRAY_COUNT(registers); i++)
		gpr[registers[i]] = saved[i];
	return result;
}

void task_give_up(struct task *task, enum soft_obstacle obstacle)
{
	task_record(task)->obstacle = (uint8_t)obstacle;
	space.layout.start_brk = space.heap.start;
	space.layout.brk = space.heap.end;
	vacancies_free(&space.heap.vacancies, 0, UINT64_MAX);
	KERNEL(__NR_prctl, PR_SET_MM, PR_SET_MM_MAP, &space.layout, sizeof(space.layout), 0);
	signals_give_back(task);
}
