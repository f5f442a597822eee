/* The code round a marker's call that is the marker's own: macros, stubs and cdecl's clean-up. */
#include "step.h"

#include "count/markers/thunks.h"
#include "os/thread.h"

#define MAX_STUB_INSTRUCTIONS 4
#define KNOWN_SITES 16u
/* The only branch in a macro is the call with which i386 ELF finds its GOT. */
#define MACRO_BRANCHES (LEAD_OF_MACRO != 0)

struct site {
	uintptr_t return_address;
	struct marker_lead stubs;
	bool drops_arguments;
};

/* The marker that this thread returned from last. */
static OS_THREAD_LOCAL struct {
	uint32_t kind;
	uintptr_t return_address;
} previous;

bool step_leaves_argument(uint32_t kind)
{
	return !STEP_IS_64_BIT && (kind == (MARKER_BEGIN | MARKER_IS_FUNCTION) ||
				   kind == (MARKER_BEGIN_NAMED | MARKER_IS_FUNCTION));
}

static struct marker_lead lead_of_kind(uint32_t kind)
{
	if (kind & MARKER_IS_FUNCTION)
		return (struct marker_lead){ kind & MARKER_IS_SCOPE ? LEAD_OF_GUARD : 0, 0 };
	return (struct marker_lead){ lead_of_macro(kind), MACRO_BRANCHES };
}

bool step_find_marker(uintptr_t address, struct marker_lead *lead)
{
	static const struct {
		const char *entry;
		uint32_t kind;
	} markers[] = {
		{ tare_thunk_begin_entry, MARKER_BEGIN },
		{ tare_thunk_named_entry, MARKER_BEGIN_NAMED },
		{ tare_thunk_end_entry, MARKER_END },
		{ tare_thunk_cleanup_entry, MARKER_IS_CLEANUP },
		{ tare_thunk_enter_entry, MARKER_ENTER },
		{ tare_thunk_leave_entry, MARKER_LEAVE },
		{ tare_thunk_unwrap_entry, MARKER_LEAVE | MARKER_IS_CLEANUP },
#ifdef _WIN32
		{ tare_scope_enter__entry, MARKER_IS_SCOPE | MARKER_IS_FUNCTION },
		{ tare_scope_leave__entry, MARKER_IS_SCOPE | MARKER_IS_FUNCTION },
#endif
		{ tare_begin_entry, MARKER_IS_FUNCTION },
		{ tare_begin_named_entry, MARKER_IS_FUNCTION },
		{ tare_end_entry, MARKER_IS_FUNCTION },
		{ tare_frame_entry, MARKER_IS_FUNCTION },
	};

	for (size_t i = 0; i < ARRAY_COUNT(markers); i++) {
		if (address != (uintptr_t)markers[i].entry)
			continue;
		*lead = lead_of_kind(markers[i].kind);
		return true;
	}
	return false;
}

static struct instruction decode_at(uintptr_t address)
{
	uint8_t code[MAX_INSTRUCTION_BYTES];

	return instruction_decode(code, step_fetch(NULL, address, code), address, STEP_IS_64_BIT);
}

/* An incremental linker's jump, then an endbr, and last a jump through the import table. */
static struct marker_lead stubs_before(uintptr_t return_address)
{
	struct instruction last = decode_at(return_address - CALL_BYTES);
	struct marker_lead stubs = { 0, 0 }, ignored;

	if (last.kind != INSTRUCTION_CALL || last.end != return_address)
		return stubs;
	while (stubs.instructions < MAX_STUB_INSTRUCTIONS) {
		uintptr_t address = last.kind == INSTRUCTION_PADDING ? last.end : last.target;

		if (!address || step_find_marker(address, &ignored))
			return stubs;
		last = decode_at(address);
		if (last.kind != INSTRUCTION_JUMP && last.kind != INSTRUCTION_PADDING)
			break;
		stubs.instructions++;
		stubs.branches += last.kind == INSTRUCTION_JUMP;
	}
	return (struct marker_lead){ 0, 0 };
}

static void examine(void *argument)
{
	struct site *site = argument;
	uint8_t code[MAX_INSTRUCTION_BYTES];

	site->stubs = stubs_before(site->return_address);
	site->drops_arguments =
		instruction_drops_arguments(code, step_fetch(NULL, site->return_address, code));
}

static const struct site *site_at(uintptr_t return_address)
{
	static OS_THREAD_LOCAL struct site known[KNOWN_SITES];
	struct site *site = &known[return_address % KNOWN_SITES];

	if (site->return_address != return_address) {
		site->return_address = return_address;
		marker_call_preserving(examine, site);
	}
	return site;
}

/* Calibration uses the macros, from inside the library, and so with no stub. */
struct marker_lead marker_lead(uint32_t kind, const uintptr_t *stack)
{
	struct marker_lead lead = lead_of_kind(kind);
	struct marker_lead stubs = site_at(*stack)->stubs;

	lead.instructions += stubs.instructions - LEAD_OF_MACRO;
	lead.branches += stubs.branches - MACRO_BRANCHES;
	if (step_leaves_argument(previous.kind))
		lead.instructions += site_at(previous.return_address)->drops_arguments;
	return lead;
}

uint32_t step_marker(uint32_t kind, void *argument, const uintptr_t *stack, void *guard)
{
	struct tracer *tracer = marker_run(kind, argument, stack, guard);

	previous.kind = kind;
	previous.return_address = *stack;
	if (!tracer)
		return 0;
	step_start(tracer, kind, *stack);
	return TRAP_FLAG;
}
