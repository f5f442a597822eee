/* C's statements and functions. Of a branch that cannot be decided, both sides are run. */
#include "reader.h"

#include "base/words.h"

#define MAX_PASSES 64
#define MAX_IDLE_PASSES 2000u /* that touch no register, in the whole paste */
#define KEYWORDS "if for while switch return else do sizeof"

static const struct token *closer_of(const struct token *open, const char *bracket)
{
	return token_is(open, bracket) && open->span ? open + open->span : NULL;
}

/* Gives the token after the statement. */
static const struct token *skip_statement(struct reader *reader, const struct token *token)
{
	if (!reader_enter(reader))
		return token;
	if (token_is_any(token, "if for while switch") && closer_of(token + 1, "(")) {
		bool is_if = token_is(token, "if");

		token = skip_statement(reader, closer_of(token + 1, "(") + 1);
		if (is_if && token_is(token, "else"))
			token = skip_statement(reader, token + 1);
	} else if (closer_of(token, "{") || token->kind > TOKEN_LINE_END) {
		token += token->span + 1;
	} else {
		for (; !token_is_boundary(token) && !token_is_any(token, "; }"); reader->work++)
			token += token->span + 1;
		token += token_is(token, ";");
	}
	reader_leave(reader);
	return token;
}

static void run_until(struct reader *reader, const struct token *end)
{
	while (reader->at < end && !reader->has_returned && !reader->has_broken &&
	       !reader->replay->error)
		read_statement(reader);
	reader->at = end;
}

/* Whether a name among the tokens has one of the words in it. */
static bool mentions(const struct token *first, const struct token *end, const char *words)
{
	for (char word[16]; words_next(&words, word, sizeof(word));)
		for (const struct token *token = first; token < end; token++)
			if (token->kind == TOKEN_NAME && words_contain(token->text, word))
				return true;
	return false;
}

static void run_branch(struct reader *reader, struct value condition, bool is_taken_if)
{
	const struct token *end = skip_statement(reader, reader->at);

	if (!value_is_decided(condition)) {
		size_t opened = branch_open(reader);

		run_until(reader, end);
		branch_close(reader, opened, BRANCH_IN_DOUBT);
	} else if ((condition.bits != 0) == is_taken_if) {
		run_until(reader, end);
	}
	reader->at = end;
}

/* Where a switch goes: past a label, or to the `end` of its body. NULL if that is not known. */
static const struct token *find_case(struct reader *reader, struct value chosen,
				     const struct token *end)
{
	const struct token *fallback = end;

	for (const struct token *token = reader->at + 1; token < end; token += token->span + 1) {
		/* Alone on its line, a label has been taken for one of assembly. */
		const struct token *word = token + (token->kind == TOKEN_INTEL);

		reader->work++;
		if (token_is(word, "default"))
			fallback = token;
		if (!token_is(word, "case"))
			continue;
		reader->at = word + 1;

		struct value is_same = value_apply("==", chosen, read_expression(reader));
		if (!value_is_decided(is_same) || !token_is(reader->at, ":"))
			return NULL;
		if (is_same.bits)
			return token;
	}
	return fallback;
}

/* Gives whether the case is known. If not, every case is replayed. */
static bool run_switch(struct reader *reader, struct value chosen)
{
	const struct token *body = reader->at, *end = closer_of(body, "{");
	const struct token *start =
		end && value_is_decided(chosen) ? find_case(reader, chosen, end) : NULL;
	uint32_t outer_branches = reader->branches_at_switch;
	bool was_in_switch = reader->is_in_switch;

	reader->at = start ? start : body;
	if (!start)
		return false;
	reader->is_in_switch = true;
	reader->branches_at_switch = reader->open_branches;
	run_until(reader, end);
	reader->at = end + 1;
	reader->has_broken = false;
	reader->is_in_switch = was_in_switch;
	reader->branches_at_switch = outer_branches;
	return true;
}

static void read_if(struct reader *reader, const struct token *close)
{
	bool is_switch = token_is(reader->at, "switch");
	bool is_guard =
		mentions(reader->at, close,
			 "amd intel vendor version family model cpuid feature has_ support");

	reader->work += (uint32_t)(close - reader->at);
	reader->at += 2;

	struct value condition = read_expression_to(reader, close);
	reader->at++;
	if (is_switch && run_switch(reader, condition))
		return;
	if (is_switch)
		condition = value_unknown(NULL);
	is_guard = is_guard && !value_is_decided(condition);
	reader->replay->guards += is_guard;
	run_branch(reader, condition, true);
	if (reader_take(reader, "else"))
		run_branch(reader, condition, false);
	reader->replay->guards -= is_guard;
}

static bool may_leave_early(struct reader *reader, const struct token *first,
			    const struct token *end)
{
	reader->work += (uint32_t)(end - first);
	for (const struct token *token = first; token < end; token++)
		if (token->kind == TOKEN_NAME && token_is_any(token, "break continue goto"))
			return true;
	return false;
}

static const struct token *after_semicolon(const struct token *token, const struct token *end)
{
	while (token < end && !token_is(token, ";"))
		token++;
	return token < end ? token + 1 : end;
}

/* Whether a body makes its `count` writes with nothing that the loop sets, and has forgotten. */
static bool repeats_its_writes(struct reader *reader, const struct token *body,
			       const struct token *end, size_t count)
{
	struct trial trial = { 0 };
	size_t opened = branch_open(reader);

	reader->replay->trial = &trial;
	forget_registers(&reader->machine);
	reader->at = body;
	run_until(reader, end);
	reader->replay->trial = NULL;
	branch_close(reader, opened, BRANCH_REPEATS);
	return trial.count == count && !trial.has_unknown;
}

/* Runs a loop's passes while they can be decided. If it goes on, forgets what it set. */
static void read_loop(struct reader *reader, const struct token *close)
{
	struct replay *replay = reader->replay;
	const struct token *test = reader->at + 2, *step = close;
	const struct token *end = skip_statement(reader, close + 1);
	bool is_simple = !may_leave_early(reader, close, end), is_over = false;
	/* A loop over CPUs writes the same on each. */
	bool may_vary = !mentions(reader->at, close, "cpu core proc thread") ||
			mentions(reader->at, close, "counter ctr pmc event");
	uint32_t line = reader->at->line;
	size_t writes = replay->writes, writes_before_pass = writes;

	if (token_is(reader->at, "for")) {
		reader->at = test;
		test = after_semicolon(test, close);
		step = after_semicolon(test, close);
		run_until(reader, test);
	}

	size_t opened = branch_open(reader);
	for (int pass = 0; pass < MAX_PASSES && !reader->has_returned && !replay->error; pass++) {
		size_t steps = replay->explanation->steps.count;

		reader->at = test;

		struct value condition = read_expression(reader);
		is_over = value_is_decided(condition) && !condition.bits;
		if (is_over)
			break;
		writes_before_pass = replay->writes;
		reader->at = close + 1;
		run_until(reader, end);
		reader->at = step;
		run_until(reader, close);
		if (!value_is_decided(condition) || !is_simple)
			break;
		if (steps == replay->explanation->steps.count &&
		    ++reader->idle_passes > MAX_IDLE_PASSES)
			break;
	}

	bool has_assigned = reader->assigned.count > opened;
	branch_close(reader, opened, is_over ? BRANCH_TAKEN : BRANCH_REPEATS);
	if (!is_over && writes != replay->writes)
		replay_miss_writes(replay);
	else if (!is_over)
		replay_work(replay);
	if (!is_over && !reader->has_returned && writes != replay->writes && may_vary &&
	    has_assigned &&
	    !repeats_its_writes(reader, close + 1, end, replay->writes - writes_before_pass))
		replay_miss_passes(replay, line);
	reader->at = end;
}

static void read_return(struct reader *reader)
{
	struct value value = read_expression(reader);

	if (!reader->open_calls)
		return;
	reader->result = reader->may_have_returned ? value_either(reader->result, value) : value;
	reader->may_have_returned = true;
	reader->has_returned = reader->open_branches == reader->branches_at_call;
}

static void read_enum(struct reader *reader, const struct token *close)
{
	struct value next = value_of(0);

	for (reader->at++; reader->at < close; reader->at++) {
		const struct token *name = reader->at, *end = next_comma(name, close);

		reader->at++;
		if (reader_take(reader, "="))
			next = read_expression_to(reader, end);
		if (name->kind == TOKEN_NAME)
			symbol_assign(reader, symbol_get(reader, name->text, -1), next);
		next = value_apply("+", next, value_of(1));
		reader->at = end;
	}
	reader->at = close + 1;
}

static void read_elements(struct reader *reader, const struct token *name, struct type type)
{
	const struct token *close = closer_of(reader->at, "{");

	for (int64_t element = 0; close && ++reader->at < close; element++) {
		struct symbol *symbol = symbol_get(reader, name->text, element);

		symbol_declare(reader, symbol, type);
		symbol_assign(reader, symbol,
			      read_expression_to(reader, next_comma(reader->at, close)));
	}
	reader->at = close ? close + 1 : reader->at;
}

static void read_declarators(struct reader *reader, struct type type)
{
	do {
		const struct token *name = reader->at;

		if (name->kind != TOKEN_NAME || !token_is_any(name + 1, "= ; , ["))
			return;

		struct symbol *symbol = symbol_get(reader, name->text, -1);
		const struct token *bounds = closer_of(name + 1, "[");

		symbol_declare(reader, symbol, type);
		reader->at = bounds ? bounds + 1 : name + 1;
		if (!reader_take(reader, "="))
			continue;
		if (bounds)
			read_elements(reader, name, type);
		else
			symbol_assign(reader, symbol, read_expression(reader));
	} while (reader_take(reader, ","));
}

/* Passes all but the last word of a row, which in C are a type. False if there are none. */
static bool read_type(struct reader *reader, struct type *type)
{
	const struct token *first = reader->at;

	for (; reader->at->kind == TOKEN_NAME || token_is(reader->at, "*"); reader->at++) {
		const struct token *next = reader->at + 1;

		if (token_is_any(reader->at, "enum asm __asm__ __asm " KEYWORDS) ||
		    next->line != first->line ||
		    !(next->kind == TOKEN_NAME || (token_is(next, "*") && is_type_word(first))))
			break;
		type_add_word(reader->at, type);
	}
	return reader->at != first;
}

bool has_body(const struct token *parameters)
{
	return parameters && token_is(parameters + parameters->span + 1, "{");
}

static bool is_function_name(const struct token *token)
{
	return token->kind == TOKEN_NAME && closer_of(token + 1, "(") &&
	       !token_is_any(token, KEYWORDS);
}

static void bind_parameters(struct reader *reader, const struct token *open,
			    const struct value *arguments, size_t count)
{
	const struct token *close = open + open->span;
	size_t index = 0;

	reader->work += open->span;
	for (const struct token *token = open + 1; token < close; token++, index++) {
		const struct token *end = next_comma(token, close);
		struct type type = { 0 };

		for (; token + 1 < end; token++)
			type_add_word(token, &type);
		if (token < end && token->kind == TOKEN_NAME) {
			struct symbol *symbol = symbol_get(reader, token->text, -1);

			symbol_declare(reader, symbol, type);
			if (index < count)
				symbol_assign(reader, symbol, arguments[index]);
		}
		token = end;
	}
}

static struct value run_body(struct reader *reader, const struct token *open,
			     const struct value *arguments, size_t count)
{
	const struct token *resume = reader->at;
	struct value outer_result = reader->result, result;
	bool outer_may_have_returned = reader->may_have_returned;
	uint32_t outer_branches = reader->branches_at_call;
	size_t shadowed = reader->shadowed.count;

	reader->open_calls++;
	reader->branches_at_call = reader->open_branches;
	reader->may_have_returned = false;
	reader->result = value_unknown(open[-1].text);
	bind_parameters(reader, open, arguments, count);
	reader->at = open + open->span + 1;
	read_statement(reader);
	symbols_restore(reader, shadowed);
	reader->open_calls--;
	reader->branches_at_call = outer_branches;
	result = reader->result;
	reader->result = outer_result;
	reader->may_have_returned = outer_may_have_returned;
	reader->has_returned = false;
	reader->at = resume;
	return result;
}

struct value run_function(struct reader *reader, struct symbol *function,
			  const struct value *arguments, size_t count)
{
	if (function->is_running)
		return value_unknown(function->name);
	function->is_running = function->has_run = true;

	struct value result = run_body(reader, function->parameters, arguments, count);
	function->is_running = false;
	return result;
}

/* A function runs where it is called, or where it stands if nothing calls it. */
static void read_definition(struct reader *reader)
{
	const struct token *open = reader->at + 1, *body = open + open->span + 1;
	const struct symbol *function = symbol_get(reader, reader->at->text, -1);

	if (!body->span) { /* the paste ends inside it */
		bind_parameters(reader, open, NULL, 0);
		reader->at = body + 1;
		return;
	}
	if (function && !function->is_called && accessor_named(function->name) == ACCESSOR_NONE)
		run_body(reader, open, NULL, 0);
	reader->at = body + body->span + 1;
}

void find_functions(struct reader *reader, const struct token *first)
{
	for (const struct token *token = first; token->kind != TOKEN_END; token++) {
		struct symbol *symbol =
			is_function_name(token) ? symbol_get(reader, token->text, -1) : NULL;

		if (!symbol)
			continue;
		if (has_body(token + 1) || (is_parameter_list(token + 1) && !symbol->parameters))
			symbol->parameters = token + 1;
		else if (!is_parameter_list(token + 1))
			symbol->is_called = true;
	}
}

void run_forgotten_functions(struct reader *reader, const struct token *first)
{
	for (const struct token *token = first; token->kind != TOKEN_END; token++) {
		struct symbol *symbol =
			is_function_name(token) ? symbol_get(reader, token->text, -1) : NULL;

		if (symbol && symbol->is_called && !symbol->has_run &&
		    has_body(symbol->parameters) && accessor_named(symbol->name) == ACCESSOR_NONE)
			run_function(reader, symbol, NULL, 0);
	}
}

static void read_simple_statement(struct reader *reader)
{
	struct type type = { 0 };

	if (token_is_any(reader->at, "sleep taskset") ||
	    (token_is(reader->at, ".") && token_is(reader->at + 1, "/")))
		replay_work(reader->replay);
	if (read_type(reader, &type))
		read_declarators(reader, type);
	else if (is_function_name(reader->at) && has_body(reader->at + 1))
		read_definition(reader);
	else
		read_expression(reader);
}

/* The body of a `do` runs once, and a `break` in it leaves no switch. */
static void read_do(struct reader *reader)
{
	bool was_in_switch = reader->is_in_switch;

	reader->is_in_switch = false;
	if (closer_of(reader->at, "{"))
		read_statement(reader);
	reader->is_in_switch = was_in_switch;
}

void read_statement(struct reader *reader)
{
	const struct token *first = reader->at;

	if (first->kind == TOKEN_END || !reader_enter(reader))
		return;

	const struct token *close = closer_of(first + 1, "(");
	if (first->kind > TOKEN_LINE_END) {
		reader_run_line(reader);
	} else if (closer_of(first, "{")) {
		reader->at++;
		run_until(reader, first + first->span);
		reader->at++;
	} else if (close && token_is_any(first, "if switch")) {
		read_if(reader, close);
	} else if (close && token_is_any(first, "for while")) {
		read_loop(reader, close);
	} else if (reader_take(reader, "return")) {
		read_return(reader);
	} else if (reader_take(reader, "break")) {
		reader->has_broken =
			reader->is_in_switch && reader->open_branches == reader->branches_at_switch;
	} else if (reader_take(reader, "do")) {
		read_do(reader);
	} else if (reader_take(reader, "case")) {
		read_expression(reader);
	} else if (reader_take(reader, "enum")) {
		reader->at += reader->at->kind == TOKEN_NAME;
		if (closer_of(reader->at, "{"))
			read_enum(reader, closer_of(reader->at, "{"));
	} else if (token_is_any(first, "asm __asm__ __asm")) {
		read_inline_asm(reader);
	} else if (!token_is_any(first, "else (")) {
		read_simple_statement(reader);
	}
	if (reader->at == first)
		reader->at++;
	reader_leave(reader);
}
