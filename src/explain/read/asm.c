/* Assembly: follows the general registers from one instruction to the next. */
#include "reader.h"

#include "explain/checks/checks.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define MAX_OPERANDS 3
#define WRITES_NOTHING "cmp test bt out nop"
#define CLOBBERS                                                                                   \
	"call invoke stdcall cpuid rdtsc rdtscp rdpru xgetbv mul div idiv syscall int lodsd"

struct instruction {
	char name[16];
	uint32_t line;
	struct operand operands[MAX_OPERANDS]; /* the destination first */
	size_t count;
};

bool is_bare_mnemonic(const struct token *token)
{
	return token_is_any(token, "wrmsr wrmsrns rdmsr rdpmc cdq cltd cqo cqto ret retn retq iret "
				   "iretd iretq popa popad " CLOBBERS);
}

bool is_jump(const struct token *token)
{
	return token_is_any(token,
			    "jmp jmpq je jne jz jnz ja jae jb jbe jc jnc jg jge jl jle js jns "
			    "jo jno jna jnb jecxz jrcxz loop");
}

bool read_equate(struct reader *reader, const struct token *end)
{
	const struct token *name = reader->at;

	if (end - name > 2 && token_is_any(name + 1, "equ textequ")) {
		reader->at += 2;
	} else if (end - name > 4 && token_is(name, ".") && token_is(name + 3, ",") &&
		   !token_is(name + 1, "byte")) {
		name += 2;
		reader->at += 4;
	} else {
		return false;
	}
	/* MASM puts a text equate in angle brackets. */
	if (end - reader->at > 2 && token_is(end - 1, ">") && reader_take(reader, "<"))
		end--;
	symbol_assign(reader, symbol_get(reader, name->text, -1), read_expression_to(reader, end));
	return true;
}

static void add_label(struct reader *reader, const char *name, bool is_past)
{
	struct machine *machine = &reader->machine;
	struct label *label = &machine->labels[machine->next_label++ % MAX_LABELS];

	label->name = name;
	label->is_past = is_past;
	label->writes = reader->replay->writes;
	memcpy(label->registers, machine->registers, sizeof(label->registers));
}

static void merge(struct machine *machine, const struct value *registers)
{
	for (size_t i = 0; i < REGISTERS; i++)
		machine->registers[i] = machine->is_unreachable
						? registers[i]
						: value_either(machine->registers[i], registers[i]);
	machine->is_unreachable = false;
}

static void pass_label(struct reader *reader, const char *name)
{
	struct machine *machine = &reader->machine;

	for (struct label *label = machine->labels; label < machine->labels + MAX_LABELS; label++) {
		if (!label->name || label->is_past)
			continue;
		/* "@f" and "1f" name the next label of their kind. */
		if (!strcasecmp(label->name, name) ||
		    (*name == '@' && !strcasecmp(label->name, "f")) ||
		    (label->name[0] == *name && !name[1] && !strcmp(label->name + 1, "f"))) {
			merge(machine, label->registers);
			label->name = NULL;
		}
	}
	machine->is_unreachable = false;
	add_label(reader, name, true);
}

static const struct label *past_label(const struct machine *machine, const char *name)
{
	for (size_t age = 1; age <= MAX_LABELS && age <= machine->next_label; age++) {
		const struct label *label =
			&machine->labels[(machine->next_label - age) % MAX_LABELS];

		if (label->name && label->is_past &&
		    (!strcasecmp(label->name, name) ||
		     (*label->name == '@' && !strcasecmp(name, "b")) ||
		     (label->name[0] == *name && !label->name[1] && !strcmp(name + 1, "b"))))
			return label;
	}
	return NULL;
}

/* Only a loop's first pass is followed, so what it changes is not known after it. */
static void close_loop(struct reader *reader, const struct label *start, uint32_t line)
{
	struct value *registers = reader->machine.registers;

	for (size_t i = RAX; i <= RDX && start->writes != reader->replay->writes; i++)
		if (start->registers[i].known && registers[i].bits != start->registers[i].bits)
			replay_miss_passes(reader->replay, line);
	for (size_t i = 0; i < REGISTERS; i++)
		if (registers[i].bits != start->registers[i].bits)
			registers[i] = value_unknown(registers[i].culprit);
	if (start->writes != reader->replay->writes)
		replay_miss_writes(reader->replay);
	else
		replay_work(reader->replay);
}

static void leave(struct machine *machine)
{
	forget_registers(machine);
	machine->is_unreachable = true;
}

static void jump(struct reader *reader, const struct token *mnemonic, const struct token *target)
{
	struct machine *machine = &reader->machine;
	const struct label *past = past_label(machine, target->text);

	if (token_is(mnemonic, "loop"))
		machine->registers[RCX] = value_unknown("ecx");
	if (past)
		close_loop(reader, past, mnemonic->line);
	else
		add_label(reader, target->text, false);
	if (token_is_any(mnemonic, "jmp jmpq"))
		leave(machine);
}

void set_edx_eax(struct machine *machine, struct value value)
{
	machine->registers[RAX] = value_cast(value_cast(value, 32, false), 64, false);
	machine->registers[RDX] = value_high(value);
}

/* The instructions whose operands are implied. Returns whether it was one. */
static bool run_implied(struct reader *reader, const char *name, uint32_t line)
{
	struct machine *machine = &reader->machine;
	struct value *registers = machine->registers, ecx = value_cast(registers[RCX], 32, false);

	if (word_is_any(name, "wrmsr wrmsrns")) {
		struct value value = value_join(registers[RDX], registers[RAX]);

		value.marks &= (uint8_t)~MARK_LONG_SHIFT;
		replay_write(reader->replay, line, ecx, value);
		check_rax(reader->replay, line, ecx, registers[RAX], registers[RDX]);
	} else if (word_is_any(name, "rdmsr")) {
		set_edx_eax(machine, replay_read(reader->replay, line, ecx));
	} else if (word_is_any(name, "rdpmc")) {
		set_edx_eax(machine, replay_rdpmc(reader->replay, line, ecx));
	} else if (word_is_any(name, "cdq cltd")) {
		registers[RDX] = value_high(value_cast(registers[RAX], 32, true));
	} else if (word_is_any(name, "ret retn retq iret iretd iretq")) {
		leave(machine);
	} else if (word_is_any(name, "popa popad")) {
		forget_registers(machine);
	} else if (word_is_any(name, "cqo cqto " CLOBBERS)) {
		registers[RAX] = value_unknown("eax");
		registers[RDX] = value_unknown("edx");
		if (!word_is_any(name, "rdtsc mul div idiv xgetbv rdpru cqo cqto"))
			registers[RCX] = value_unknown("ecx");
		if (word_is_any(name, "cpuid"))
			registers[RBX] = value_unknown("ebx");
		if (word_is_any(name, "call invoke stdcall"))
			replay_work(reader->replay);
	} else {
		return false;
	}
	return true;
}

static const char *symbol_of(const char *name)
{
	static const char *const operations[][2] = {
		{ "add inc", "+" }, { "sub dec", "-" },	 { "or bts", "|" },   { "and btr", "&" },
		{ "xor btc", "^" }, { "shl sal", "<<" }, { "shr sar", ">>" },
	};

	for (size_t i = 0; i < ARRAY_COUNT(operations); i++)
		if (word_is_any(name, operations[i][0]))
			return operations[i][1];
	return NULL;
}

static struct value compute(struct reader *reader, const struct instruction *instruction)
{
	const struct operand *to = &instruction->operands[0], *from = to + 1;
	const char *name = instruction->name, *symbol = symbol_of(name);
	uint32_t width_bits = to->kind == OPERAND_REGISTER ? to->width_bits : 32;
	struct value old = operand_load(reader, to);
	struct value source = instruction->count > 1 ? operand_load(reader, from) : value_of(1);

	if (word_is_any(name, "mov movabs movzx xchg"))
		return source;
	if (word_is_any(name, "lea") && instruction->count > 1 && from->kind != OPERAND_REGISTER)
		return from->value;
	if (word_is_any(name, "not neg"))
		return word_is_any(name, "not") ? value_not(old) : value_negate(old);
	if (word_is_any(name, "xor sub") && instruction->count > 1 &&
	    to->kind == OPERAND_REGISTER && from->kind == to->kind && from->number == to->number &&
	    from->low_bit == to->low_bit)
		return value_of(0);
	if (word_is_any(name, "shl sal shr sar bts btr btc"))
		source = value_apply("&", source, value_of(width_bits == 64 ? 63 : 31));
	if (word_is_any(name, "bts btr btc"))
		source = value_apply("<<", value_of(1), source);
	if (word_is_any(name, "btr"))
		source = value_not(source);
	if (word_is_any(name, "sar"))
		old = value_cast(value_cast(old, width_bits, true), 64, true);
	return symbol ? value_apply(symbol, old, source) : value_unknown(NULL);
}

static void run_explicit(struct reader *reader, const struct instruction *instruction)
{
	struct machine *machine = &reader->machine;
	const struct operand *to = &instruction->operands[0];
	struct value old = operand_load(reader, to);

	if (word_is_any(instruction->name, "push")) {
		if (machine->stack_depth == STACK_VALUES)
			machine->stack_depth = 0;
		machine->stack[machine->stack_depth++] = old;
	} else if (word_is_any(instruction->name, "pop")) {
		operand_store(reader, instruction->line, to,
			      machine->stack_depth ? machine->stack[--machine->stack_depth]
						   : value_unknown(NULL));
	} else if (!word_is_any(instruction->name, WRITES_NOTHING)) {
		operand_store(reader, instruction->line, to, compute(reader, instruction));
		if (word_is_any(instruction->name, "xchg") && instruction->count > 1)
			operand_store(reader, instruction->line, to + 1, old);
		if (to->kind == OPERAND_REGISTER && to->number == RSP)
			machine->stack_depth = 0;
	}
}

static void strip_size_suffix(char *name)
{
	static const char known[] =
		"mov movabs lea xchg not neg push pop " WRITES_NOTHING " " CLOBBERS;
	size_t last = strlen(name) - 1;
	char suffix = name[last];

	if (!strchr("bwlqBWLQ", suffix) || symbol_of(name) || word_is_any(name, known))
		return;
	name[last] = '\0';
	if (!symbol_of(name) && !word_is_any(name, known))
		name[last] = suffix;
}

static void read_operands(struct reader *reader, const struct token *end,
			  struct instruction *instruction)
{
	struct operand *operands = instruction->operands;

	while (reader->at < end && instruction->count < MAX_OPERANDS) {
		operands[instruction->count++] = operand_read(reader, next_comma(reader->at, end));
		reader->at += reader->at < end;
	}
	if (reader->dialect == DIALECT_ATT && instruction->count > 1) {
		struct operand last = operands[instruction->count - 1];

		operands[instruction->count - 1] = operands[0];
		operands[0] = last;
	}
}

/* Assemblers that predate these instructions are given their bytes. */
static void run_bytes(struct reader *reader, const struct instruction *instruction)
{
	static const char *const names[] = { "wrmsr", "rdtsc", "rdmsr", "rdpmc" };
	bool is_reversed = reader->dialect == DIALECT_ATT;
	uint64_t escape = instruction->operands[is_reversed].value.bits;
	uint64_t index = instruction->operands[!is_reversed].value.bits - 0x30;

	if (instruction->count == 2 && escape == 0x0f && index < ARRAY_COUNT(names))
		run_implied(reader, names[index], instruction->line);
}

static void read_one(struct reader *reader, const struct token *end)
{
	const struct token *mnemonic = reader->at + token_is(reader->at, ".");
	struct instruction instruction = { .line = mnemonic->line };

	if (mnemonic >= end || mnemonic->kind != TOKEN_NAME)
		return;
	if (token_is_any(mnemonic + 1, "proc endp")) {
		forget_registers(&reader->machine);
		return;
	}
	if (is_jump(mnemonic)) {
		jump(reader, mnemonic, end - 1);
		return;
	}
	snprintf(instruction.name, sizeof(instruction.name), "%s", mnemonic->text);
	strip_size_suffix(instruction.name);
	if (run_implied(reader, instruction.name, instruction.line))
		return;
	reader->at = mnemonic + 1;
	read_operands(reader, end, &instruction);
	if (word_is_any(instruction.name, "db byte"))
		run_bytes(reader, &instruction);
	else if (instruction.count == 1 && word_is_any(instruction.name, "imul"))
		run_implied(reader, "mul", instruction.line);
	else if (instruction.count)
		run_explicit(reader, &instruction);
}

void read_instruction(struct reader *reader, const struct token *end)
{
	const struct token *first = after_label(reader->at);

	if (first != reader->at)
		pass_label(reader, first[-2].text);
	/* MSVC allows several on a line. */
	while (first < end) {
		const struct token *next = first + 1;

		while (next < end && !token_is_any(next, "__asm _asm"))
			next++;
		reader->at = first;
		read_one(reader, next);
		first = next + 1;
	}
}
