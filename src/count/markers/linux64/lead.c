/* What a marker runs before its thunk, for backends that cannot see single instructions. */
#include "count/markers/thunks.h"

#include "os/thread.h"
#include "soft/soft.h"

#define OPCODE_CALL 0xe8

static struct marker_lead lead_of_call(const uint8_t *return_address)
{
	const uint8_t *call = return_address - CALL_BYTES;
	int32_t distance;
	uint32_t stub_instructions = 0;

	if (soft_can_read((uintptr_t)call) && call[0] == OPCODE_CALL) {
		__builtin_memcpy(&distance, call + 1, sizeof(distance));
		stub_instructions = soft_stub_instructions((uintptr_t)(return_address + distance));
	}
	return (struct marker_lead){ (int32_t)stub_instructions - LEAD_OF_MACRO,
				     stub_instructions != 0 };
}

struct marker_lead marker_lead(uint32_t kind, const uintptr_t *stack)
{
	static OS_THREAD_LOCAL struct {
		uintptr_t return_address;
		struct marker_lead lead;
	} latest;

	if (kind == MARKER_END)
		return (struct marker_lead){ 0, 0 };
	if (!(kind & MARKER_IS_FUNCTION))
		return (struct marker_lead){ lead_of_macro(kind) - LEAD_OF_MACRO, 0 };
	if (latest.return_address != *stack) {
		latest.return_address = *stack;
		latest.lead = lead_of_call((const uint8_t *)*stack);
	}
	return latest.lead;
}
