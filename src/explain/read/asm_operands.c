/* An instruction's operands, in Intel's syntax or AT&T's. */
#include "reader.h"

static const char *const register_names[][REGISTERS] = {
	{ "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12",
	  "r13", "r14", "r15" },
	{ "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d",
	  "r12d", "r13d", "r14d", "r15d" },
	{ "ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w",
	  "r13w", "r14w", "r15w" },
	{ "al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b",
	  "r13b", "r14b", "r15b" },
	{ "ah", "ch", "dh", "bh" },
};

static bool find_register(const struct token *token, struct operand *operand)
{
	if (token->kind != TOKEN_NAME)
		return false;
	if (token_is(token, "cr4")) {
		operand->kind = OPERAND_CR4;
		return true;
	}
	for (uint32_t row = 0; row < ARRAY_COUNT(register_names); row++) {
		for (uint32_t i = 0; i < REGISTERS && register_names[row][i]; i++) {
			if (token_is(token, register_names[row][i])) {
				*operand = (struct operand){ .kind = OPERAND_REGISTER,
							     .number = i,
							     .width_bits = row < 3 ? 64u >> row : 8,
							     .low_bit = row == 4 ? 8 : 0 };
				return true;
			}
		}
	}
	return false;
}

bool is_register(const struct token *token)
{
	struct operand operand;

	return find_register(token, &operand);
}

void forget_registers(struct machine *machine)
{
	for (size_t i = 0; i < REGISTERS; i++)
		machine->registers[i] = value_unknown(register_names[1][i]);
	machine->stack_depth = 0;
}

/* What is between the brackets: a number, or a register with or without an offset. */
static struct value read_address(struct reader *reader, const struct token *close)
{
	struct operand base;

	while (reader_take(reader, "%"))
		;
	if (!find_register(reader->at, &base))
		return read_expression_to(reader, close);

	struct value address = operand_load(reader, &base);
	if (++reader->at == close)
		return address;
	return value_apply("+", address, read_expression_to(reader, close));
}

static struct value read_att_address(struct reader *reader, const struct token *end)
{
	struct value offset = token_is(reader->at + 1, "%") ? value_of(0) : value_unknown(NULL);
	const struct token *open = reader->at;

	if (!token_is(open, "(") || !token_is(open + 1, "%"))
		offset = read_expression(reader);
	open = reader->at;
	if (open >= end)
		return offset;
	if (!token_is(open, "(") || open + open->span + 1 != end)
		return value_unknown(open->text);
	reader->at++;
	return value_apply("+", offset, read_address(reader, end - 1));
}

static void read_att_operand(struct reader *reader, const struct token *end,
			     struct operand *operand)
{
	if (token_is(reader->at, "$")) {
		operand->value = read_expression_to(reader, end);
	} else if (reader_take(reader, "%")) {
		struct value index = value_parse(reader->at->text, DIALECT_SHELL);

		reader_take(reader, "%");
		if (!find_register(reader->at, operand) && value_is_known(index) &&
		    index.bits < MAX_ARGUMENTS)
			operand->value = reader->machine.operands[index.bits];
	} else {
		operand->kind = OPERAND_MEMORY;
		operand->value = read_att_address(reader, end);
	}
}

static void read_intel_operand(struct reader *reader, const struct token *end,
			       struct operand *operand)
{
	while (reader->at + 1 < end &&
	       token_is_any(reader->at, "byte word dword qword ptr strict ds es :"))
		reader->at++;
	if (reader->at + 1 == end && find_register(reader->at, operand))
		return;
	if (token_is(reader->at, "[") && reader->at + reader->at->span + 1 == end) {
		reader->at++;
		operand->kind = OPERAND_MEMORY;
		operand->value = read_address(reader, end - 1);
	} else {
		operand->value = read_expression_to(reader, end);
	}
}

struct operand operand_read(struct reader *reader, const struct token *end)
{
	struct operand operand = { .value = value_unknown(end[-1].text) };

	if (reader->dialect == DIALECT_ATT)
		read_att_operand(reader, end, &operand);
	else
		read_intel_operand(reader, end, &operand);
	reader->at = end;
	return operand;
}

struct value operand_load(struct reader *reader, const struct operand *operand)
{
	if (operand->kind == OPERAND_CR4)
		return replay_cr4(reader->replay);
	if (operand->kind == OPERAND_MEMORY)
		return value_unknown(operand->value.culprit);
	if (operand->kind == OPERAND_NUMBER)
		return value_cast(operand->value, 64, false);

	struct value value = reader->machine.registers[operand->number];
	if (operand->low_bit)
		value = value_apply(">>", value, value_of(operand->low_bit));
	return value_cast(value_cast(value, operand->width_bits, false), 64, false);
}

void operand_store(struct reader *reader, uint32_t line, const struct operand *operand,
		   struct value value)
{
	if (operand->kind == OPERAND_CR4)
		replay_write_cr4(reader->replay, line, value);
	if (operand->kind == OPERAND_MEMORY)
		replay_store(reader->replay, line, operand->value, value);
	if (operand->kind != OPERAND_REGISTER)
		return;

	struct value *whole = &reader->machine.registers[operand->number];
	value = value_cast(value_cast(value, operand->width_bits, false), 64, false);
	if (operand->width_bits < 32) {
		struct value rest = value_of(~(mask_of(operand->width_bits) << operand->low_bit));

		value = value_apply("|", value_apply("&", *whole, rest),
				    value_apply("<<", value, value_of(operand->low_bit)));
	}
	if (!value.culprit)
		value.culprit = register_names[1][operand->number];
	*whole = value;
}
