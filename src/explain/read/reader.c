#include "reader.h"

#include <stdlib.h>

#define MAX_WORK 3000000u
/* A level of brackets takes a few levels of the reader's own. */
#define MAX_DEPTH (4 * EXPLAIN_MAX_NESTING)

bool reader_enter(struct reader *reader)
{
	struct replay *replay = reader->replay;

	if (!replay->error && reader->depth >= MAX_DEPTH)
		replay->error =
			fail(TARE_EINVAL, "line %u: the code nests more than %u deep; paste less",
			     reader->at->line, EXPLAIN_MAX_NESTING);
	if (!replay->error && ++reader->work > MAX_WORK)
		replay->error = fail(TARE_EINVAL,
				     "line %u: loops and calls take more than %u steps; paste less",
				     reader->at->line, MAX_WORK);
	reader->depth += !replay->error;
	return !replay->error;
}

void reader_leave(struct reader *reader)
{
	reader->depth--;
}

bool reader_take(struct reader *reader, const char *text)
{
	bool is_there = token_is(reader->at, text);

	reader->at += is_there;
	return is_there;
}

void reader_run_line(struct reader *reader)
{
	const struct token *line = reader->at++, *end = line + line->span;
	enum dialect outer = reader->dialect;

	reader->work += line->span;
	reader->dialect = line->kind == TOKEN_INTEL ? DIALECT_INTEL
			  : line->kind == TOKEN_ATT ? DIALECT_ATT
						    : DIALECT_SHELL;
	if (line->kind == TOKEN_COMMAND)
		read_command(reader, end);
	else if (line->kind == TOKEN_KERNEL)
		read_kernel_message(reader, end);
	else if (line->kind == TOKEN_EXTRA)
		read_extra(reader, end);
	else if (!read_equate(reader, end))
		read_instruction(reader, end);
	reader->dialect = outer;
	reader->at = end + 1;
}

/* Assemblers let a constant be used above its definition. */
static void read_equates(struct reader *reader, const struct token *token)
{
	for (; token->kind != TOKEN_END; token++) {
		if (token->kind != TOKEN_INTEL && token->kind != TOKEN_ATT)
			continue;
		reader->dialect = token->kind == TOKEN_INTEL ? DIALECT_INTEL : DIALECT_ATT;
		reader->at = token + 1;
		read_equate(reader, token + token->span);
	}
	reader->dialect = DIALECT_C;
}

static bool is_rust(const struct token *token)
{
	for (; token->kind != TOKEN_END; token++)
		if ((token_is(token, "fn") && token[1].kind == TOKEN_NAME &&
		     token_is(token + 2, "(")) ||
		    (token_is(token, "unsafe") && token_is(token + 1, "{")) ||
		    (token_is(token, "let") && token_is(token + 1, "mut")))
			return true;
	return false;
}

static void run(struct reader *reader, const struct token *first)
{
	reader->is_rust = is_rust(first);
	forget_registers(&reader->machine);
	find_functions(reader, first);
	read_equates(reader, first);
	for (reader->at = first; reader->at->kind != TOKEN_END && !reader->replay->error;)
		read_statement(reader);
	run_forgotten_functions(reader, first);
	find_unread(reader->replay, first);
}

int reader_run(struct replay *replay, const char *text)
{
	struct tokens written = { 0 }, expanded = { 0 };
	struct reader reader = { .replay = replay, .named_cpu = -1 };
	int error = tokens_read(&written, &reader.arena, text, 1, false);

	if (!error)
		error = reader_expand(&reader, &expanded, &written);
	if (!error)
		error = tokens_match(&expanded);
	if (!error)
		run(&reader, expanded.items);
	symbols_free(&reader);
	arena_free(&reader.arena);
	free(written.items);
	free(expanded.items);
	return error ? error : replay->error;
}
