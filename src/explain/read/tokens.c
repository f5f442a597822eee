#include "tokens.h"

#include <ctype.h>
#include <strings.h>

struct scanner {
	struct tokens *tokens;
	const char *at;
	const char *last_comment_end; /* the text's last star and slash, or NULL */
	char *spare;		      /* where the next token's text goes */
	uint32_t line;
	int parentheses; /* open on this line */
	bool is_assembly;
	bool is_in_script; /* the quoted word after sh -c */
	int error;
};

void arena_free(struct arena *arena)
{
	for (size_t i = 0; i < arena->count; i++)
		free(arena->items[i]);
	free(arena->items);
}

/* A quick test that spares most comparisons. */
static bool may_begin_alike(const char *a, const char *b)
{
	return !((*a ^ *b) & ~('a' ^ 'A'));
}

bool token_is(const struct token *token, const char *text)
{
	return token->kind != TOKEN_STRING && may_begin_alike(token->text, text) &&
	       !strcasecmp(token->text, text);
}

bool word_is_any(const char *word, const char *spaced_list)
{
	for (const char *at = spaced_list; *at; at += *at == ' ') {
		const char *first = at;

		while (*at > ' ')
			at++;
		if (may_begin_alike(first, word) &&
		    !strncasecmp(first, word, (size_t)(at - first)) && !word[at - first])
			return true;
	}
	return false;
}

bool token_is_any(const struct token *token, const char *spaced_list)
{
	return token->kind != TOKEN_STRING && word_is_any(token->text, spaced_list);
}

int tokens_add(struct tokens *tokens, const struct token *token)
{
	struct token copy = *token; /* it may lie in the array, which may move */

	return ARRAY_ADD(*tokens, copy) ? 0 : fail_out_of_memory();
}

static void insert(struct scanner *scanner, size_t index, enum token_kind kind, const char *text)
{
	struct tokens *tokens = scanner->tokens;
	struct token token = { .text = text, .line = scanner->line, .kind = kind };

	if (scanner->error || (scanner->error = tokens_add(tokens, &token)))
		return;
	memmove(&tokens->items[index + 1], &tokens->items[index],
		(tokens->count - 1 - index) * sizeof(token));
	tokens->items[index] = token;
}

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static size_t mark_length(const char *at)
{
	static const char *const marks[] = { "<<=", ">>=", "<<", ">>", "<=", ">=", "==",
					     "!=",  "&&",  "||", "+=", "-=", "*=", "/=",
					     "|=",  "&=",  "^=", "++", "--", "->", ":=" };

	for (size_t i = 0; i < ARRAY_COUNT(marks); i++)
		if (*at == marks[i][0] && !strncmp(at, marks[i], strlen(marks[i])))
			return strlen(marks[i]);
	return 1;
}

static size_t string_length(const char *at)
{
	size_t length = 0;

	while (at[length] && at[length] != '"' && at[length] != '\n')
		length += at[length] == '\\' && at[length + 1] && at[length + 1] != '\n' ? 2 : 1;
	return length;
}

static void scan_token(struct scanner *scanner, bool follows_space)
{
	struct token token = { scanner->spare, scanner->line, 0, TOKEN_MARK, follows_space };
	const char *at = scanner->at;
	size_t length = 0;

	if (*at == '"') {
		token.kind = TOKEN_STRING;
		length = string_length(++at);
	} else if (is_word_character(*at)) {
		token.kind = isdigit((unsigned char)*at) ? TOKEN_NUMBER : TOKEN_NAME;
		while (is_word_character(at[length]) ||
		       (token.kind == TOKEN_NUMBER && at[length] == '\'' &&
			isxdigit((unsigned char)at[length + 1])))
			length++;
	} else {
		length = mark_length(at);
		scanner->parentheses += (*at == '(') - (*at == ')');
	}
	memcpy(scanner->spare, at, length);
	scanner->spare[length] = '\0';
	scanner->spare += length + 1;
	scanner->at = at + length + (token.kind == TOKEN_STRING && at[length] == '"');
	scanner->error = tokens_add(scanner->tokens, &token);
}

static void skip_line(struct scanner *scanner)
{
	scanner->at += strcspn(scanner->at, "\n");
}

static bool skip_block_comment(struct scanner *scanner, bool follows_space)
{
	const char *at = scanner->at;

	/* Not the star in a path such as that of every CPU's msr file. */
	if (at[0] != '/' || at[1] != '*' || !scanner->last_comment_end ||
	    scanner->last_comment_end < at + 2 || (!follows_space && at[2] == '/'))
		return false;
	for (at += 2; at[0] != '*' || at[1] != '/'; at++)
		scanner->line += *at == '\n';
	scanner->at = at + 2;
	return true;
}

static bool skip_script_quote(struct scanner *scanner)
{
	const struct tokens *tokens = scanner->tokens;

	if (*scanner->at != '"')
		return false;
	if (!scanner->is_in_script &&
	    (tokens->count < 2 || !token_is(&tokens->items[tokens->count - 2], "-") ||
	     !token_is(&tokens->items[tokens->count - 1], "c")))
		return false;
	scanner->is_in_script = !scanner->is_in_script;
	scanner->at++;
	return true;
}

/* Reads tokens up to a ';' or the end of the line. Returns whether a space comes last. */
static bool scan_part(struct scanner *scanner, bool stops_at_semicolon)
{
	bool follows_space = true;

	while (!scanner->error) {
		const char *at = scanner->at;

		if (!*at || *at == '\n' || (*at == ';' && stops_at_semicolon))
			break;
		if (at[0] == '\\' && at[1] == '\n') {
			scanner->at += 2;
			scanner->line++;
		} else if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~') {
			scanner->at++;
		} else if ((*at == '#' && follows_space) || (at[0] == '/' && at[1] == '/')) {
			skip_line(scanner);
		} else if (!skip_block_comment(scanner, follows_space) &&
			   !skip_script_quote(scanner)) {
			scan_token(scanner, follows_space);
			follows_space = false;
			continue;
		}
		follows_space = true;
	}
	return follows_space;
}

static bool starts_directive(const char *at)
{
	char word[16] = "";
	size_t gap = strspn(at + 1, " \t"), length = 0;

	if (*at != '#' && *at != '%')
		return false;
	for (at += 1 + gap; length < sizeof(word) - 1 && is_word_character(at[length]); length++)
		word[length] = at[length];
	/* After a space, most of these words are more likely to begin a comment. */
	return word_is_any(word, gap ? "define"
				     : "define xdefine idefine assign undef if ifdef ifndef elif "
				       "else endif");
}

static void scan_directive(struct scanner *scanner)
{
	bool is_nasm = *scanner->at++ == '%';

	insert(scanner, scanner->tokens->count, TOKEN_DIRECTIVE, "");
	scan_part(scanner, is_nasm);
	insert(scanner, scanner->tokens->count, TOKEN_LINE_END, "");
	skip_line(scanner);
}

/* Marks the tokens from `start` on as a line of their language, and gives that. */
static enum token_kind wrap(struct scanner *scanner, size_t start)
{
	struct tokens *tokens = scanner->tokens;

	/* With an end, so that line_kind may look one token past the last. */
	insert(scanner, tokens->count, TOKEN_END, "");
	if (scanner->error)
		return TOKEN_END;

	const struct token *first = &tokens->items[start], *end = &tokens->items[--tokens->count];
	enum token_kind kind = line_kind(&first, &end);
	size_t from = (size_t)(first - tokens->items), to = (size_t)(end - tokens->items);

	if (kind != TOKEN_END) {
		insert(scanner, to, TOKEN_LINE_END, "");
		insert(scanner, from, kind, "");
	}
	return kind;
}

/* As people quote assembly in prose: "mov ecx, 0; mov eax, 1; wrmsr". */
static bool is_list_of_instructions(const char *rest, size_t length)
{
	char word[sizeof("wrmsr")] = "";

	while (length && strchr("; \t}", rest[length - 1]))
		length--;

	const char *last = memrchr(rest, ';', length);
	if (!last || last == rest)
		return false;
	last += 1 + strspn(last + 1, " \t");
	if (rest + length - last == sizeof(word) - 1)
		memcpy(word, last, sizeof(word) - 1);
	return word_is_any(word, "wrmsr rdmsr rdpmc");
}

/* To MASM and its kin a ';' begins a comment; to the others it ends a statement. */
static bool semicolon_begins_comment(const struct scanner *scanner, enum token_kind kind,
				     bool is_first_part, bool follows_space)
{
	const struct tokens *tokens = scanner->tokens;

	if (!is_first_part || scanner->is_assembly || (kind != TOKEN_INTEL && kind != TOKEN_END))
		return false;

	size_t rest = strcspn(scanner->at, "\n");
	if (kind == TOKEN_INTEL) /* unless it is a bare mnemonic among AT&T's */
		return !memmem(scanner->at, rest, "%e", 2) &&
		       !is_list_of_instructions(scanner->at, rest);
	if (!tokens->count || tokens->items[tokens->count - 1].line != scanner->line)
		return true;
	return follows_space && scanner->parentheses <= 0 && !memmem(scanner->at, rest, ");", 2) &&
	       !token_is(&tokens->items[tokens->count - 1], ")");
}

static void scan_line(struct scanner *scanner)
{
	bool is_first_part = true;

	scanner->parentheses = 0;
	scanner->is_in_script = false;
	while (*scanner->at && *scanner->at != '\n' && (*scanner->at <= ' ' || *scanner->at > '~'))
		scanner->at++;
	if (!scanner->is_assembly && starts_directive(scanner->at)) {
		scan_directive(scanner);
		return;
	}
	for (; !scanner->error; is_first_part = false) {
		size_t start = scanner->tokens->count;
		bool follows_space = scan_part(scanner, true);
		enum token_kind kind = wrap(scanner, start);

		if (*scanner->at != ';')
			return;

		bool is_comment =
			semicolon_begins_comment(scanner, kind, is_first_part, follows_space);
		insert(scanner, scanner->tokens->count, TOKEN_MARK, ";");
		scanner->at++;
		if (is_comment)
			skip_line(scanner);
	}
}

int tokens_read(struct tokens *tokens, struct arena *arena, const char *text, uint32_t first_line,
		bool is_assembly)
{
	struct scanner scanner = { .tokens = tokens,
				   .at = text,
				   .spare = malloc(2 * strlen(text) + 1),
				   .line = first_line,
				   .is_assembly = is_assembly };

	if (!scanner.spare || !ARRAY_ADD(*arena, scanner.spare)) {
		free(scanner.spare);
		return fail_out_of_memory();
	}
	for (const char *at = text; (at = strstr(at, "*/")); at++)
		scanner.last_comment_end = at;
	while (*scanner.at && !scanner.error) {
		scan_line(&scanner);
		if (*scanner.at == '\n') {
			scanner.at++;
			scanner.line += !is_assembly;
		}
	}
	insert(&scanner, tokens->count, TOKEN_END, "");
	return scanner.error ? scanner.error : tokens_match(tokens);
}

/* Pairs one kind of bracket. Those in another language's line pair only among themselves. */
static int match_brackets(struct tokens *tokens, const char *pair)
{
	struct token *open[EXPLAIN_MAX_NESTING];
	size_t depth = 0, floor = 0;

	for (struct token *token = tokens->items; token->kind != TOKEN_END; token++) {
		if (token->kind > TOKEN_LINE_END) {
			floor = depth;
		} else if (token->kind == TOKEN_LINE_END) {
			depth = floor;
			floor = 0;
		} else if (token->kind == TOKEN_MARK && token->text[0] == pair[0]) {
			if (depth == EXPLAIN_MAX_NESTING)
				return fail(TARE_EINVAL,
					    "line %u: brackets nest more than %u deep; paste less",
					    token->line, EXPLAIN_MAX_NESTING);
			open[depth++] = token;
		} else if (token->kind == TOKEN_MARK && token->text[0] == pair[1] &&
			   depth > floor) {
			depth--;
			open[depth]->span = (uint32_t)(token - open[depth]);
		}
	}
	return 0;
}

int tokens_match(struct tokens *tokens)
{
	struct token *line = NULL;

	for (struct token *token = tokens->items; token->kind != TOKEN_END; token++) {
		token->span = 0;
		if (token->kind > TOKEN_LINE_END)
			line = token;
		else if (token->kind == TOKEN_LINE_END && line)
			line->span = (uint32_t)(token - line);
	}

	int error = match_brackets(tokens, "()");
	if (!error)
		error = match_brackets(tokens, "[]");
	return error ? error : match_brackets(tokens, "{}");
}
