/*
 * Stepping on Windows, by a vectored handler.
 *
 * Some code must not be stepped: the way into the kernel from WoW64 or Wine, which is in another
 * mode or on another stack; and whatever takes the lock of the vectored handlers, which each trap
 * needs too. There the flag goes off, the call counts as one system call, and a gate (gates.S)
 * turns the flag on again.
 */
#include "calls.h"
#include "os/thread.h"

#define MAX_DETOURS 8u

extern const char gates_start[], gates_end[], gate_return[], gate_returned[], gate_raise[];

/* Return addresses that were replaced by gate_return. A callback may have regions of its own. */
static OS_THREAD_LOCAL struct {
	uint32_t count;
	uintptr_t slots[MAX_DETOURS];
	uintptr_t return_addresses[MAX_DETOURS];
	CONTEXT *marked_context; /* given the trap flag on its way to NtContinue */
} detours;

static void start_detour(struct tracer *tracer, const CONTEXT *context)
{
	uintptr_t *slot = (uintptr_t *)context->SP;

	/* Those below this one were left by a jump. */
	while (detours.count && detours.slots[detours.count - 1] <= context->SP)
		detours.count--;
	if (detours.count == MAX_DETOURS) {
		step_let_go(tracer, FLAW_SYSTEM_CALL, context->IP);
		return;
	}
	detours.slots[detours.count] = context->SP;
	detours.return_addresses[detours.count++] = *slot;
	*slot = (uintptr_t)gate_return;
	step_pause(tracer);
}

static void end_detour(CONTEXT *context)
{
	while (detours.count > 1 && detours.slots[detours.count - 2] < context->SP)
		detours.count--;
	context->IP = detours.return_addresses[--detours.count];
}

/* The first stop comes when one instruction of the new context has run, as after a syscall. */
static void follow_context(struct tracer *tracer, CONTEXT *next, uintptr_t ip)
{
	if (!step_host_can_read((uintptr_t)&next->EFlags) || next->EFlags & TRAP_FLAG) {
		step_let_go(tracer, FLAW_REDIRECTED, ip);
		return;
	}
	next->EFlags |= TRAP_FLAG;
	detours.marked_context = next;
	tracer->next = (struct instruction){ .kind = INSTRUCTION_SYSTEM_CALL, .end = next->IP };
	tracer->next_is_free = false;
	tracer->state = STEP_RUNNING;
}

/* The program may use the context again, unless it was in a frame that is now gone. */
static void unmark_context(uintptr_t sp)
{
	uintptr_t address = (uintptr_t)detours.marked_context;

	if (address >= sp || address < (uintptr_t)((NT_TIB *)windows_thread_block())->StackLimit)
		detours.marked_context->EFlags &= ~(DWORD)TRAP_FLAG;
	detours.marked_context = NULL;
}

/* Tells whether the next instruction is to be stepped. */
static bool take_stop(struct tracer *tracer, CONTEXT *context)
{
	const struct step_cpu cpu = { context->IP, context->SP, context->CX, context->EFlags };
	bool is_in_gate = cpu.ip >= (uintptr_t)gates_start && cpu.ip < (uintptr_t)gates_end;

	if (detours.marked_context)
		unmark_context(cpu.sp);
	if (!step_retire(tracer, &cpu))
		return false;
	if (is_in_gate) {
		tracer->state = STEP_PAUSED;
		return true;
	}

	enum step_call call = step_call_at(cpu.ip);
	if (call == CALL_ORDINARY) {
		if (!step_look_ahead(tracer, &cpu))
			return false;
		if (!step_call_enters_kernel(tracer, context))
			return true;
	}
	if (call == CALL_RAISE) {
		/* The gate's frame is the first that the search for a handler comes to. */
		context->IP = (uintptr_t)gate_raise;
		step_pause(tracer);
	} else if (call == CALL_CONTINUE) {
		follow_context(tracer, (CONTEXT *)FIRST_ARGUMENT(context), cpu.ip);
	} else {
		start_detour(tracer, context);
	}
	return false;
}

static LONG CALLBACK on_exception(EXCEPTION_POINTERS *exception)
{
	CONTEXT *context = exception->ContextRecord;
	bool is_detour = context->IP == (uintptr_t)gate_returned && detours.count;

	if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP)
		return EXCEPTION_CONTINUE_SEARCH;
	if (is_detour)
		end_detour(context);

	struct tracer *tracer = step_find_tracer(context->IP);
	if (!tracer && !is_detour && !step_expects_strays())
		return EXCEPTION_CONTINUE_SEARCH;
	context->EFlags &= ~(DWORD)TRAP_FLAG;
	if (tracer && take_stop(tracer, context))
		context->EFlags |= TRAP_FLAG;
	return EXCEPTION_CONTINUE_EXECUTION;
}

static BOOL CALLBACK install(INIT_ONCE *once, void *parameter, void **result)
{
	(void)once, (void)parameter, (void)result;
	step_calls_find();
	return AddVectoredExceptionHandler(1, on_exception) != NULL;
}

int step_host_check(void)
{
	if (IsDebuggerPresent())
		return fail(TARE_EACCES, "a debugger would take the step backend's traps; run "
					 "without it, or ask only for 'time' and 'tsc'");
	return 0;
}

enum flaw step_host_install(void)
{
	static INIT_ONCE once = INIT_ONCE_STATIC_INIT;

	if (IsDebuggerPresent())
		return FLAW_TRAP_FLAG;
	return InitOnceExecuteOnce(&once, install, NULL, NULL) ? FLAW_NONE : FLAW_OUT_OF_MEMORY;
}

void step_host_enter(struct tracer *tracer)
{
	(void)tracer;
}

/* A guard page is left for the program to touch. */
bool step_host_can_read(uintptr_t page)
{
	DWORD error = GetLastError();
	MEMORY_BASIC_INFORMATION memory;
	bool is_known = VirtualQuery((const void *)page, &memory, sizeof(memory));

	SetLastError(error);
	return is_known && memory.State == MEM_COMMIT &&
	       !(memory.Protect & (PAGE_NOACCESS | PAGE_EXECUTE | PAGE_GUARD));
}
