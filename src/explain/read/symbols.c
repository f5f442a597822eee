/* The paste's own variables, constants and functions. */
#include "reader.h"

#include <search.h>
#include <strings.h>

static int compare_exactly(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;
	int order = strcmp(left->name, right->name);

	return order ? order : ORDER(left->element, right->element);
}

static int compare_in_any_case(const void *a, const void *b)
{
	return strcasecmp(((const struct symbol *)a)->name, ((const struct symbol *)b)->name);
}

struct symbol *symbol_get(struct reader *reader, const char *name, int64_t element)
{
	struct symbol key = { .name = name, .element = element, .value = value_unknown(name) };
	struct symbol **found = tfind(&key, &reader->symbols, compare_exactly);

	if (found)
		return *found;

	struct symbol *symbol = malloc(sizeof(*symbol));
	if (symbol)
		*symbol = key;
	if (symbol && tsearch(symbol, &reader->symbols, compare_exactly))
		return symbol;
	free(symbol);
	reader->replay->error = fail_out_of_memory();
	return NULL;
}

struct value symbol_value(struct reader *reader, const char *name, int64_t element)
{
	struct symbol key = { .name = name, .element = element };
	struct symbol **found = tfind(&key, &reader->symbols, compare_exactly);
	uint64_t standard;

	if ((!found || !(*found)->is_defined) && element < 0 && reader->dialect == DIALECT_INTEL)
		found = tfind(&key, &reader->symbols_in_any_case, compare_in_any_case);
	if (found && (*found)->is_defined) {
		struct value value = (*found)->value;

		value.culprit = value.culprit ? value.culprit : name;
		return value;
	}
	return element < 0 && standard_constant(name, &standard) ? value_of(standard)
								 : value_unknown(name);
}

static void remember(struct reader *reader, change_list *changes, struct symbol *symbol)
{
	if (!ARRAY_ADD(*changes, (struct change){ symbol, *symbol }))
		reader->replay->error = fail_out_of_memory();
}

void symbol_assign(struct reader *reader, struct symbol *symbol, struct value value)
{
	if (!symbol || reader->is_passing_over)
		return;
	if (reader->open_branches)
		remember(reader, &reader->assigned, symbol);
	if (symbol->type.width_bits)
		value = value_cast(value, symbol->type.width_bits, !symbol->type.is_unsigned);
	symbol->value = value;
	symbol->is_defined = true;
	if (symbol->element < 0 &&
	    !tsearch(symbol, &reader->symbols_in_any_case, compare_in_any_case))
		reader->replay->error = fail_out_of_memory();
}

void symbol_declare(struct reader *reader, struct symbol *symbol, struct type type)
{
	if (!symbol)
		return;
	if (reader->open_calls)
		remember(reader, &reader->shadowed, symbol);
	symbol->type = type;
	symbol->is_defined = true;
	symbol->value = value_unknown(symbol->name);
}

size_t branch_open(struct reader *reader)
{
	reader->open_branches++;
	return reader->assigned.count;
}

void branch_close(struct reader *reader, size_t opened, enum branch_end end)
{
	for (size_t i = opened; i < reader->assigned.count && end != BRANCH_TAKEN; i++) {
		const struct change *change = &reader->assigned.items[i];
		struct symbol *symbol = change->symbol;

		symbol->value = end == BRANCH_REPEATS
					? value_unknown(symbol->name)
					: value_either(symbol->value, change->was.value);
	}
	reader->work += (uint32_t)(reader->assigned.count - opened);
	if (!--reader->open_branches)
		reader->assigned.count = 0;
}

void symbols_restore(struct reader *reader, size_t shadowed_count)
{
	while (reader->shadowed.count > shadowed_count) {
		const struct change *change = &reader->shadowed.items[--reader->shadowed.count];
		struct symbol *symbol = change->symbol;

		symbol->value = change->was.value;
		symbol->type = change->was.type;
		symbol->is_defined = change->was.is_defined;
	}
}

static void keep(void *symbol)
{
	(void)symbol;
}

void symbols_free(struct reader *reader)
{
	tdestroy(reader->symbols_in_any_case, keep);
	tdestroy(reader->symbols, free);
	free(reader->assigned.items);
	free(reader->shadowed.items);
}
