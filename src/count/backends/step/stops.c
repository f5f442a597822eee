/* What is done at each stop of a stepped thread. */
#include "base/units.h"
#include "step.h"

/* What an instruction was, as far as it could be part of the way to a marker. */
enum trail {
	TRAIL_OTHER,
	TRAIL_CALL,
	TRAIL_JUMP,
	TRAIL_INDIRECT_JUMP,
	TRAIL_PADDING,
};

static bool can_read(struct tracer *tracer, uintptr_t address)
{
	uintptr_t number = address / PAGE_BYTES;
	uintptr_t *known = tracer ? &tracer->known_pages[number % STEP_KNOWN_PAGES] : NULL;

	if (known && number && *known == number)
		return true;
	if (!number || !step_host_can_read(number * PAGE_BYTES))
		return false;
	if (known)
		*known = number;
	return true;
}

static void forget_pages(struct tracer *tracer)
{
	for (uint32_t i = 0; i < STEP_KNOWN_PAGES; i++)
		tracer->known_pages[i] = 0;
}

uint32_t step_fetch(struct tracer *tracer, uintptr_t address, uint8_t code[MAX_INSTRUCTION_BYTES])
{
	uint32_t count = 0;

	for (; count < MAX_INSTRUCTION_BYTES; count++) {
		if ((!count || (address + count) % PAGE_BYTES == 0) &&
		    !can_read(tracer, address + count))
			break;
		code[count] = *(const volatile uint8_t *)(address + count);
	}
	return count;
}

static void decode_next(struct tracer *tracer, uintptr_t address)
{
	uint8_t code[MAX_INSTRUCTION_BYTES];
	uint32_t available = step_fetch(tracer, address, code);

	tracer->next = instruction_decode(code, available, address, STEP_IS_64_BIT);
	tracer->next_is_free = tracer->has_argument && instruction_drops_arguments(code, available);
	tracer->has_argument = false;
}

static void remember(struct tracer *tracer, enum trail trail)
{
	for (uint32_t i = STEP_HISTORY - 1; i; i--)
		tracer->history[i] = tracer->history[i - 1];
	tracer->history[0] = (uint8_t)trail;
}

static void add_trail(struct tracer *tracer, enum trail trail, int64_t times)
{
	bool is_branch = trail != TRAIL_OTHER && trail != TRAIL_PADDING;

	tracer->counts[EVENT_INSTRUCTIONS] += times;
	tracer->counts[EVENT_BRANCHES] += is_branch ? times : 0;
	tracer->counts[EVENT_TAKEN_BRANCHES] += is_branch ? times : 0;
	tracer->counts[EVENT_CALLS] += trail == TRAIL_CALL ? times : 0;
}

static void count(struct tracer *tracer, bool is_taken)
{
	enum instruction_kind kind = tracer->next.kind;
	enum trail trail = TRAIL_OTHER;

	if (tracer->next_is_free || kind == INSTRUCTION_UNDEFINED)
		return;
	if (kind == INSTRUCTION_CALL)
		trail = TRAIL_CALL;
	else if (kind == INSTRUCTION_JUMP)
		trail = tracer->next.target ? TRAIL_JUMP : TRAIL_INDIRECT_JUMP;
	else if (kind == INSTRUCTION_PADDING)
		trail = TRAIL_PADDING;
	add_trail(tracer, trail, 1);
	remember(tracer, trail);
	tracer->counts[EVENT_BRANCHES] +=
		kind == INSTRUCTION_CONDITIONAL || kind == INSTRUCTION_RETURN;
	tracer->counts[EVENT_TAKEN_BRANCHES] += is_taken || kind == INSTRUCTION_RETURN;
	tracer->counts[EVENT_CONDITIONAL_BRANCHES] += kind == INSTRUCTION_CONDITIONAL;
	if (kind == INSTRUCTION_SYSTEM_CALL)
		forget_pages(tracer);
}

void step_pause(struct tracer *tracer)
{
	tracer->next.kind = INSTRUCTION_SYSTEM_CALL;
	tracer->next_is_free = false;
	count(tracer, false);
	tracer->state = STEP_PAUSED;
}

static enum flaw obstacle_in(const struct instruction *instruction)
{
	if (instruction->kind == INSTRUCTION_BREAKPOINT)
		return FLAW_BREAKPOINT;
	return instruction->kind == INSTRUCTION_FAR ? FLAW_FAR_BRANCH : FLAW_NONE;
}

/* If not, a handler moved the thread, and what it then ran is unknown. */
static bool can_lead_to(const struct instruction *instruction, bool is_taken, uintptr_t ip)
{
	switch (instruction->kind) {
	case INSTRUCTION_CONDITIONAL:
		return ip == (is_taken ? instruction->target : instruction->end);
	case INSTRUCTION_JUMP:
	case INSTRUCTION_CALL:
	case INSTRUCTION_RETURN:
	case INSTRUCTION_TRANSFER:
		return !instruction->target || ip == instruction->target;
	default:
		return instruction->end ? ip == instruction->end
					: ip - instruction->address - 1 < MAX_INSTRUCTION_BYTES;
	}
}

static bool delays_trap(enum instruction_kind kind)
{
	return kind >= INSTRUCTION_SYSTEM_CALL && kind <= INSTRUCTION_UNDEFINED;
}

bool step_retire(struct tracer *tracer, const struct step_cpu *cpu)
{
	const struct instruction *last = &tracer->next;

	if (tracer->state == STEP_STARTING) {
		forget_pages(tracer);
		remember(tracer, TRAIL_OTHER);
	}
	if (tracer->state != STEP_RUNNING)
		return true;
	/* The code could not be read ahead of time, but a fault's handler may have mapped it. */
	if (last->kind == INSTRUCTION_CUT_SHORT)
		decode_next(tracer, last->address);
	while (delays_trap(last->kind) && cpu->ip != last->end) {
		count(tracer, false);
		decode_next(tracer, last->end);
	}
	if (last->kind == INSTRUCTION_CUT_SHORT)
		return step_let_go(tracer, FLAW_UNREADABLE_CODE, last->address);
	if (obstacle_in(last))
		return step_let_go(tracer, obstacle_in(last), last->address);
	if (last->kind == INSTRUCTION_REPEATED && cpu->ip == last->address)
		return true;

	bool is_taken = last->kind == INSTRUCTION_CONDITIONAL &&
			instruction_was_taken(last, cpu->flags, cpu->cx);
	if (!can_lead_to(last, is_taken, cpu->ip))
		return step_let_go(tracer, FLAW_REDIRECTED, last->address);
	/* A program that saw the flag would load it again later, perhaps outside the region. */
	if (last->kind == INSTRUCTION_PUSH_FLAGS)
		*(uint16_t *)cpu->sp &= (uint16_t)~TRAP_FLAG;
	count(tracer, is_taken);
	return true;
}

/* How many of the latest instructions were the call of a marker, with the linker's stubs. */
static uint32_t length_of_call(const uint8_t history[STEP_HISTORY])
{
	uint32_t length = 0;

	while (length < STEP_HISTORY - 1 && history[length] > TRAIL_CALL)
		length++;
	if (history[length] == TRAIL_CALL)
		return length + 1;
	/* A tail call: one jump, which may lead to a stub. */
	length = history[0] == TRAIL_INDIRECT_JUMP && history[1] == TRAIL_PADDING ? 2 : 1;
	if (history[0] == TRAIL_INDIRECT_JUMP && history[length] == TRAIL_JUMP)
		return length + 1;
	return history[0] != TRAIL_OTHER;
}

static void arrive(struct tracer *tracer, struct marker_lead lead, uintptr_t sp)
{
	for (uint32_t i = length_of_call(tracer->history); i-- > 0;)
		add_trail(tracer, tracer->history[i], -1);
	/* A macro's only branch is a call, which finds the instruction pointer. */
	add_trail(tracer, TRAIL_CALL, -lead.branches);
	add_trail(tracer, TRAIL_OTHER, lead.branches - lead.instructions);
	tracer->marker_stack = sp;
	tracer->state = STEP_ARRIVED;
}

bool step_look_ahead(struct tracer *tracer, const struct step_cpu *cpu)
{
	struct marker_lead lead;

	if (step_find_marker(cpu->ip, &lead)) {
		arrive(tracer, lead, cpu->sp);
		return false;
	}
	decode_next(tracer, cpu->ip);
	if (obstacle_in(&tracer->next))
		return step_let_go(tracer, obstacle_in(&tracer->next), cpu->ip);
	if (tracer->next.kind == INSTRUCTION_POP_FLAGS && can_read(tracer, cpu->sp + 1) &&
	    *(const uint8_t *)(cpu->sp + 1) & TRAP_FLAG >> 8)
		return step_let_go(tracer, FLAW_TRAP_FLAG, cpu->ip);
	tracer->state = STEP_RUNNING;
	return true;
}
