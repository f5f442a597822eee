/* The expressions of C, the shell and the assemblers, which differ only in details. */
#include "reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct binary {
	const char *spelling, *symbol;
	int rank, att_rank; /* the higher binds tighter */
} binaries[] = {
	{ "||", "||", 1, 1 },	{ "&&", "&&", 2, 2 },	 { "|", "|", 3, 10 },
	{ "or", "|", 3, 3 },	{ "^", "^", 4, 10 },	 { "xor", "^", 3, 3 },
	{ "&", "&", 5, 10 },	{ "and", "&", 5, 5 },	 { "==", "==", 6, 6 },
	{ "!=", "!=", 6, 6 },	{ "<", "<", 7, 7 },	 { ">", ">", 7, 7 },
	{ "<=", "<=", 7, 7 },	{ ">=", ">=", 7, 7 },	 { "<<", "<<", 8, 11 },
	{ ">>", ">>", 8, 11 },	{ "+", "+", 9, 9 },	 { "-", "-", 9, 9 },
	{ "*", "*", 11, 11 },	{ "/", "/", 11, 11 },	 { "%", "%", 11, 11 },
	{ "mod", "%", 11, 11 }, { "shl", "<<", 11, 11 }, { "shr", ">>", 11, 11 },
};

#define RANK_OF_AND 2
#define RANK_OF_NOT 6

static struct value read_unary(struct reader *reader);
static struct value read_binary(struct reader *reader, int least_rank);

const struct token *next_comma(const struct token *token, const struct token *end)
{
	while (token < end && !token_is(token, ","))
		token += token->span + 1;
	return token < end ? token : end;
}

struct value read_expression_to(struct reader *reader, const struct token *end)
{
	bool stopped_at_space = reader->stops_at_space;

	reader->stops_at_space = false;

	struct value value = read_expression(reader);
	if (reader->at != end)
		value = value_unknown(value_is_known(value) ? reader->at->text : value.culprit);
	reader->stops_at_space = stopped_at_space;
	reader->at = end;
	return value;
}

static struct value read_bracketed(struct reader *reader)
{
	const struct token *open = reader->at++;

	if (!open->span)
		return value_unknown(open->text);

	struct value value = read_expression_to(reader, open + open->span);
	reader->at++;
	return value;
}

static bool is_cast(const struct token *open)
{
	const struct token *close = open + open->span;

	for (const struct token *token = open + 1; token < close; token++)
		if (token->kind != TOKEN_NAME && !token_is(token, "*"))
			return false;
	return open->span > 1 && (is_type_word(open + 1) || token_is(close - 1, "*"));
}

static struct value read_cast(struct reader *reader)
{
	const struct token *close = reader->at + reader->at->span;
	struct type type = { 0 };

	while (++reader->at < close)
		type_add_word(reader->at, &type);
	reader->at++;
	return value_cast(read_unary(reader), type.width_bits ? type.width_bits : 64,
			  !type.is_unsigned);
}

/* C++'s static_cast<type>(value). */
static struct value read_named_cast(struct reader *reader)
{
	struct type type = { 0 };

	for (; reader->at->kind == TOKEN_NAME || token_is_any(reader->at, "< :"); reader->at++)
		type_add_word(reader->at, &type);
	if (!reader_take(reader, ">") || !type.width_bits)
		return value_unknown("static_cast");
	return value_cast(read_unary(reader), type.width_bits, !type.is_unsigned);
}

static struct value one(void)
{
	return value_cast(value_of(1), 32, true);
}

static struct value read_assignment(struct reader *reader, const struct token *name,
				    int64_t element, struct value old)
{
	const struct token *mark = reader->at++;
	char symbol[3] = "";
	struct value value;

	if (token_is_any(mark, "++ --")) {
		value = value_apply(mark->text + 1, old, one());
	} else {
		value = read_expression(reader);
		if (!token_is_any(mark, "= :=")) {
			snprintf(symbol, sizeof(symbol), "%.*s", (int)strlen(mark->text) - 1,
				 mark->text);
			value = value_apply(symbol, old, value);
		}
	}
	if (name)
		symbol_assign(reader, symbol_get(reader, name->text, element), value);
	return token_is_any(mark, "++ --") ? old : value;
}

/* A name and what follows it: a call, an element, a member or an assignment. */
static struct value read_name(struct reader *reader)
{
	const struct token *name = reader->at++;
	bool is_followed = true;
	int64_t element = -1;

	while (token_is_any(reader->at, ". ->") && reader->at[1].kind == TOKEN_NAME) {
		/* Members may overlap, as in a union of bit-fields, so none is followed. */
		is_followed = false;
		name = reader->at + 1;
		reader->at += 2;
	}
	if (token_is(reader->at, "(") && reader->at->span && reader->at->line <= name->line + 1)
		return read_call(reader, name);
	if (token_is(reader->at, "[")) {
		struct value index = read_bracketed(reader);

		element = (int64_t)(index.bits & INT32_MAX);
		is_followed = is_followed && value_is_known(index);
	}

	struct value value =
		is_followed ? symbol_value(reader, name->text, element) : value_unknown(name->text);
	if (reader->dialect != DIALECT_ATT && reader->dialect != DIALECT_INTEL &&
	    reader->at->kind == TOKEN_MARK &&
	    !(reader->stops_at_space && reader->at->follows_space) &&
	    token_is_any(reader->at, "= := |= &= ^= += -= *= /= <<= >>= ++ --"))
		return read_assignment(reader, is_followed ? name : NULL, element, value);
	return value;
}

/* The shell's expansions, AT&T's immediates, and the hex of FASM and Pascal. */
static struct value read_dollar(struct reader *reader)
{
	enum dialect outer = reader->dialect;
	const struct token *next = reader->at;
	struct value value;

	if (outer == DIALECT_ATT)
		return read_unary(reader);
	if (token_is_boundary(next))
		return value_unknown("$");
	if (outer != DIALECT_SHELL && next->kind != TOKEN_MARK &&
	    !value_is_known(symbol_value(reader, next->text, -1)))
		return value_parse_hex(reader->at++->text);
	if (next->kind == TOKEN_NUMBER)
		return value_unknown(reader->at++->text); /* a script's argument */
	reader->dialect = DIALECT_SHELL;
	value = token_is(next, "{") ? read_bracketed(reader) : read_unary(reader);
	reader->dialect = outer;
	return value;
}

/* The shell's "0x38f" and "$name". */
static struct value read_quoted(struct reader *reader)
{
	const struct token *string = reader->at++, *next = reader->at;
	struct tokens tokens = { 0 };
	struct value value = value_unknown(string->text);
	enum dialect outer = reader->dialect;

	if (string->text[0] != '$' && string->text[0] != '0')
		return value;
	reader->work += (uint32_t)strlen(string->text);

	int error = tokens_read(&tokens, &reader->arena, string->text, string->line, true);
	if (error == TARE_ENOMEM) {
		reader->replay->error = error;
	} else if (!error) {
		reader->dialect = DIALECT_SHELL;
		reader->at = tokens.items;
		value = read_expression_to(reader, &tokens.items[tokens.count - 1]);
		reader->dialect = outer;
		reader->at = next;
	}
	free(tokens.items);
	return value;
}

static struct value read_through_pointer(struct reader *reader)
{
	const struct token *first = reader->at;

	if (first->kind == TOKEN_NAME && !token_is(first + 1, "(")) {
		reader->at++;
	} else {
		struct value address = read_unary(reader);

		if (!reader_take(reader, "="))
			return value_unknown(first->text);

		struct value value = read_expression(reader);
		if (!reader->is_passing_over)
			replay_store(reader->replay, first->line, address, value);
	}
	return value_unknown(first->text);
}

static bool is_in_rust(const struct reader *reader)
{
	return reader->is_rust && reader->dialect == DIALECT_C;
}

static struct value read_marked(struct reader *reader)
{
	const struct token *mark = reader->at++;
	const struct token *next = reader->at;

	if (token_is(mark, "$"))
		return read_dollar(reader);
	if (token_is_any(mark, "++ --") && next->kind == TOKEN_NAME) {
		struct value value = value_apply(mark->text + 1, read_name(reader), one());

		symbol_assign(reader, symbol_get(reader, next->text, -1), value);
		return value;
	}
	if (token_is(mark, "*"))
		return read_through_pointer(reader);

	struct value value = read_unary(reader);
	if (token_is(mark, "&")) /* an address, which only the caller can use */
		return value_unknown(next->text);
	if (token_is(mark, "!") && !is_in_rust(reader))
		return value_apply("==", value, value_of(0));
	if (token_is_any(mark, "~ !"))
		return value_not(value);
	return token_is(mark, "-") ? value_negate(value) : value;
}

static struct value read_unary(struct reader *reader)
{
	const struct token *token = reader->at;
	struct value value = value_unknown(token->text);

	if (!reader_enter(reader))
		return value;
	if (token->kind == TOKEN_NUMBER) {
		value = value_parse(reader->at++->text, reader->dialect);
		value.is_narrow &= !is_in_rust(reader);
	} else if (token->kind == TOKEN_STRING) {
		value = read_quoted(reader);
	} else if (reader_take(reader, "not")) {
		value = value_not(value_cast(read_binary(reader, RANK_OF_NOT), 64, true));
	} else if (reader_take(reader, "static_cast")) {
		value = read_named_cast(reader);
	} else if (token->kind == TOKEN_NAME) {
		value = read_name(reader);
	} else if (token_is(token, "(")) {
		value = is_cast(token) ? read_cast(reader) : read_bracketed(reader);
	} else if (token_is_any(token, "$ ++ -- * & ! ~ - +")) {
		value = read_marked(reader);
	}
	reader_leave(reader);
	return value;
}

static const struct binary *binary_at(const struct reader *reader)
{
	const struct token *token = reader->at;

	if (reader->stops_at_space && token->follows_space && !token_is_any(token, "<< shl"))
		return NULL;
	/* A word on a new line is prose or an instruction. */
	if (token->kind == TOKEN_NAME && token->line != token[-1].line)
		return NULL;
	for (size_t i = 0; i < ARRAY_COUNT(binaries); i++)
		if (token_is(token, binaries[i].spelling))
			return &binaries[i];
	return NULL;
}

/* The right side of && or ||, which runs only if the left one leaves the result open. */
static struct value read_logical(struct reader *reader, const struct binary *binary,
				 struct value left)
{
	bool is_or = binary->symbol[0] == '|', was_passing_over = reader->is_passing_over;
	bool left_decides = value_is_decided(left) && (left.bits != 0) == is_or;

	reader->is_passing_over |= left_decides;

	struct value right = read_binary(reader, binary->rank + 1);
	reader->is_passing_over = was_passing_over;
	if (left_decides || (value_is_decided(right) && (right.bits != 0) == is_or))
		return value_cast(value_of(is_or), 32, true);
	return value_apply(binary->symbol, left, right);
}

static struct value read_binary(struct reader *reader, int least_rank)
{
	const struct token *first = reader->at;
	struct value left = read_unary(reader);

	while (reader->at != first && !reader->replay->error) {
		const struct binary *binary = binary_at(reader);
		int rank = !binary			    ? 0
			   : reader->dialect == DIALECT_ATT ? binary->att_rank
							    : binary->rank;

		if (!binary || rank < least_rank)
			break;
		if (reader->at++->kind == TOKEN_NAME)
			left = value_cast(left, 64, true);
		left = rank <= RANK_OF_AND
			       ? read_logical(reader, binary, left)
			       : value_apply(binary->symbol, left, read_binary(reader, rank + 1));
	}
	return left;
}

/* One side of a ?:. */
static struct value read_choice(struct reader *reader, struct value condition, bool is_taken_if)
{
	bool was_passing_over = reader->is_passing_over;

	reader->is_passing_over |=
		value_is_decided(condition) && (condition.bits != 0) != is_taken_if;

	struct value value = read_expression(reader);
	reader->is_passing_over = was_passing_over;
	return value;
}

struct value read_expression(struct reader *reader)
{
	struct value condition = read_binary(reader, 1);

	if (!token_is(reader->at, "?") || !reader_enter(reader))
		return condition;
	reader->at++;

	struct value yes = read_choice(reader, condition, true);
	struct value no = reader_take(reader, ":") ? read_choice(reader, condition, false)
						   : value_unknown("?");
	reader_leave(reader);
	if (value_is_decided(condition))
		return condition.bits ? yes : no;
	yes.culprit = condition.culprit;
	return value_either(yes, no);
}
