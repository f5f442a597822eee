/* GNU C's asm statement: its operands go into the registers, and its strings run as assembly. */
#include "reader.h"

#include <stdlib.h>
#include <string.h>

struct outputs {
	const char *constraints[MAX_ARGUMENTS];
	const char *names[MAX_ARGUMENTS];
	size_t count;
};

/* The register that a constraint names, or REGISTERS. */
static size_t register_of(const char *constraint)
{
	static const char letters[] = "acdb??SD";
	const char *letter = strpbrk(constraint, "acdbSD");

	return letter ? (size_t)(strchr(letters, *letter) - letters) : REGISTERS;
}

static void load(struct machine *machine, const char *constraint, struct value value)
{
	size_t number = register_of(constraint);

	if (strchr(constraint, 'A')) {
		set_edx_eax(machine, value);
	} else if (number < REGISTERS) {
		if (value.is_narrow)
			value = value_cast(value, 32, false);
		machine->registers[number] = value_cast(value, 64, false);
	}
}

static void read_operands(struct reader *reader, const struct token *token,
			  const struct token *close, struct outputs *outputs)
{
	for (size_t index = 0; token < close && index < MAX_ARGUMENTS; token++) {
		const char *constraint = token->text;

		if (token->kind != TOKEN_STRING || !token_is(token + 1, "(") || !token[1].span)
			continue;
		token++;
		reader->at = token + 1;

		struct value value = read_expression_to(reader, token + token->span);
		reader->machine.operands[index++] = value;
		if (!strchr(constraint, '='))
			load(&reader->machine, constraint, value);
		if (strpbrk(constraint, "=+") && token->span == 2) {
			outputs->constraints[outputs->count] = constraint;
			outputs->names[outputs->count++] = token[1].text;
		}
		token += token->span;
	}
}

static void run_string(struct reader *reader, const struct token *string)
{
	char *text = strdup(string->text);
	struct tokens tokens = { 0 };
	int error = text ? 0 : fail_out_of_memory();

	for (char *at = text; !error && (at = strchr(at, '\\')) && at[1]; at += 2) {
		at[0] = ' ';
		at[1] = at[1] == 'n' ? '\n' : ' ';
	}
	reader->work += (uint32_t)strlen(string->text);
	if (!error)
		error = tokens_read(&tokens, &reader->arena, text, string->line, true);
	if (error)
		reader->replay->error = error;
	for (reader->at = tokens.items; !reader->replay->error && reader->at->kind != TOKEN_END;) {
		if (reader->at->kind == TOKEN_INTEL || reader->at->kind == TOKEN_ATT)
			reader_run_line(reader);
		else
			reader->at++;
	}
	reader->at = string;
	free(tokens.items);
	free(text);
}

static void store_outputs(struct reader *reader, const struct outputs *outputs)
{
	const struct value *registers = reader->machine.registers;

	for (size_t i = 0; i < outputs->count; i++) {
		size_t number = register_of(outputs->constraints[i]);
		struct value value = number < REGISTERS ? registers[number] : value_unknown(NULL);

		if (strchr(outputs->constraints[i], 'A'))
			value = value_join(registers[RDX], registers[RAX]);
		symbol_assign(reader, symbol_get(reader, outputs->names[i], -1), value);
	}
}

void read_inline_asm(struct reader *reader)
{
	const struct token *open = reader->at + 1;
	struct outputs outputs = { 0 };

	while (token_is_any(open, "volatile __volatile__ __volatile inline goto"))
		open++;
	if (!token_is(open, "(") || !open->span)
		return;

	const struct token *close = open + open->span, *colon = open + 1;
	while (colon->kind == TOKEN_STRING)
		colon++;
	reader->work += open->span;
	read_operands(reader, colon, close, &outputs);
	for (const struct token *string = open + 1; string < colon; string++)
		run_string(reader, string);
	store_outputs(reader, &outputs);
	memset(reader->machine.operands, 0, sizeof(reader->machine.operands));
	reader->at = close + 1;
}
