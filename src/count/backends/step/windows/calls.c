#include "calls.h"

#include <stddef.h>

#define TEB_WOW64_TRANSITION 0xc0u
#define WINE_DISPATCHER_SLOT 0x7ffe1000u
#define OPCODE_SYSENTER 0x340fu
#define REX_B 0x41u

uintptr_t gate_raise_target;
static uintptr_t dispatchers[2];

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

void step_calls_find(void)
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

enum step_call step_call_at(uintptr_t address)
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

/* Wine keeps the trap at its dispatcher's start to itself, so the branch has to be seen coming. */
bool step_call_enters_kernel(struct tracer *tracer, CONTEXT *context)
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
