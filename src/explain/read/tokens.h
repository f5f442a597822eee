/*
 * Pasted text as tokens. A paste may mix languages with prose, so each line is judged by itself.
 * One that is not C lies between a token that says what it is and a TOKEN_LINE_END.
 */
#pragma once

#include "explain/explain.h"

enum token_kind {
	TOKEN_END,
	TOKEN_NAME,
	TOKEN_NUMBER,
	TOKEN_STRING, /* without its quotes */
	TOKEN_MARK,
	TOKEN_LINE_END,
	/* These open a line. */
	TOKEN_DIRECTIVE, /* of a preprocessor */
	TOKEN_INTEL,
	TOKEN_ATT,
	TOKEN_COMMAND, /* msr-tools */
	TOKEN_KERNEL,  /* an "unchecked MSR access error" */
	TOKEN_EXTRA,   /* one of tare's own statements */
};

struct token {
	const char *text;
	uint32_t line;
	uint32_t span; /* from an opening bracket or line to what closes it; 0 if nothing does */
	enum token_kind kind;
	bool follows_space;
};

/* All zeros is empty. A finished list ends in a TOKEN_END. */
struct tokens {
	struct token *items;
	size_t count, capacity;
};

/* Owns the tokens' text. */
struct arena {
	char **items;
	size_t count, capacity;
};

void arena_free(struct arena *arena);

/* Each gives 0 or an error. `is_assembly` is for the strings of an asm statement. */
int tokens_read(struct tokens *tokens, struct arena *arena, const char *text, uint32_t first_line,
		bool is_assembly);
int tokens_add(struct tokens *tokens, const struct token *token);
/* Sets each `span`, as tokens_read does by itself. */
int tokens_match(struct tokens *tokens);

/* Whether a token that is no string is that word or mark, or one of those, in any case. */
bool token_is(const struct token *token, const char *text);
bool token_is_any(const struct token *token, const char *spaced_list);
bool word_is_any(const char *word, const char *spaced_list);

/* Whether an expression cannot go on through it. */
static inline bool token_is_boundary(const struct token *token)
{
	return token->kind == TOKEN_END || token->kind >= TOKEN_LINE_END;
}

/* lines.c: which language some tokens are in. Narrows the range to that; TOKEN_END stands for C. */
enum token_kind line_kind(const struct token **first, const struct token **end);
bool is_msr_tool(const struct token *token);
