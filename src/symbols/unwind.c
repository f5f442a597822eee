#include "unwind.h"

#include "parts.h"

#include <dwarf.h>

#define PLACE_BITS 13
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define MAX_OPERANDS 8u
#define WORD_BYTES sizeof(uint64_t)
#define LEAST_NOTED_PERCENT 1.0

/* What is known of an address of code. */
struct place {
	struct recording_origin origin;
	uint64_t address;
	Dwarf_Frame *rules; /* NULL if no table has it */
	bool is_mapped;
	bool is_after_signal; /* its caller made no call, but was interrupted */
};

struct unwinder {
	struct code *code;
	uint64_t sample_count, cut_count, astray_count;
	uint64_t chain[RECORDING_MAX_CHAIN];
	struct place places[1u << PLACE_BITS];
};

enum outcome {
	GOES_ON,
	IS_OUTERMOST,
	IS_CUT, /* by the end of the copy */
	IS_ASTRAY
};

/* One frame. The stack is the program's, so nothing in it is trusted. */
struct frame {
	const struct user_stack *stack;
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t base; /* the caller's RSP, which DWARF calls the CFA */
	enum outcome outcome;
};

struct unwinder *unwinder_create(struct code *code)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

	code->is_for_unwinding = true;
	if (unwinder)
		unwinder->code = code;
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	for (size_t i = 0; unwinder && i < ARRAY_COUNT(unwinder->places); i++)
		free(unwinder->places[i].rules);
	free(unwinder);
}

static const struct place *place_at(struct unwinder *unwinder,
				    const struct recording_origin *origin, uint64_t address)
{
	struct place *place =
		&unwinder->places[(address + origin->space) * GOLDEN_RATIO >> (64 - PLACE_BITS)];
	struct symbols *symbols;

	if (place->address == address && place->origin.space == origin->space &&
	    place->origin.stamp == origin->stamp)
		return place;
	free(place->rules);
	*place = (struct place){ .origin = *origin, .address = address };
	place->is_mapped = code_locate(unwinder->code, origin, &address, &symbols);
	if (symbols && symbols->unwind_tables &&
	    !libdw.dwarf_cfi_addrframe(symbols->unwind_tables, address, &place->rules))
		libdw.dwarf_frame_info(place->rules, NULL, NULL, &place->is_after_signal);
	return place;
}

static uint64_t give_up(struct frame *frame, enum outcome outcome)
{
	frame->outcome = frame->outcome ? frame->outcome : outcome;
	return 0;
}

static uint64_t load(struct frame *frame, uint64_t address)
{
	uint64_t offset = address - frame->stack->registers[UNWIND_RSP], word;

	if (offset >= frame->stack->byte_count || frame->stack->byte_count - offset < WORD_BYTES)
		return give_up(frame, IS_CUT);
	memcpy(&word, (const char *)frame->stack->bytes + offset, WORD_BYTES);
	return word;
}

static uint64_t register_of(struct frame *frame, uint64_t number)
{
	return number < UNWIND_REGISTERS ? frame->registers[number] : give_up(frame, IS_ASTRAY);
}

/* False if the operation is not one that only pushes a value. */
static bool find_operand(struct frame *frame, const Dwarf_Op *op, uint64_t *value)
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
static uint64_t combine(struct frame *frame, uint8_t atom, uint64_t a, uint64_t b)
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
		return give_up(frame, IS_ASTRAY);
	}
}

static uint64_t evaluate(struct frame *frame, const Dwarf_Op *op, size_t count)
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
			return give_up(frame, IS_ASTRAY);
		}
	}
	return *top;
}

static uint64_t callers_register(struct frame *frame, Dwarf_Frame *rules, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (libdw.dwarf_frame_register(rules, number, room, &ops, &count))
		return give_up(frame, IS_ASTRAY);
	/* Some versions of libdw take an unchanged RBX for a lost one. */
	if (!count)
		return number == UNWIND_RIP ? give_up(frame, IS_OUTERMOST)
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

static void leave_by_rules(struct frame *frame, const struct place *place)
{
	uint64_t callers[UNWIND_REGISTERS] = { 0 };
	Dwarf_Op *ops;
	size_t count;

	if (libdw.dwarf_frame_cfa(place->rules, &ops, &count) || !count)
		give_up(frame, IS_ASTRAY);
	else
		frame->base = evaluate(frame, ops, count);
	for (int number = UNWIND_RIP; number >= 0 && !frame->outcome; number--)
		if (outlives_call(number) || place->is_after_signal)
			callers[number] = callers_register(frame, place->rules, number);
	callers[UNWIND_RSP] = frame->base;
	memcpy(frame->registers, callers, sizeof(callers));
}

/* JITs and Go have no tables, but keep frame pointers. */
static void leave_by_frame_pointer(struct frame *frame)
{
	uint64_t pointer = frame->registers[UNWIND_RBP];

	if (pointer < frame->registers[UNWIND_RSP] || pointer % WORD_BYTES)
		give_up(frame, pointer ? IS_ASTRAY : IS_OUTERMOST);
	frame->registers[UNWIND_RBP] = load(frame, pointer);
	frame->registers[UNWIND_RIP] = load(frame, pointer + WORD_BYTES);
	frame->registers[UNWIND_RSP] = pointer + 2 * WORD_BYTES;
}

/* Fills the chain from `*count` on. */
static enum outcome follow(struct unwinder *unwinder, const struct user_stack *stack,
			   const struct recording_origin *origin, uint32_t *count)
{
	const struct place *place = place_at(unwinder, origin, stack->registers[UNWIND_RIP]);
	struct frame frame = { .stack = stack };

	memcpy(frame.registers, stack->registers, sizeof(frame.registers));
	while (*count < RECORDING_MAX_CHAIN) {
		uint64_t top = frame.registers[UNWIND_RSP];
		bool was_interrupted = place->is_after_signal;

		if (place->rules)
			leave_by_rules(&frame, place);
		else
			leave_by_frame_pointer(&frame);
		if (frame.outcome || !frame.registers[UNWIND_RIP])
			return frame.outcome ? frame.outcome : IS_OUTERMOST;

		/* Readers take the byte before an address for the call, as is done here. */
		uint64_t address = frame.registers[UNWIND_RIP] + was_interrupted;
		place = place_at(unwinder, origin, address - 1);
		if (!place->is_mapped || (frame.registers[UNWIND_RSP] < top && !was_interrupted))
			return IS_ASTRAY;
		unwinder->chain[(*count)++] = address + place->is_after_signal;
	}
	return IS_CUT;
}

/* Frame pointers pass over the functions that keep none, so their chain is a part of the true one.
 */
static bool add_outer_callers(struct unwinder *unwinder, const struct recording_sample *sample,
			      uint32_t *count)
{
	bool ends_alike = false;
	uint32_t next = 0;

	for (uint32_t i = 0; i < *count; i++) {
		ends_alike =
			next < sample->chain_count && sample->chain[next] == unwinder->chain[i];
		next += ends_alike;
	}
	if (!ends_alike)
		return false;

	uint32_t first = next;
	while (next < sample->chain_count && *count < RECORDING_MAX_CHAIN &&
	       place_at(unwinder, &sample->origin, sample->chain[next] - 1)->is_mapped)
		unwinder->chain[(*count)++] = sample->chain[next++];
	return next > first;
}

void unwind_sample(struct unwinder *unwinder, const struct user_stack *stack,
		   struct recording_sample *sample)
{
	uint32_t count = 0;

	if (sample->flags & SAMPLE_IN_KERNEL)
		unwinder->chain[count++] = stack->registers[UNWIND_RIP];

	enum outcome outcome = follow(unwinder, stack, &sample->origin, &count);
	if (outcome == IS_CUT && !add_outer_callers(unwinder, sample, &count))
		unwinder->cut_count++;
	unwinder->astray_count += outcome == IS_ASTRAY;
	unwinder->sample_count++;
	sample->chain = unwinder->chain;
	sample->chain_count = count;
}

bool unwinder_find_fault(const struct unwinder *unwinder, struct text *note)
{
	uint64_t short_count = unwinder ? unwinder->cut_count + unwinder->astray_count : 0;
	double percent =
		short_count ? 100 * (double)short_count / (double)unwinder->sample_count : 0;

	if (!short_count || percent < LEAST_NOTED_PERCENT)
		return false;
	text_printf(note,
		    "%.0f%% of the call paths lack their outer callers, whose totals are low: ",
		    percent);
	if (libdw_load())
		text_printf(note, "%s.", tare_last_error());
	else if (unwinder->cut_count >= unwinder->astray_count)
		text_printf(note,
			    "the stack was deeper than its copy. Raise --stack-bytes, up to %u.",
			    UNWIND_MAX_STACK_BYTES);
	else
		text_add(note, "some code has neither unwind tables nor frame pointers.");
	return true;
}
