/*
 * Stepping on Windows, by a vectored handler.
 *
 * Some code must not be stepped: the way into the kernel from WoW64 or Wine, which is in another
 * mode or on another stack; and whatever takes the lock of the vectored handlers, which each trap
 * needs too. There the flag goes off, the call counts as one system call, and a gate (gates.S)
 * turns the flag on again.
 */
#include "count/backends/step/step.h"
#include "os/thread.h"
#include "os/windows/windows_os.h"

#include <stddef.h>

#define MAX_DETOURS 8u
#define TEB_WOW64_TRANSITION 0xc0u
#define WINE_DISPATCHER_SLOT 0x7ffe1000u
#define OPCODE_SYSENTER 0x340fu
#define REX_B 0x41u

#ifdef _WIN64
#define FIRST_ARGUMENT(context) ((context)->Rcx)
#else
#define FIRST_ARGUMENT(context) (((const uintptr_t *)(context)->Esp)[1])
#endif

enum step_call {
	CALL_ORDINARY,
	CALL_UNSTEPPED, /* the return address is on top of the stack */
	CALL_RAISE,
	CALL_CONTINUE,
};

extern const char gates_start[], gates_end[], gate_return[], gate_returned[], gate_raise[];

uintptr_t gate_raise_target; /* RtlRaiseException, for the gate */
static uintptr_t dispatchers[2];

/* The places in Windows and Wine that a stepped thread must not simply step into. */
static struct {
	const char *name;
	enum step_call call;
	uintptr_t address;
} functions[] = {
	{ "RtlAddVectoredExceptionHandler", CALL_UNSTEPPED, 0 },
	{ "RtlRemoveVectoredExceptionHandler", CALL_UNSTEPPED, 0 },
	{ "RtlAddVectoredContinueHandler", CALL_UNSTEPPED, 0 },
	{ "RtlRemoveVectoredContinueHandler", CALL_UNSTEPPED, 0 },
	{ "NtRaiseException", CALL_UNSTEPPED, 0 },
	{ "RtlRaiseException", CALL_RAISE, 0 },
	{ "NtContinue", CALL_CONTINUE, 0 },
	{ "NtContinueEx", CALL_CONTINUE, 0 },
};

static uintptr_t in_ntdll(const char *name)
{
	return (uintptr_t)GetProcAddress(GetModuleHandleW(L"ntdll.dll"), name);
}

static uintptr_t pointer_in_ntdll(const char *name)
{
	const uintptr_t *pointer = (const uintptr_t *)in_ntdll(name);

	return pointer ? *pointer : 0;
}

static void find_calls(void)
{
	dispatchers[0] = STEP_IS_64_BIT ? pointer_in_ntdll("__wine_syscall_dispatcher")
					: *(const uintptr_t *)((char *)windows_thread_block() +
							       TEB_WOW64_TRANSITION);
	dispatchers[1] = pointer_in_ntdll("__wine_unix_call_dispatcher");
	gate_raise_target = in_ntdll("RtlRaiseException");
	for (size_t i = 0; i < ARRAY_COUNT(functions); i++)
		functions[i].address = in_ntdll(functions[i].name);
}

static bool is_dispatcher(uintptr_t address)
{
	return address && (address == dispatchers[0] || address == dispatchers[1]);
}

static enum step_call call_at(uintptr_t address)
{
	for (size_t i = 0; address && i < ARRAY_COUNT(functions); i++)
		if (address == functions[i].address)
			return functions[i].call;
	return is_dispatcher(address) ? CALL_UNSTEPPED : CALL_ORDINARY;
}

static uintptr_t register_of(const CONTEXT *context, uint32_t number)
{
#ifdef _WIN64
	return *(const uintptr_t *)((const char *)context + offsetof(CONTEXT, Rax) + 8 * number);
#else
	const DWORD values[] = { context->Eax, context->Ecx, context->Edx, context->Ebx,
				 context->Esp, context->Ebp, context->Esi, context->Edi };

	return values[number];
#endif
}

static uintptr_t word_at(struct tracer *tracer, uintptr_t address)
{
	uint8_t bytes[MAX_INSTRUCTION_BYTES];

	/* Wine's own slot is on a page that it does not own up to. */
	if (STEP_IS_64_BIT && dispatchers[0] && address == WINE_DISPATCHER_SLOT)
		return dispatchers[0];
	return step_fetch(tracer, address, bytes) >= sizeof(uintptr_t) ? *(const uintptr_t *)address
								       : 0;
}

/* Of an indirect call or jump through a register or a fixed slot; or else 0. */
static uintptr_t target_of(struct tracer *tracer, const CONTEXT *context, uintptr_t *end)
{
	const uint8_t *code = (const uint8_t *)context->IP;
	uint8_t rex = STEP_IS_64_BIT && (*code & 0xf0) == 0x40 ? *code++ : 0;

	if (code[0] != 0xff)
		return 0;
	*end = (uintptr_t)(code + 2);
	if (code[1] >= 0xc0)
		return register_of(context, (code[1] & 7u) + ((rex & REX_B) == REX_B ? 8 : 0));

	bool is_absolute = (code[1] & 0xc7) == 0x04 && code[2] == 0x25;
	if (!is_absolute && (code[1] & 0xc7) != 0x05)
		return 0;
	*end += is_absolute + sizeof(int32_t);

	int32_t distance;
	__builtin_memcpy(&distance, code + 2 + is_absolute, sizeof(distance));
	return word_at(tracer, (STEP_IS_64_BIT && !is_absolute ? *end : 0) + (uintptr_t)distance);
}

/*
 * Whether the tracer's next instruction enters the kernel by a way that must not be stepped. If so,
 * the context is brought to where the return address is on top of the stack. Wine keeps the trap at
 * its dispatcher's start to itself, so the branch has to be seen coming.
 */
static bool enters_kernel(struct tracer *tracer, CONTEXT *context)
{
	enum instruction_kind kind = tracer->next.kind;
	uintptr_t end = 0;

	if (kind == INSTRUCTION_SYSTEM_CALL)
		return !STEP_IS_64_BIT && *(const uint16_t *)context->IP == OPCODE_SYSENTER;
	if (kind != INSTRUCTION_CALL && kind != INSTRUCTION_JUMP)
		return false;

	uintptr_t target = target_of(tracer, context, &end);
	if (!is_dispatcher(target))
		return false;
	if (kind == INSTRUCTION_CALL) {
		context->SP -= sizeof(end);
		*(uintptr_t *)context->SP = end;
	}
	context->IP = target;
	return true;
}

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

	enum step_call call = call_at(cpu.ip);
	if (call == CALL_ORDINARY) {
		if (!step_look_ahead(tracer, &cpu))
			return false;
		if (!enters_kernel(tracer, context))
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
	find_calls();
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
