/* #define and #if, as far as a paste without its headers allows. */
#include "reader.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PARAMETERS 16
#define MAX_WORK 3000000u

struct macro {
	const char *name;
	const struct token *parameters; /* the first, or NULL if it takes none */
	const struct token *body;	/* up to the end of its line; NULL if it is not expanded */
	bool is_defined, is_expanding;
};

struct range {
	const struct token *first, *end;
};

struct expander {
	struct reader *reader; /* for the conditions */
	void *macros;
	uint32_t depth, work;
	/* Of the open #ifs: how many there are, and the one whose branch is left out, or 0. */
	uint32_t conditions, skipping;
	bool has_taken_branch;
};

static int compare_macros(const void *a, const void *b)
{
	return strcmp(((const struct macro *)a)->name, ((const struct macro *)b)->name);
}

static struct macro *find_macro(struct expander *expander, const struct token *token)
{
	struct macro key = { .name = token->text };
	struct macro **found =
		token->kind == TOKEN_NAME ? tfind(&key, &expander->macros, compare_macros) : NULL;

	return found ? *found : NULL;
}

static int define(struct expander *expander, const struct token *name)
{
	struct macro *macro = find_macro(expander, name);

	if (name->kind != TOKEN_NAME)
		return 0;
	if (!macro) {
		macro = calloc(1, sizeof(*macro));
		if (macro)
			macro->name = name->text;
		if (!macro || !tsearch(macro, &expander->macros, compare_macros)) {
			free(macro);
			return fail_out_of_memory();
		}
	}
	macro->is_defined = true;
	macro->parameters = NULL;
	macro->body = name + 1;
	if (token_is(name + 1, "(") && !name[1].follows_space && name[1].span) {
		macro->parameters = name + 2;
		macro->body = name + 2 + name[1].span;
		/* Its name tells more than the assembly in its body. */
		if (accessor_named(name->text) != ACCESSOR_NONE)
			macro->body = NULL;
	}
	return 0;
}

static int expand(struct expander *expander, struct tokens *out, struct range range);

/* Whether a name is defined. Of one that the paste does not mention, a header may have the say. */
static struct token definedness(struct expander *expander, const struct token *name)
{
	const struct macro *macro = find_macro(expander, name);

	if (!macro)
		return (struct token){ "defined", name->line, .kind = TOKEN_NAME };
	return (struct token){ macro->is_defined ? "1" : "0", name->line, .kind = TOKEN_NUMBER };
}

static int expand_condition(struct expander *expander, struct tokens *out,
			    const struct token *token)
{
	int error = 0;

	while (!error && !token_is_boundary(token)) {
		struct range range = { token, token };

		while (!token_is_boundary(range.end) && !token_is(range.end, "defined"))
			range.end++;
		error = expand(expander, out, range);
		token = range.end;
		if (error || token_is_boundary(token))
			break;

		bool has_brackets = token_is(token + 1, "(") && token[1].span == 2;
		struct token answer = definedness(expander, token + 1 + has_brackets);
		error = tokens_add(out, &answer);
		token += has_brackets ? 4 : 1 + (token[1].kind == TOKEN_NAME);
	}
	return error ? error
		     : tokens_add(out, &(struct token){ "", token->line, .kind = TOKEN_END });
}

/* A condition that the paste does not decide is taken as true. */
static bool holds(struct expander *expander, const struct token *directive)
{
	const struct macro *macro = find_macro(expander, directive + 1);
	struct reader *reader = expander->reader;
	struct value value = value_unknown(NULL);
	struct tokens condition = { 0 };

	if (token_is_any(directive, "ifdef ifndef"))
		return !macro || macro->is_defined == token_is(directive, "ifdef");

	int error = expand_condition(expander, &condition, directive + 1);
	if (!error)
		error = tokens_match(&condition);
	if (error) {
		reader->replay->error = error;
	} else {
		reader->at = condition.items;
		reader->is_passing_over = true;
		value = read_expression_to(reader, &condition.items[condition.count - 1]);
		reader->is_passing_over = false;
	}
	free(condition.items);
	return !value_is_known(value) || value.bits;
}

static int run_directive(struct expander *expander, const struct token *word)
{
	if (token_is_any(word, "if ifdef ifndef")) {
		expander->conditions++;
		if (!expander->skipping && !holds(expander, word)) {
			expander->skipping = expander->conditions;
			expander->has_taken_branch = false;
		}
	} else if (token_is_any(word, "else elif") && !expander->skipping) {
		expander->skipping = expander->conditions;
		expander->has_taken_branch = true;
	} else if (token_is_any(word, "else elif")) {
		if (expander->skipping == expander->conditions && !expander->has_taken_branch &&
		    (token_is(word, "else") || holds(expander, word)))
			expander->skipping = 0;
	} else if (token_is(word, "endif")) {
		if (expander->skipping == expander->conditions)
			expander->skipping = 0;
		expander->conditions -= expander->conditions > 0;
	} else if (!expander->skipping && token_is(word, "undef")) {
		struct macro *macro = find_macro(expander, word + 1);

		if (macro)
			*macro = (struct macro){ .name = macro->name };
	} else if (!expander->skipping && word->kind == TOKEN_NAME) {
		return define(expander, word + 1);
	}
	return 0;
}

/* Gives the token after the call, or NULL if there is no whole call. */
static const struct token *split_arguments(struct expander *expander, struct range call,
					   struct range arguments[MAX_PARAMETERS])
{
	size_t count = 0;
	int depth = 0;

	if (call.first == call.end || !token_is(call.first, "("))
		return NULL;
	arguments[0].first = call.first + 1;
	for (const struct token *token = call.first; token < call.end; token++) {
		expander->work++;
		depth += token_is(token, "(") - token_is(token, ")");
		if (token_is_boundary(token))
			return NULL;
		if (depth > 1 || (depth == 1 && !token_is(token, ",")))
			continue;
		arguments[count++].end = token;
		if (!depth)
			return token + 1;
		if (count == MAX_PARAMETERS)
			return NULL;
		arguments[count].first = token + 1;
	}
	return NULL;
}

static const struct range *argument_for(const struct macro *macro, const struct token *token,
					const struct range arguments[MAX_PARAMETERS])
{
	const struct token *parameter = macro->parameters;

	for (size_t i = 0; parameter && parameter < macro->body && i < MAX_PARAMETERS;
	     i++, parameter += 2)
		if (token->kind == TOKEN_NAME && !strcmp(parameter->text, token->text))
			return &arguments[i];
	return NULL;
}

static int replace(struct expander *expander, struct tokens *out, struct macro *macro,
		   const struct token *use, const struct range arguments[MAX_PARAMETERS])
{
	struct tokens body = { 0 };
	int error = 0;

	for (const struct token *token = macro->body; !token_is_boundary(token) && !error;
	     token++) {
		const struct range *argument = argument_for(macro, token, arguments);

		expander->work++;
		error = argument ? expand(expander, &body, *argument) : tokens_add(&body, token);
	}
	for (size_t i = 0; i < body.count; i++) {
		body.items[i].line = use->line;
		body.items[i].follows_space = i ? body.items[i].follows_space : use->follows_space;
	}
	macro->is_expanding = true;
	if (!error && body.count)
		error = expand(expander, out,
			       (struct range){ body.items, body.items + body.count });
	macro->is_expanding = false;
	free(body.items);
	return error;
}

static int expand(struct expander *expander, struct tokens *out, struct range range)
{
	int error = 0;

	expander->depth++;
	for (const struct token *token = range.first; token != range.end && !error;) {
		struct range arguments[MAX_PARAMETERS] = { 0 };
		struct macro *macro = find_macro(expander, token);
		const struct token *next = token + 1;

		if (expander->depth > EXPLAIN_MAX_NESTING || ++expander->work > MAX_WORK)
			return fail(TARE_EINVAL,
				    "line %u: macros nest more than %u deep, or the code has more "
				    "than %u tokens; paste less",
				    token->line, EXPLAIN_MAX_NESTING, MAX_WORK);
		if (macro && (!macro->body || macro->is_expanding))
			macro = NULL;
		if (macro && macro->parameters)
			next = split_arguments(expander, (struct range){ next, range.end },
					       arguments);
		error = macro && next ? replace(expander, out, macro, token, arguments)
				      : tokens_add(out, token);
		token = next ? next : token + 1;
	}
	expander->depth--;
	return error;
}

int reader_expand(struct reader *reader, struct tokens *expanded, const struct tokens *tokens)
{
	struct expander expander = { .reader = reader };
	const struct token *token = tokens->items;
	int error = 0;

	while (token->kind != TOKEN_END && !error) {
		struct range range = { token, token };

		while (range.end->kind != TOKEN_END && range.end->kind != TOKEN_DIRECTIVE)
			range.end++;
		if (!expander.skipping)
			error = expand(&expander, expanded, range);
		token = range.end;
		if (!error && token->kind == TOKEN_DIRECTIVE) {
			error = run_directive(&expander, token + 1);
			error = error ? error : reader->replay->error;
			token += token->span + 1;
		}
	}
	tdestroy(expander.macros, free);
	return error ? error : tokens_add(expanded, token);
}
