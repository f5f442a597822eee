#include "unwind.h"

#include "symbols/parts.h"

#include <dwarf.h>

#define MAX_OPERANDS 8u
#define WORD_BYTES sizeof(uint64_t)

struct unwind_rules unwind_rules_at(struct symbols *symbols, uint64_t address)
{
	struct unwind_rules rules = { 0 };

	if (symbols && symbols->unwind_tables &&
	    !dwarf_cfi_addrframe(symbols->unwind_tables, address, &rules.row))
		dwarf_frame_info(rules.row, NULL, NULL, &rules.is_after_signal);
	return rules;
}

static uint64_t give_up(struct unwind_frame *frame, enum unwind_outcome outcome)
{
	frame->outcome = frame->outcome ? frame->outcome : outcome;
	return 0;
}

static uint64_t load(struct unwind_frame *frame, uint64_t address)
{
	uint64_t offset = address - frame->stack->registers[UNWIND_RSP], word;

	if (offset >= frame->stack->byte_count || frame->stack->byte_count - offset < WORD_BYTES)
		return give_up(frame, UNWIND_IS_CUT);
	memcpy(&word, (const char *)frame->stack->bytes + offset, WORD_BYTES);
	return word;
}

static uint64_t register_of(struct unwind_frame *frame, uint64_t number)
{
	return number < UNWIND_REGISTERS ? frame->registers[number]
					 : give_up(frame, UNWIND_IS_ASTRAY);
}

/* False if the operation is not one that only pushes a value. */
static bool find_operand(struct unwind_frame *frame, const Dwarf_Op *op, uint64_t *value)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = (uint64_t)(op->atom - DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*value = register_of(frame, (uint64_t)(op->atom - DW_OP_breg0)) + op->number;
	else if (op->atom == DW_OP_bregx)
		*value = register_of(frame, op->number) + op->number2;
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = frame->base;
	else
		return false;
	return true;
}

/* The operators of the PLT, of stacks that are realigned, and of hand-written cryptography. */
static uint64_t combine(struct unwind_frame *frame, uint8_t atom, uint64_t a, uint64_t b)
{
	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_shl:
		return a << b % 64;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_drop:
		return a;
	default:
		return give_up(frame, UNWIND_IS_ASTRAY);
	}
}

static uint64_t evaluate(struct unwind_frame *frame, const Dwarf_Op *op, size_t count)
{
	uint64_t values[MAX_OPERANDS + 1] = { 0 }; /* the first is below the bottom */
	uint64_t *top = values;

	for (; count--; op++) {
		if (op->atom == DW_OP_plus_uconst) {
			*top += op->number;
		} else if (op->atom == DW_OP_deref) {
			*top = load(frame, *top);
		} else if (top < values + MAX_OPERANDS && find_operand(frame, op, top + 1)) {
			top++;
		} else if (top > values + 1) {
			top--;
			*top = combine(frame, op->atom, top[0], top[1]);
		} else {
			return give_up(frame, UNWIND_IS_ASTRAY);
		}
	}
	return *top;
}

static uint64_t callers_register(struct unwind_frame *frame, Dwarf_Frame *rules, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(rules, number, room, &ops, &count))
		return give_up(frame, UNWIND_IS_ASTRAY);
	/* Some versions of libdw take an unchanged RBX for a lost one. */
	if (!count)
		return number == UNWIND_RIP ? give_up(frame, UNWIND_IS_OUTERMOST)
					    : frame->registers[number];
	if (ops->atom == DW_OP_regx)
		return register_of(frame, ops->number);
	if (ops[count - 1].atom == DW_OP_stack_value)
		return evaluate(frame, ops, count - 1);

	/* In an epilogue the rule outlasts the pop, which leaves the slot below RSP. */
	uint64_t slot = evaluate(frame, ops, count);
	return slot < frame->stack->registers[UNWIND_RSP] && number != UNWIND_RIP
		       ? frame->registers[number]
		       : load(frame, slot);
}

static bool outlives_call(int number)
{
	return number == UNWIND_RBX || number == UNWIND_RBP || number >= UNWIND_R12;
}

static void leave_by_rules(struct unwind_frame *frame, const struct unwind_rules *rules)
{
	uint64_t callers[UNWIND_REGISTERS] = { 0 };
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(rules->row, &ops, &count) || !count)
		give_up(frame, UNWIND_IS_ASTRAY);
	else
		frame->base = evaluate(frame, ops, count);
	for (int number = UNWIND_RIP; number >= 0 && !frame->outcome; number--)
		if (outlives_call(number) || rules->is_after_signal)
			callers[number] = callers_register(frame, rules->row, number);
	callers[UNWIND_RSP] = frame->base;
	memcpy(frame->registers, callers, sizeof(callers));
}

/* JITs and Go have no tables, but keep frame pointers. */
static void leave_by_frame_pointer(struct unwind_frame *frame)
{
	uint64_t pointer = frame->registers[UNWIND_RBP];

	if (pointer < frame->registers[UNWIND_RSP] || pointer % WORD_BYTES)
		give_up(frame, pointer ? UNWIND_IS_ASTRAY : UNWIND_IS_OUTERMOST);
	frame->registers[UNWIND_RBP] = load(frame, pointer);
	frame->registers[UNWIND_RIP] = load(frame, pointer + WORD_BYTES);
	frame->registers[UNWIND_RSP] = pointer + 2 * WORD_BYTES;
}

void unwind_leave(struct unwind_frame *frame, const struct unwind_rules *rules)
{
	if (rules->row)
		leave_by_rules(frame, rules);
	else
		leave_by_frame_pointer(frame);
	if (!frame->registers[UNWIND_RIP])
		give_up(frame, UNWIND_IS_OUTERMOST);
}
