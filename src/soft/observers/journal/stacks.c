/*
 * Tells the reader when a thread may have changed stacks, which RSP alone does not show: stacks may
 * be small neighbours, lie inside one another, or take turns at one address.
 */
#include "ring.h"
#include "soft/engine/emit.h"

#define OPCODE_ADD_TO_RM 0x01u
#define OPCODE_ADD_TO_REG 0x03u
#define OPCODE_AND_TO_RM 0x21u
#define OPCODE_SUB_FROM_RM 0x29u
#define OPCODE_WITH_IMMEDIATE 0x81u
#define OPCODE_WITH_BYTE 0x83u
#define OPCODE_XCHG 0x87u
#define OPCODE_MOV_TO_RM 0x89u
#define OPCODE_MOV_TO_REG 0x8bu
#define OPCODE_LEA 0x8du
#define OPCODE_POP_RSP 0x5cu
#define OPCODE_XCHG_RAX_RSP 0x94u
#define OPCODE_CALL 0xe8u
#define OPCODE_INDIRECT 0xffu

/* Most such instructions only tidy a frame. Translated code lets a move within these go by. */
#define NEAR_BELOW_BYTES 64
#define NEAR_BYTES 256u
/* And within this, once it has seemed only to unwind so many times. */
#define UNWINDING_BYTES 65536u
#define UNWINDINGS 256u
#define LOCALS_BYTES 2048u
/* How many indirect branches may come between a move and the return to the code that goes on. */
#define BRANCHES_TO_LANDING 4u
#define BRANCHES_TO_COPY_A_STACK 1024u
#define SHORT_LOOK_BYTES 2048u
#define LONGEST_CALL_BYTES 6u
#define CALL_ALIGNMENT 16u
#define INDIRECT_RECORD_BYTES (WORD_BYTES + 2 * sizeof(uint64_t))

static uint64_t latest_ticket;
/* By RSP: how many times a stack was left there and not yet gone back to. It is only a hint. */
static uint8_t departures[4096];

/* An instruction with 64-bit operands and a ModRM byte; else all zeros. */
struct operands {
	uint8_t opcode;
	uint8_t reg;
	uint8_t rm; /* a register, or the base of an address; NO_REGISTER if that has none */
	bool is_memory;
};

static struct operands operands_of(const struct step *step)
{
	const uint8_t *bytes = step->bytes;
	uint32_t mod = bytes[2] >> 6;
	uint32_t rm = (mod != 3 && (bytes[2] & 7) == SOFT_RSP ? bytes[3] : bytes[2]) & 7u;

	if ((bytes[0] & 0xf8) != REX_W || step->shape->length < 3)
		return (struct operands){ 0 };
	return (struct operands){
		.opcode = bytes[1],
		.reg = (uint8_t)((bytes[2] >> 3 & 7) | (bytes[0] & REX_R_BIT ? 8 : 0)),
		.rm = !mod && rm == SOFT_RBP ? NO_REGISTER
					     : (uint8_t)(rm | (bytes[0] & REX_B_BIT ? 8 : 0)),
		.is_memory = mod != 3,
	};
}

/* The register that a mov or a lea takes its value from, or NO_REGISTER. */
static uint32_t source_of(struct operands operands)
{
	if (operands.opcode == OPCODE_MOV_TO_RM && !operands.is_memory)
		return operands.reg;
	return operands.opcode == OPCODE_LEA ||
			       (operands.opcode == OPCODE_MOV_TO_REG && !operands.is_memory)
		       ? operands.rm
		       : NO_REGISTER;
}

/* As in alloca: the steps before this one worked the register out from RSP. */
static bool comes_from_rsp(const struct path *path, const struct step *step, uint32_t reg)
{
	while (reg != SOFT_RSP && reg != NO_REGISTER && step-- > path->steps) {
		uint32_t opcode = operands_of(step).opcode;

		if (step->shape->registers_written & 1u << reg && opcode != OPCODE_AND_TO_RM &&
		    opcode != OPCODE_SUB_FROM_RM && opcode != OPCODE_WITH_IMMEDIATE &&
		    opcode != OPCODE_WITH_BYTE)
			reg = source_of(operands_of(step));
	}
	return reg == SOFT_RSP;
}

/* `add rsp, reg; add rbp, reg` is how greenlet and its kin go to a stack that they then copy in. */
static bool shifts_frame_pointer_too(const struct step *step)
{
	const uint8_t *next = step->bytes + step->shape->length;

	return step->shape->length == 3 && next[0] == step->bytes[0] &&
	       next[1] == OPCODE_ADD_TO_RM && next[2] == step->bytes[2] + SOFT_RBP - SOFT_RSP;
}

enum stack_move journal_stack_move(const struct path *path, const struct step *step)
{
	if (!(step->shape->registers_written & 1u << SOFT_RSP) || step->shape->kind != SHAPE_PLAIN)
		return MOVE_NONE;

	struct operands operands = operands_of(step);
	uint32_t source = source_of(operands);

	if (source != NO_REGISTER)
		return source == SOFT_RBP || comes_from_rsp(path, step, source) ? MOVE_NONE
										: MOVE_TO_VALUE;
	switch (operands.opcode) {
	case OPCODE_ADD_TO_RM:
	case OPCODE_ADD_TO_REG:
		return shifts_frame_pointer_too(step) ? MOVE_BY_VALUE : MOVE_TO_VALUE;
	case OPCODE_MOV_TO_REG:
	case OPCODE_XCHG:
		/* A local or a global variable serves one coroutine after another. */
		return operands.is_memory && operands.rm != SOFT_RSP && operands.rm != SOFT_RBP &&
				       !step->shape->rip_relative
			       ? MOVE_FROM_HOLDER
			       : MOVE_TO_VALUE;
	case OPCODE_LEA:
		return MOVE_TO_VALUE;
	default:
		return step->bytes[0] == OPCODE_POP_RSP ||
				       (step->bytes[0] == REX_W &&
					step->bytes[1] == OPCODE_XCHG_RAX_RSP) ||
				       (step->shape->segment_prefix &&
					step->shape->opcode == OPCODE_MOV_TO_REG)
			       ? MOVE_TO_VALUE
			       : MOVE_NONE;
	}
}

void journal_emit_before_move(struct engine *engine, const struct step *step, enum stack_move move)
{
	emit_store(engine, &engine->journal.former_stack, SOFT_RSP);
	if (move != MOVE_FROM_HOLDER)
		return;
	emit_spill(engine, SOFT_RCX);
	/* lea rcx, [the step's operand] */
	emit_byte(engine, step->bytes[0] & ~REX_R_BIT);
	emit_byte(engine, OPCODE_LEA);
	emit_byte(engine, (step->bytes[2] & MODRM(3, 0, 7)) | MODRM(0, SOFT_RCX, 0));
	for (uint32_t i = 3; i < step->shape->length; i++)
		emit_byte(engine, step->bytes[i]);
	emit_store(engine, &engine->journal.holder, SOFT_RCX);
	emit_restore(engine, SOFT_RCX);
}

void journal_emit_move_check(struct engine *engine, enum stack_move move, const uint8_t *far)
{
	emit_load(engine, SOFT_RCX, &engine->journal.former_stack);
	/* not rcx; lea rcx, [rsp + rcx + 1 + NEAR_BELOW_BYTES] */
	EMIT(engine, REX_W, 0xf7, MODRM(3, 2, SOFT_RCX), REX_W, OPCODE_LEA, MODRM(1, SOFT_RCX, 4),
	     MODRM(0, SOFT_RCX, SOFT_RSP), 1 + NEAR_BELOW_BYTES);
	if (move == MOVE_UNWINDING)
		EMIT(engine, 0x66, 0xb8 + SOFT_RCX, 0, 0); /* mov cx, 0 */
	else
		EMIT(engine, 0xb0 + SOFT_RCX, 0); /* mov cl, 0 */
	EMIT(engine, OPCODE_JRCXZ, 2, 0xeb);	  /* jrcxz 1f; jmp far; 1: */
	emit_byte(engine, (uint32_t)(far - engine->cursor - 1));
}

static bool is_within(const struct journal_switch *move, uint64_t bytes)
{
	return move->to - move->from + NEAR_BELOW_BYTES < bytes;
}

void journal_restart_tickets(void)
{
	latest_ticket = 0;
}

/*
 * It unwinds if it keeps going a little upwards: to one place, as longjmp does, or to just below a
 * frame's variables, when it frees an array. A switch of stacks has to come down again.
 */
static void learn_from(struct engine *engine, struct exit *exit, const struct journal_switch *move)
{
	bool is_typical = move->to == engine->journal.look_above ||
			  engine->cpu.gpr[SOFT_RBP] - move->to <= LOCALS_BYTES;

	if (!is_within(move, UNWINDING_BYTES)) {
		exit->detail = 0;
	} else if (is_typical && ++exit->detail == UNWINDINGS) {
		exit->stack_move = MOVE_UNWINDING;
		exit->link = 0;
	}
}

static uint8_t *departures_at(uint64_t stack)
{
	return &departures[(stack * UINT64_C(0x9e3779b97f4a7c15) >> 32) % sizeof(departures)];
}

/* Whether several stacks may have been left at this address, or none. Races only cost a look. */
static bool is_in_doubt(const struct journal_switch *move)
{
	uint8_t *left = departures_at(move->from), *reached = departures_at(move->to);
	uint8_t count = __atomic_load_n(left, __ATOMIC_RELAXED);

	__atomic_store_n(left, (uint8_t)(count + (count < UINT8_MAX)), __ATOMIC_RELAXED);
	count = __atomic_load_n(reached, __ATOMIC_RELAXED);
	__atomic_store_n(reached, (uint8_t)(count - (count && count < UINT8_MAX)),
			 __ATOMIC_RELAXED);
	return count > 1 || (!count && !is_within(move, UNWINDING_BYTES));
}

static void plan_look(struct engine *engine, const struct journal_switch *move)
{
	struct journal_writer *writer = &engine->journal;

	/* The function that copies a stack in returns to just where the move led. */
	writer->look_above = move->to + move->is_relative;
	writer->look_bytes = move->is_relative ? JOURNAL_LOOK_BYTES : SHORT_LOOK_BYTES;
	/* Between regions a coroutine may have run on unseen. */
	if (move->is_relative)
		writer->branches_to_look = BRANCHES_TO_COPY_A_STACK;
	else if (engine->mode.is_intermittent || (!move->holder && is_in_doubt(move)))
		writer->branches_to_look = BRANCHES_TO_LANDING;
	else
		writer->branches_to_look = 0;
}

void journal_note_move(struct engine *engine, const struct exit *taken)
{
	struct journal_writer *writer = &engine->journal;
	struct exit *exit = &engine->exits.at[taken - engine->exits.at];
	struct journal_switch move = {
		.from = writer->former_stack,
		.to = engine->cpu.gpr[SOFT_RSP],
		.holder = exit->stack_move == MOVE_FROM_HOLDER ? writer->holder : 0,
		.is_relative = exit->stack_move == MOVE_BY_VALUE,
	};

	if ((exit->stack_move == MOVE_TO_VALUE && is_within(&move, NEAR_BYTES)) ||
	    (exit->stack_move == MOVE_UNWINDING && is_within(&move, UNWINDING_BYTES)))
		return;
	if (exit->stack_move == MOVE_TO_VALUE)
		learn_from(engine, exit, &move);
	plan_look(engine, &move);

	/* Room first, since the reader may be waiting for this ticket. */
	uint8_t *to = begin_note(engine, JOURNAL_SWITCH, sizeof(move));
	move.ticket = __atomic_add_fetch(&latest_ticket, 1, __ATOMIC_RELAXED);
	copy_bytes(to, &move, sizeof(move));
	commit(engine, to + sizeof(move));
	journal_publish(engine);
}

/* A function may start just after a call too, but then the ABI has RSP at an odd word. */
static bool is_return_address(uint64_t pc, uint64_t stack)
{
	static const struct {
		uint8_t length, first_modrm;
	} indirect[] = { { 2, 0xd0 }, { 2, 0x10 }, { 3, 0x50 }, { 6, 0x10 }, { 6, 0x90 } };
	const uint8_t *before = pointer_to(pc - LONGEST_CALL_BYTES);

	if (stack % CALL_ALIGNMENT || !host_can_read((uint64_t)before))
		return false;
	for (uint32_t i = 0; i < ARRAY_COUNT(indirect); i++) {
		const uint8_t *call = before + LONGEST_CALL_BYTES - indirect[i].length;

		if (call[0] == OPCODE_INDIRECT && (call[1] & 0xf8) == indirect[i].first_modrm)
			return true;
	}
	return before[1] == OPCODE_CALL;
}

static void note_look(struct engine *engine)
{
	uint64_t stack = engine->cpu.gpr[SOFT_RSP];
	const struct journal_look look = { stack, is_return_address(engine->cpu.rip, stack) };
	uint64_t end = page_floor(stack);

	while (end < stack + engine->journal.look_bytes && host_can_read(end))
		end += PAGE_BYTES;

	size_t bytes = lesser(greater(end, stack) - stack, engine->journal.look_bytes) / 8 * 8;
	uint8_t *to = begin_note(engine, JOURNAL_LOOK, sizeof(look) + bytes);
	to = put64(put64(to, look.stack), look.follows_call);
	for (size_t i = 0; i < bytes; i += sizeof(uint64_t))
		to = put64(to, load64(pointer_to(stack + i)));
	commit(engine, to);
}

void journal_look_at_landing(struct engine *engine)
{
	struct journal_writer *writer = &engine->journal;
	uint8_t record[INDIRECT_RECORD_BYTES];

	writer->branches_to_look--;
	if (engine->cpu.gpr[SOFT_RSP] < writer->look_above)
		return;
	writer->branches_to_look = 0;
	if (journal_has_pairs(engine)) {
		note_look(engine);
		return;
	}
	/* Translated code has written the branch's record, and the look belongs before it. */
	writer->shared->cursor -= sizeof(record);
	copy_bytes(record, pointer_to(writer->shared->cursor), sizeof(record));
	note_look(engine);

	uint8_t *to = reserve(engine, sizeof(record));
	copy_bytes(to, record, sizeof(record));
	commit(engine, to + sizeof(record));
}

void journal_steer_lookups(struct engine *engine)
{
	struct journal_writer *writer = &engine->journal;

	if (writer->branches_to_look || writer->diverts_lookups)
		engine_divert_lookups(engine, writer->branches_to_look);
	writer->diverts_lookups = writer->branches_to_look;
}
