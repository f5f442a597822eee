/* The end of a process by a signal, with every thread's own registers in the core dump. */
#include "soft/engine/emit.h"
#include "soft/hosts/linux/program/task.h"

#include <linux/time_types.h>

/* Enough for a frame with AMX's tiles. */
#define FRAME_ROOM_BYTES (20u << 10)
#define PATIENCE_MS 200u

struct frame_room {
	_Alignas(PAGE_BYTES) uint8_t bytes[FRAME_ROOM_BYTES];
};

/* It would use up `ulimit -c`, or be sent whole down a pipe. */
static void leave_out_of_dump(const struct engine *engine)
{
	KERNEL(__NR_madvise, engine->mapping, engine->mapping_bytes, MADV_DONTDUMP);
}

/* The program's own stack may be what has failed. */
static struct ucontext *save_context(const struct task *task, struct frame_room *room)
{
	const stack_t stack = { room->bytes, 0, sizeof(room->bytes) };
	struct signal_frame *frame =
		signal_frame_push(&task->engine.cpu, &stack, true, &task->signals.vector_format);

	return frame ? &frame->context : NULL;
}

/*
 * A thread cannot wait with the program's registers in place. But a debugger takes these bytes for
 * the return from a signal handler, and unwinds through the context that RSP points to.
 *
 * mov eax, pause; syscall; mov rax, rt_sigreturn; syscall
 */
static uint64_t emit_wait(struct engine *engine)
{
	/* The first stubs belong to no exit. */
	engine->cursor = engine->exit_stubs;
	EMIT(engine, 0xb8, __NR_pause, 0, 0, 0, 0x0f, 0x05, REX_W, 0xc7, MODRM(3, 0, SOFT_RAX),
	     __NR_rt_sigreturn, 0, 0, 0, 0x0f, 0x05);
	return engine_run_address(engine, engine->exit_stubs);
}

void crash_await(struct task *task)
{
	struct frame_room room;

	signal_mask_change(SIG_SETMASK, UINT64_MAX);

	const struct ucontext *context = save_context(task, &room);
	uint64_t wait = emit_wait(&task->engine);

	leave_out_of_dump(&task->engine);
	KERNEL(__NR_madvise, &room, sizeof(room), MADV_DODUMP);
	KERNEL(__NR_madvise, wait, PAGE_BYTES, MADV_DODUMP);
	passage_switch(context, wait, &task->thread_id);
}

/* Tells if any thread is still on its way. No lock is taken, since this thread may hold one. */
static bool summon_others(const struct task *task, int64_t process_id)
{
	bool is_any_left = false;

	for (const struct task *other = space.tasks; other; other = other->next) {
		int32_t thread_id = __atomic_load_n(&other->thread_id, __ATOMIC_ACQUIRE);

		if (other != task && thread_id)
			is_any_left |= !KERNEL(__NR_tgkill, process_id, thread_id, SIGSEGV);
	}
	return is_any_left;
}

static void stop_others(struct task *task, int64_t process_id)
{
	static const struct __kernel_timespec millisecond = { 0, 1000000 };
	const struct signal_action action = signals_get_action(task, SIGSEGV);

	/* A thread that gave up may have handed it back to the program. */
	signals_set_action(task, SIGSEGV, &action);
	for (uint32_t waited = 0; waited < PATIENCE_MS && summon_others(task, process_id); waited++)
		KERNEL(__NR_nanosleep, &millisecond, 0);
	for (const struct task *each = space.tasks; each; each = each->next)
		if (each->thread_id || !each->is_taken)
			leave_out_of_dump(&each->engine);
}

void crash_process(struct task *task, int number, bool will_recur)
{
	static const struct signal_action fatal = { HANDLER_DEFAULT, 0, 0, 0 };
	const struct journal_signal noted = { task->engine.cpu.rip, 0, 0, 0, (uint64_t)number };
	int64_t process_id = KERNEL(__NR_getpid);
	struct frame_room room;

	signal_mask_change(SIG_SETMASK, UINT64_MAX);
	if (__atomic_exchange_n(&task->process->is_crashing, true, __ATOMIC_SEQ_CST))
		crash_await(task);
	journal_note(&task->engine, JOURNAL_FATAL_SIGNAL, &noted, sizeof(noted));
	stop_others(task, process_id);

	struct ucontext *context = save_context(task, &room);
	task->signals.infos[number].si_signo = number;
	/* The first process of a PID namespace cannot kill itself by a signal that it sends. */
	if (!context || (process_id == 1 && !will_recur) ||
	    signal_action_change(number, &fatal, NULL) ||
	    signal_send(number, &task->signals.infos[number]))
		for (;;)
			KERNEL(__NR_exit_group, 128 + number);
	/* The signal strikes as soon as the program's registers are back. */
	context->uc_sigmask = ~SIGNAL_BIT(number);
	passage_switch(context, (uint64_t)passage_signal_return, &task->thread_id);
}
