/* Tells assembly, msr-tools, the kernel's message and the extra statements from C and prose. */
#include "reader.h"

#include <string.h>

bool is_msr_tool(const struct token *token)
{
	return token_is_any(token, "wrmsr rdmsr rdpmc");
}

static bool looks_like_a_constant(const struct token *token)
{
	return token->kind == TOKEN_NAME &&
	       (strchr(token->text, '_') || !strpbrk(token->text, "abcdefghijklmnopqrstuvwxyz"));
}

static bool is_command(const struct token *first, const struct token *end)
{
	for (const struct token *token = first; token + 1 < end; token++) {
		const struct token *next = token + 1;

		if (!is_msr_tool(token) || !next->follows_space)
			continue;
		if (token > first && token[-1].kind == TOKEN_NAME &&
		    !token_is_any(token - 1, "sudo doas do then else time") &&
		    !token_is_any(first, "sudo taskset ssh sh bash"))
			continue;
		if (next->kind == TOKEN_NUMBER || next->kind == TOKEN_STRING ||
		    token_is_any(next, "- -- $ '") ||
		    (looks_like_a_constant(next) && !token_is_any(next, "__asm _asm") &&
		     (strchr(next->text, '_') || end - next <= 2)))
			return true;
	}
	return false;
}

/* Gives its WRMSR or RDMSR, or `end`. */
static const struct token *find_kernel_message(const struct token *first, const struct token *end)
{
	for (const struct token *token = first; end - token > 6; token++)
		if (token_is(token, "msr") && token_is(token + 1, "access") &&
		    token_is(token + 2, "error") && is_msr_tool(token + 4))
			return token + 4;
	return end;
}

static bool is_extra(const struct token *first, const struct token *end)
{
	if (token_is(first, "eoi"))
		return end - first == 1;
	if (end - first < 2 || !first[1].follows_space)
		return false;
	if (token_is_any(first, "ring mode"))
		return end - first == 2 && first[1].kind == TOKEN_NUMBER;
	return token_is_any(first, "cr4 lvt mem32 mem64 retire") &&
	       (first[1].kind == TOKEN_NUMBER ||
		(looks_like_a_constant(first + 1) &&
		 (end - first == 2 || strchr(first[1].text, '_'))));
}

/* Passes the address and bytes that a disassembler puts first. */
static const struct token *skip_listing(const struct token *token, const struct token *end)
{
	const struct token *at = token + 1;

	if (end - token < 3 || !value_is_known(value_parse_hex(token->text)))
		return token;
	at += token_is(at, ":");

	const struct token *bytes = at;
	while (at < end && strlen(at->text) == 2 && value_is_known(value_parse_hex(at->text)))
		at++;
	return at > bytes ? at : token;
}

const struct token *after_label(const struct token *token)
{
	const struct token *name = token;

	while (token_is_any(name, ". @") && name - token < 2)
		name++;
	if (name > token && token_is(name, ":"))
		return name + 1;
	if ((name->kind == TOKEN_NAME || name->kind == TOKEN_NUMBER) && token_is(name + 1, ":"))
		return name + 2;
	return token;
}

static bool has_att_register(const struct token *first, const struct token *end)
{
	for (const struct token *token = first; token + 1 < end; token++)
		if (token_is(token, "%") && !token[1].follows_space &&
		    (is_register(token + 1) || token[1].kind == TOKEN_NUMBER))
			return true;
	return false;
}

static bool is_instruction(const struct token *first, const struct token *end)
{
	if (first->kind != TOKEN_NAME)
		return false;
	if (end - first == 1 || token_is_any(first + 1, "__asm _asm"))
		return is_bare_mnemonic(first);
	if (token_is_any(first + 1, "equ textequ proc endp") ||
	    token_is_any(first, "db invoke stdcall"))
		return true;
	if (is_type_word(first) || token_is_any(first, "return goto case"))
		return false;
	for (const struct token *token = first; token < end; token++)
		if (token->kind == TOKEN_MARK && strchr(token->text, '='))
			return false;
	if (is_register(first + 1))
		return first + 2 == end || token_is(first + 2, ",");
	if (token_is_any(first, "mov and or xchg push"))
		return first[1].kind == TOKEN_NUMBER || end - first == 2 ||
		       token_is(end - 2, ",") || token_is_any(first + 1, "[ dword qword ds") ||
		       is_register(end - 1);
	return (is_jump(first) || token_is_any(first, "call pop ret retn")) &&
	       !token_is(first + 1, "(") &&
	       (end - first == 2 || first[1].kind == TOKEN_MARK ||
		token_is_any(first + 1, "short near dword qword"));
}

static enum token_kind assembly_kind(const struct token *first, const struct token *end)
{
	const struct token *mnemonic = after_label(first);

	if (mnemonic >= end)
		return mnemonic > first ? TOKEN_INTEL : TOKEN_END;
	if (token_is(mnemonic, ".") && token_is_any(mnemonic + 1, "set equ equiv byte"))
		return TOKEN_ATT;
	if (mnemonic->kind == TOKEN_NAME && !is_msr_tool(mnemonic) && mnemonic[1].follows_space &&
	    (has_att_register(mnemonic, end) ||
	     (token_is_any(mnemonic, "movl push pushl pushq") && token_is(mnemonic + 1, "$"))))
		return TOKEN_ATT;
	return is_instruction(mnemonic, end) ? TOKEN_INTEL : TOKEN_END;
}

enum token_kind line_kind(const struct token **first, const struct token **end)
{
	const struct token *from = *first, *to = *end;
	const struct token *message = find_kernel_message(from, to);

	if (from == to)
		return TOKEN_END;
	if (message != to) {
		*first = message;
		return TOKEN_KERNEL;
	}
	if (is_extra(from, to))
		return TOKEN_EXTRA;
	if (is_command(from, to))
		return TOKEN_COMMAND;

	/* The braces of MSVC's __asm block stay outside, with the C around them. */
	while (from < to && token_is_any(from, "__asm _asm asm { > `"))
		from++;
	while (to > from && token_is_any(to - 1, "} `"))
		to--;
	from = skip_listing(from, to);

	enum token_kind kind = from < to ? assembly_kind(from, to) : TOKEN_END;
	if (kind != TOKEN_END) {
		*first = from;
		*end = to;
	}
	return kind;
}
