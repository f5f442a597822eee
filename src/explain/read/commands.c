/* Lines made of words: msr-tools, the kernel's message, and tare's extra statements. */
#include "reader.h"

#include <stdio.h>

static bool starts_word(const struct token *token)
{
	return token->kind != TOKEN_MARK || token_is_any(token, "$ - ~ ( '");
}

static struct value read_word(struct reader *reader, const struct token *end)
{
	const struct token *first = reader->at;
	bool is_quoted = reader_take(reader, "'");

	reader->stops_at_space = true;

	struct value value = read_expression(reader);
	reader->stops_at_space = false;
	if (is_quoted)
		reader_take(reader, "'");
	/* Text glued to the end makes it something else. */
	for (; reader->at < end &&
	       (reader->at == first || (!reader->at->follows_space && starts_word(reader->at) &&
					!token_is(reader->at, "'")));
	     reader->at++)
		value = value_unknown(reader->at->text);
	reader_take(reader, ",");
	return value;
}

static void name_cpu(struct reader *reader, uint32_t line, struct value cpu)
{
	if (!value_is_known(cpu) || cpu.bits > INT32_MAX)
		return;
	if (reader->named_cpu >= 0 && reader->named_cpu != (int64_t)cpu.bits &&
	    is_first_mention(reader->replay, TOPIC_CPUS))
		report(reader->replay, EXPLAIN_NOTE, line, NO_MSR,
		       "this names another CPU than the lines above. Each has its own registers "
		       "and needs the whole sequence; all were replayed on one");
	reader->named_cpu = (int64_t)cpu.bits;
}

/* Returns whether there was one. */
static bool read_option(struct reader *reader, const struct token *end)
{
	const struct token *dash = reader->at, *word = dash + 1;

	if (!token_is_any(dash, "- --") ||
	    (token_is(dash, "-") && word->kind != TOKEN_NAME && !token_is(word, "0")))
		return false;
	reader->at++;
	if (word->follows_space || word >= end)
		return true;
	reader->at++;
	if (token_is_any(word, "p processor cpu") && reader->at < end) {
		reader_take(reader, "=");
		name_cpu(reader, word->line, read_word(reader, end));
	} else if (word->text[0] == 'p') {
		name_cpu(reader, word->line, value_parse(word->text + 1, DIALECT_SHELL));
	} else if (token_is_any(word, "f bitfield") && reader->at < end) {
		reader->at++;
	}
	while (reader->at < end && !reader->at->follows_space)
		reader->at++;
	return true;
}

static void read_tool(struct reader *reader, const struct token *end)
{
	const struct token *tool = reader->at++;
	struct value address = value_unknown(NULL);
	size_t words = 0;

	while (reader->at < end && !reader->replay->error) {
		if (read_option(reader, end))
			continue;
		/* wrmsr takes more values, but a word after the first is prose or a redirection. */
		if (!starts_word(reader->at) ||
		    (token_is(reader->at, "'") && !reader->at->follows_space) ||
		    (words > 1 &&
		     (reader->at->kind != TOKEN_NUMBER || token_is(reader->at + 1, ">"))))
			break;

		struct value value = read_word(reader, end);
		if (!words++)
			address = value;
		else if (token_is(tool, "wrmsr"))
			replay_write(reader->replay, tool->line, address, value);
	}
	if (words == 1 && token_is(tool, "wrmsr"))
		replay_write(reader->replay, tool->line, address, value_unknown(NULL));
	else if (words && token_is(tool, "rdmsr"))
		replay_read(reader->replay, tool->line, address);
	else if (words && token_is(tool, "rdpmc"))
		replay_rdpmc(reader->replay, tool->line, address);
}

void read_command(struct reader *reader, const struct token *end)
{
	const struct token *first = reader->at;

	/* name=$(rdmsr ...) is text, in a base that the options choose. */
	if (first->kind == TOKEN_NAME && token_is(first + 1, "="))
		symbol_assign(reader, symbol_get(reader, first->text, -1),
			      value_unknown(first->text));
	while (reader->at < end) {
		if (is_msr_tool(reader->at))
			read_tool(reader, end);
		else
			reader->at++;
	}
}

/* WRMSR to 0x38f (tried to write 0x0000000080000000) at rIP: ..., or RDMSR from 0x38f at ... */
void read_kernel_message(struct reader *reader, const struct token *end)
{
	const struct token *access = reader->at;
	struct value value = value_unknown(NULL);

	for (const struct token *token = access; token + 1 < end; token++)
		if (token_is(token, "write"))
			value = value_parse(token[1].text, DIALECT_SHELL);
	replay_kernel_fault(reader->replay, access->line, token_is(access, "wrmsr"),
			    value_parse(access[2].text, DIALECT_SHELL), value);
}

static void read_retire(struct reader *reader, const struct token *end, struct value amount)
{
	uint32_t line = reader->at->line;
	char name[48] = "";

	for (size_t length = 0; reader->at < end && length < sizeof(name); reader->at++)
		length += (size_t)snprintf(name + length, sizeof(name) - length, "%s",
					   reader->at->text);
	replay_retire(reader->replay, line, amount, name[0] ? name : "instructions");
}

void read_extra(struct reader *reader, const struct token *end)
{
	const struct token *word = reader->at++;
	struct replay *replay = reader->replay;

	if (token_is(word, "eoi")) {
		replay_eoi(replay);
	} else if (token_is(word, "cr4")) {
		replay_write_cr4(replay, word->line, read_expression_to(reader, end));
	} else if (token_is(word, "lvt")) {
		replay_write_lvt(replay, word->line, read_expression_to(reader, end));
	} else if (token_is(word, "ring")) {
		replay_set_ring(replay, word->line, read_word(reader, end));
	} else if (token_is(word, "mode")) {
		replay_set_mode(replay, word->line, read_word(reader, end));
	} else if (token_is(word, "retire")) {
		read_retire(reader, end, read_word(reader, end));
	} else {
		uint32_t bytes = token_is(word, "mem32") ? 4 : 8;

		for (struct value address = read_word(reader, end);
		     reader->at < end && !replay->error;
		     address = value_apply("+", address, value_of(bytes)))
			replay_set_memory(replay, word->line, address, read_word(reader, end),
					  bytes);
	}
}
