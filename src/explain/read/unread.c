/* What looks like a write, or like news of one, and was not replayed. It must not pass. */
#include "reader.h"

#include "base/words.h"

#define MAX_UNREAD_LINES EXPLAIN_MAX_STEPS

/* The tokens of one line of the paste. */
struct line {
	const struct token *first, *end;
};

static bool was_replayed(const struct explanation *explanation, uint32_t line)
{
	for (size_t i = 0; i < explanation->steps.count; i++)
		if (explanation->steps.items[i].line == line)
			return true;
	return false;
}

static bool is_address(const struct token *token)
{
	uint64_t unused;

	return token->kind == TOKEN_NUMBER ||
	       (token->kind == TOKEN_NAME && standard_constant(token->text, &unused));
}

/* What the line has before the token that is being looked at. */
struct lead {
	bool has_word, has_ecx, has_move, has_msr, has_wrmsr_string, runs_command;
};

/* From Python or dd to /dev/cpu/N/msr, at an offset that is written out. */
static bool writes_to_device(const struct line *line, const struct token *token)
{
	if (token_is(token, "of"))
		return line->end - token > 7 && token_is(token + 1, "=") &&
		       token_is(token + 5, "cpu");
	if (!token_is(token - 1, ".") || !token_is(token + 1, "("))
		return false;

	const struct token *close = token + 1 + token[1].span;
	if (token_is(token, "pwrite"))
		return is_address(close - 1);
	if (!token_is(token, "seek") || !is_address(token + 2))
		return false;
	for (const struct token *next = close;
	     next->kind != TOKEN_END && next->line <= token->line + 1; next++)
		if (token_is(next, "write"))
			return true;
	return false;
}

/* A command that is run from a string, or the operand of Rust's asm!: in("ecx") 0x38f. */
static bool hides_a_write(const struct token *string, const struct lead *lead)
{
	if (lead->runs_command)
		return words_contain(string->text, "wrmsr");
	return lead->has_wrmsr_string && words_equal(string->text, "ecx") &&
	       token_is(string + 1, ")") && is_address(string + 2);
}

/* Prose says "wrmsr" too, so it counts only among code, or behind a line's number or bytes. */
static bool looks_like_a_write(const struct line *line, const struct token *token,
			       const struct lead *lead)
{
	if (token == line->first || token[-1].kind > TOKEN_LINE_END)
		return false;
	if (writes_to_device(line, token))
		return true;
	if (token_is(token, "write"))
		return lead->has_msr && token_is(token - 1, ".") && token_is(token + 1, "(");
	if (accessor_named(token->text) != ACCESSOR_WRMSR || token_is(token + 1, "(") ||
	    token_is_any(token - 1, "__asm _asm :"))
		return false;
	if (token_is(token - 1, "{") && token_is(token + 1, ","))
		return is_address(token + 2);
	return (lead->has_ecx && lead->has_move) ||
	       (token + 1 == line->end && (!lead->has_word || token[-1].kind == TOKEN_NUMBER));
}

static bool has_unread_write(const struct line *line)
{
	struct lead lead = { 0 };

	for (const struct token *token = line->first; token < line->end; token++) {
		if (token->kind == TOKEN_STRING && hides_a_write(token, &lead))
			return true;
		lead.has_wrmsr_string |=
			token->kind == TOKEN_STRING && words_equal(token->text, "wrmsr");
		if (token->kind != TOKEN_NAME)
			continue;
		if (looks_like_a_write(line, token, &lead))
			return true;
		lead.has_word = true;
		lead.has_ecx |= token_is_any(token, "ecx rcx");
		lead.has_move |= token_is_any(token, "mov movl");
		lead.has_msr |= words_contain(token->text, "msr");
		lead.runs_command |= token_is_any(token, "system popen subprocess");
	}
	return false;
}

/* Such as "wrmsr: CPU 0 cannot set MSR 0x0000038f to 0x0000000000000011". */
static void read_complaint(struct replay *replay, const struct line *line)
{
	const struct token *tool = line->first;

	if (line->end - tool < 4 || !is_msr_tool(tool) || !token_is(tool + 1, ":"))
		return;
	for (const struct token *token = tool + 2; token + 1 < line->end; token++) {
		bool is_write = token_is(token, "set") && line->end - token > 4;

		if (token_is(token, "not") && token_is(token + 1, "permitted"))
			report(replay, EXPLAIN_NOTE, tool->line, NO_MSR,
			       "the kernel refused this, and not the CPU: it needs root, and "
			       "lockdown, which Secure Boot turns on, forbids every write; see "
			       "/sys/kernel/security/lockdown");
		else if ((is_write || token_is(token, "read")) && token_is(token + 1, "msr") &&
			 token[2].kind == TOKEN_NUMBER)
			replay_kernel_fault(replay, tool->line, is_write,
					    value_parse(token[2].text, DIALECT_SHELL),
					    is_write ? value_parse(token[4].text, DIALECT_SHELL)
						     : value_unknown(NULL));
	}
}

void find_unread(struct replay *replay, const struct token *first)
{
	uint32_t count = 0;

	for (struct line line = { first, first }; line.end->kind != TOKEN_END && !replay->error;) {
		for (line.first = line.end;
		     line.end->kind != TOKEN_END && line.end->line == line.first->line;)
			line.end++;
		read_complaint(replay, &line);
		if (has_unread_write(&line) && count++ < MAX_UNREAD_LINES &&
		    !was_replayed(replay->explanation, line.first->line))
			report_gap(replay, line.first->line, NO_MSR,
				   "this looks like a write, but in a form that cannot be read, so "
				   "it was not checked; give it as 'wrmsr MSR VALUE'");
	}
}
