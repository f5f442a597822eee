/*
 * Signals that find a thread in a region's engine.
 *
 * The entry that the kernel called notes the signal, and returns with the others blocked. At the
 * next exit from the cache, or at once for a fault, the engine builds the frame that the kernel
 * would have, and the handler runs natively. When that returns, the engine goes on from its
 * context.
 */
#include "actions.h"
#include "entries.h"
#include "region.h"
#include "registry.h"
#include "soft/engine/interrupt.h"
#include "soft/hosts/linux/segment.h"

#define VECTOR_SEGMENT_NOT_PRESENT 11u

_Static_assert(offsetof(struct signal_frame, context) == FRAME_CONTEXT &&
		       offsetof(struct signal_frame, info) == FRAME_INFO &&
		       offsetof(struct ucontext, uc_mcontext) == CONTEXT_REGISTERS,
	       "entries.S knows the frame");

/* A signal as an entry has it. */
struct arrival {
	struct signal_frame *frame;
	int number;
	uint32_t entry;
	uint64_t handler_mask;
};

static soft_signal_holder *holds_back;
static bool can_read_fs;

void region_signals_set_holder(soft_signal_holder *holder, bool has_rdfsbase)
{
	holds_back = holder;
	can_read_fs = has_rdfsbase;
}

void soft_unblock_signals(uint64_t signals)
{
	signal_mask_change(SIG_UNBLOCK, signals);
}

static bool is_fault(const struct arrival *arrival)
{
	int code = arrival->frame->info.si_code;
	uint64_t vector = arrival->frame->context.uc_mcontext.trapno;

	if (!(SIGNAL_BIT(arrival->number) & ABORTING_SIGNALS) || code <= 0)
		return false;
	/* SI_KERNEL also tells of another signal's frame that did not fit. */
	if (code == SI_KERNEL)
		return vector >= VECTOR_SEGMENT_NOT_PRESENT && vector <= VECTOR_GENERAL_PROTECTION;
	return arrival->number != SIGBUS || code != BUS_MCEERR_AO;
}

/* Whether these registers are of an entry that has yet to look at its own frame. */
static bool is_in_entry(const struct sigcontext *registers)
{
	if (registers->rip < (uint64_t)signal_entries ||
	    registers->rip >= (uint64_t)entry_has_blocked)
		return false;
	return registers->rip >= (uint64_t)entry_has_frame ||
	       (registers->rdx == registers->rsp + FRAME_CONTEXT &&
		registers->rsi == registers->rsp + FRAME_INFO);
}

/* Where the thread was before the kernel stacked this frame, and perhaps others under it. */
static struct sigcontext *lowest_registers(struct signal_frame *frame)
{
	while (is_in_entry(&frame->context.uc_mcontext))
		frame = pointer_to(frame->context.uc_mcontext.rsp);
	return &frame->context.uc_mcontext;
}

static struct soft_region *find_region(const struct sigcontext *registers)
{
	bool is_in_gate = is_between(registers->rip, gate_enter_engine, gate_resume_end) ||
			  is_between(registers->rip, gate_syscall_start, gate_syscall_end);
	struct soft_region *region = registry_find(registers->rsp);

	if (!region)
		region = registry_find(is_in_gate ? registers->rbx : registers->rip);
	/* A callback is the program's own code. A program that steps itself cannot wait. */
	return region && !region->is_ringing && !(registers->eflags & RFLAGS_TF) ? region : NULL;
}

static bool is_within(const stack_t *stack, uint64_t address)
{
	return address - (uint64_t)stack->ss_sp - 1 < stack->ss_size;
}

static void note(struct region_signals *signals, const struct arrival *arrival)
{
	struct signal_frame *frame = arrival->frame;
	const struct ucontext *context = &frame->context;

	if (signals->count == ARRAY_COUNT(signals->caught)) {
		region_actions_put_off(arrival->number, arrival->entry);
		region_actions_send_again(arrival->number, &frame->info);
		return;
	}

	struct caught_signal *caught = &signals->caught[signals->count++];
	caught->number = arrival->number;
	caught->entry = arrival->entry;
	caught->is_fault = is_fault(arrival);
	caught->wants_alternate = is_within(&context->uc_stack, (uint64_t)frame) &&
				  !signal_stack_has(&context->uc_stack, context->uc_mcontext.rsp);
	caught->handler_mask = arrival->handler_mask;
	copy_bytes(&caught->context, context, sizeof(*context));
	copy_bytes(&caught->info, &frame->info, sizeof(frame->info));
	copy_bytes(&signals->vector_format, &context->uc_mcontext.fpstate->sw_reserved,
		   sizeof(signals->vector_format));
}

static void note_to_resend(struct region_signals *signals, const struct arrival *arrival)
{
	region_actions_put_off(arrival->number, arrival->entry);
	signals->resent |= SIGNAL_BIT(arrival->number);
	copy_bytes(&signals->resent_infos[arrival->number], &arrival->frame->info,
		   sizeof(siginfo_t));
}

/* Gets the program's state into `cpu`. False if the fault is not the program's, or not yet. */
static bool recover(struct soft_region *region, struct sigcontext *registers)
{
	struct engine *engine = &region->engine;

	/* The engine read memory that has gone. The program will find that out for itself. */
	if (!interrupt_is_in_cache(engine, registers->rip)) {
		region->signals.has_engine_faulted = region->attachment == ATTACHED;
		engine->attention = true;
		context_redispatch(engine, registers);
		return !region->signals.has_engine_faulted;
	}
	if (!context_recover(engine, registers, false))
		return false;
	context_redispatch(engine, registers);
	return true;
}

/* `is_late` says that other signals are waiting already, so that this must come after them. */
static void catch_fault(struct soft_region *region, const struct arrival *arrival, bool is_late)
{
	struct sigcontext *registers = &arrival->frame->context.uc_mcontext;
	uint64_t address = registers->rip;

	if (!recover(region, registers) || is_late) {
		region_actions_put_off(arrival->number, arrival->entry);
		return;
	}
	signal_info_move(&arrival->frame->info, address, region->engine.cpu.rip);
	note(&region->signals, arrival);
}

/* For the lowest frame. What is left of the trace may still fault. */
static void hasten(struct soft_region *region, struct ucontext *context)
{
	struct region_signals *signals = &region->signals;

	if (signals->awaits_lower_frame)
		signals->caught[signals->count - 1].context.uc_sigmask = context->uc_sigmask;
	signals->awaits_lower_frame = false;
	context->uc_sigmask |= ~SYNCHRONOUS_SIGNALS;
	region->engine.attention = true;
	context_hasten(&region->engine, &context->uc_mcontext);
}

/* False if the handler must run where the thread is. */
static bool catch_in_engine(struct soft_region *region, const struct arrival *arrival)
{
	struct region_signals *signals = &region->signals;
	struct ucontext *context = &arrival->frame->context;
	struct sigcontext *registers = &context->uc_mcontext;
	bool is_late = signals->count && !signals->awaits_lower_frame;
	/* Such a handler makes the call for a seccomp filter that trapped it. */
	bool is_for_engine = arrival->number == SIGSYS && arrival->frame->info.si_code > 0 &&
			     registers->rip != (uint64_t)gate_syscall_done;

	if (is_fault(arrival))
		catch_fault(region, arrival, is_late);
	else if (is_late && !is_for_engine)
		note_to_resend(signals, arrival);
	else if (!is_for_engine)
		note(signals, arrival);

	if (is_in_entry(registers)) {
		signals->awaits_lower_frame = signals->count && !is_late;
		context->uc_sigmask = UINT64_MAX;
	} else if (signals->count) {
		hasten(region, context);
	}
	return !is_for_engine;
}

/* A clone's child runs its stub too, and has no engine. */
static bool is_in_child(struct soft_region *region, struct sigcontext *registers)
{
	return page_floor(registers->rip) == (uint64_t)region->clone_stubs &&
	       !region_interrupt_clone(region, registers);
}

/* A handler that jumped out of a marker would leave it half done. */
static bool wait_for_marker(const struct arrival *arrival)
{
	struct ucontext *context = &arrival->frame->context;
	siginfo_t *info = &arrival->frame->info;
	/* Sending it again would put it behind those that were queued after it. */
	bool is_queued = arrival->number >= SIGRTMIN && info->si_code == SI_QUEUE;
	bool can_wait = !is_queued && !(SIGNAL_BIT(arrival->number) & SYNCHRONOUS_SIGNALS);
	uint64_t held = can_wait ? ~(SYNCHRONOUS_SIGNALS | context->uc_sigmask) : 0;

	/* The holder needs thread-local storage. A thread with an engine is sure to have it. */
	if (!registry_has_owner(segment_read_fs(can_read_fs)) ||
	    !holds_back(context->uc_mcontext.rsp, held) || !can_wait)
		return false;
	signal_mask_change(SIG_SETMASK, UINT64_MAX);
	context->uc_sigmask |= held;
	region_actions_put_off(arrival->number, arrival->entry);
	region_actions_send_again(arrival->number, info);
	return true;
}

/*
 * Valgrind returns only from frames of its own, which name no code segment, and it ignores their
 * masks. So the handler runs where the thread is, and what it does about a fault is not seen.
 */
static bool is_valgrinds(const struct signal_frame *frame)
{
	return !frame->context.uc_mcontext.cs;
}

uint64_t region_signals_catch(struct signal_frame *frame, int number, uint32_t entry,
			      uint64_t *mask)
{
	struct sigcontext *lowest = lowest_registers(frame);
	struct soft_region *region = find_region(lowest);
	struct arrival arrival = { frame, number, entry, *mask };

	if (is_valgrinds(frame)) {
		if (region && is_fault(&arrival))
			region->engine.obstacle = SOFT_EMULATED_FAULT;
	} else if (region && !is_in_child(region, lowest)) {
		const struct region_signals *signals = &region->signals;

		/* The frame above came back here with every signal blocked. */
		if (signals->awaits_lower_frame)
			*mask = arrival.handler_mask =
				signals->caught[signals->count - 1].context.uc_sigmask;
		if (catch_in_engine(region, &arrival))
			return 0;
	} else if (!region && wait_for_marker(&arrival)) {
		return 0;
	}
	if (is_within(&frame->context.uc_stack, (uint64_t)frame))
		region_stack_note_entry();
	if (!region_actions_expose_default(number, entry))
		return region_actions_accept(number, entry);
	if (!is_fault(&arrival))
		region_actions_send_again(number, &frame->info);
	return 0;
}

/*
 * Moves `next` and `cpu` on to the start of the handler. False if the signal is fatal or has no
 * room for its frame: the kernel is left to deal with those.
 */
static bool enter_handler(struct soft_region *region, const struct caught_signal *caught,
			  struct ucontext *next, bool is_first)
{
	struct soft_cpu *cpu = &region->engine.cpu;

	if (region_actions_expose_default(caught->number, caught->entry))
		return false;

	struct signal_frame *frame = signal_frame_push(
		cpu, &next->uc_stack, caught->wants_alternate, &region->signals.vector_format);
	if (!frame)
		return false;
	if (is_within(&next->uc_stack, (uint64_t)frame))
		region_stack_note_entry();
	signal_frame_fill(frame, &caught->info, &caught->context.uc_mcontext,
			  caught->context.uc_sigmask, &next->uc_stack);
	frame->context.uc_mcontext.eflags |= caught->is_fault ? RFLAGS_RF : 0;
	frame->return_address = (uint64_t)(is_first ? entry_after_handler : entry_signal_return);
	if (is_first)
		registry_suspend(region->registration, (uint64_t)frame);
	signal_frame_enter(cpu, frame, caught->number,
			   region_actions_accept(caught->number, caught->entry));
	next->uc_sigmask = caught->handler_mask;
	return true;
}

/* A place with the vector registers in it, since a context with none gets a handler's. */
static struct _fpstate *save_vectors_aside(const struct soft_region *region)
{
	static const stack_t none;
	struct soft_cpu cpu;

	zero_bytes(&cpu, sizeof(cpu));
	cpu.gpr[SOFT_RSP] = engine_helper_stack(&region->engine);
	return signal_frame_push(&cpu, &none, false, &region->signals.vector_format)
		->context.uc_mcontext.fpstate;
}

/* Enters the handlers from the lowest frame up, and sends again those that it cannot. */
static void enter_handlers(struct soft_region *region, struct ucontext *next)
{
	struct region_signals *signals = &region->signals;
	uint32_t left = signals->count;

	while (left &&
	       enter_handler(region, &signals->caught[left - 1], next, left == signals->count))
		left--;
	next->uc_mcontext.fpstate = left == signals->count ? save_vectors_aside(region) : NULL;
	while (left--) {
		struct caught_signal *caught = &signals->caught[left];

		region_actions_put_off(caught->number, caught->entry);
		if (!caught->is_fault)
			region_actions_send_again(caught->number, &caught->info);
	}
	for (; signals->resent; signals->resent &= signals->resent - 1) {
		int number = __builtin_ctzll(signals->resent) + 1;

		region_actions_send_again(number, &signals->resent_infos[number]);
	}
	signals->count = 0;
}

void region_signals_deliver(struct soft_region *region)
{
	struct engine *engine = &region->engine;
	struct ucontext next;

	signal_mask_change(SIG_SETMASK, UINT64_MAX);
	engine->attention = false;
	engine_divert_lookups(engine, false);
	region->signals.stop = region->attachment == LEAVING ? engine->cpu.rip : 0;
	if (region->attachment != DETACHED)
		region->attachment = SUSPENDED;
	copy_bytes(&next, &region->signals.caught[region->signals.count - 1].context, sizeof(next));
	if (region->hidden_stack.stack.ss_size) {
		next.uc_stack = region->hidden_stack.stack;
		region->hidden_stack.stack.ss_size = 0;
	}
	enter_handlers(region, &next);
	context_from_cpu(&next.uc_mcontext, &engine->cpu);
	entry_load_context(&next);
}

void region_signals_resume(struct ucontext *context)
{
	struct soft_region *region = registry_resume((uint64_t)context - FRAME_CONTEXT);
	struct sigcontext *registers = &context->uc_mcontext;

	if (!region || region->attachment != SUSPENDED)
		return;
	context_to_cpu(&region->engine.cpu, registers);
	if (region->signals.stop) {
		/* The branch to it has been taken back, so no other way on can be counted. */
		if (registers->rip == region->signals.stop)
			region->attachment = LEAVING;
	} else if (registers->eflags & RFLAGS_TF) {
		region_give_up(region, SOFT_TRAP_FLAG);
	} else if (registers->cs != USER_CODE_SEGMENT) {
		region_give_up(region, SOFT_FAR_BRANCH);
	} else {
		/* The handler may have changed code, like any that runs natively. */
		soft_region_arm(region);
		region_stack_read(&region->hidden_stack, context);
		region->engine.attention = region->hidden_stack.is_to_hide;
		context_redispatch(&region->engine, registers);
	}
}
