/* Calls: those that reach a register, the macros that make masks, and the paste's own functions. */
#include "reader.h"

#include "base/words.h"

#include <ctype.h>
#include <string.h>

struct call {
	const struct token *name, *after;
	struct symbol *function;
	const struct token *parameters; /* as the paste declares them, or NULL */
	struct value values[MAX_ARGUMENTS];
	const struct token
		*variables[MAX_ARGUMENTS]; /* where an argument is a name or its address */
	bool is_address[MAX_ARGUMENTS];
	size_t count;
};

static bool has_only_endings(const char *rest)
{
	static const char *const endings[] = { "safe",	  "oncpus", "oncpu", "allcpus",
					       "checked", "64",	    "32",    "ns",
					       "tx",	  "ex",	    "l",     "q" };

	for (size_t i = 0; *rest && i < ARRAY_COUNT(endings); i++)
		if (!strncmp(rest, endings[i], strlen(endings[i])))
			return has_only_endings(rest + strlen(endings[i]));
	return !*rest;
}

enum accessor accessor_named(const char *name)
{
	static const struct {
		const char *stem;
		enum accessor accessor;
	} stems[] = {
		{ "wrmsr", ACCESSOR_WRMSR },	{ "writemsr", ACCESSOR_WRMSR },
		{ "msrwrite", ACCESSOR_WRMSR }, { "setmsr", ACCESSOR_WRMSR },
		{ "rdmsr", ACCESSOR_RDMSR },	{ "readmsr", ACCESSOR_RDMSR },
		{ "msrread", ACCESSOR_RDMSR },	{ "getmsr", ACCESSOR_RDMSR },
		{ "rdpmc", ACCESSOR_RDPMC },	{ "readpmc", ACCESSOR_RDPMC },
	};
	char plain[64];
	size_t length = 0;

	for (; *name && length < sizeof(plain) - 1; name++)
		if (*name != '_')
			plain[length++] = (char)tolower((unsigned char)*name);
	plain[length] = '\0';
	for (size_t i = 0; i < ARRAY_COUNT(stems); i++) {
		const char *stem = strstr(plain, stems[i].stem);

		if (stem && has_only_endings(stem + strlen(stems[i].stem)))
			return stems[i].accessor;
	}
	return ACCESSOR_NONE;
}

bool is_parameter_list(const struct token *open)
{
	return (is_type_word(open + 1) && !token_is(open + 2, "(")) ||
	       (open[1].kind == TOKEN_NAME && open[2].kind == TOKEN_NAME &&
		!token_is_any(open + 2, "shl shr or and xor"));
}

static void read_arguments(struct reader *reader, struct call *call)
{
	const struct token *close = reader->at + reader->at->span;

	while (++reader->at < close) {
		const struct token *first = reader->at, *end = next_comma(first, close);
		struct value value = read_expression_to(reader, end);
		bool is_address = token_is(first, "&");

		if (call->count == MAX_ARGUMENTS)
			continue;
		if (first + is_address + 1 == end && end[-1].kind == TOKEN_NAME)
			call->variables[call->count] = end - 1;
		call->is_address[call->count] = is_address;
		call->values[call->count++] = value;
	}
	call->after = reader->at = close + 1;
}

/* Whether the paste's own declaration gives that parameter one of these names. */
static bool parameter_is(const struct call *call, size_t index, const char *names)
{
	if (!call->parameters)
		return false;

	const struct token *close = call->parameters + call->parameters->span;
	const struct token *end = next_comma(call->parameters + 1, close);
	for (; index && end < close; index--)
		end = next_comma(end + 1, close);
	return !index && token_is_any(end - 1, names);
}

/* 1 if a CPU or a file comes before the register's address, and otherwise 0. */
static size_t address_position(const struct reader *reader, const struct call *call)
{
	const char *name = call->name->text;

	if (call->count < 2 || parameter_is(call, 0, "msr reg index addr address ecx"))
		return 0;
	if (words_contain(name, "on_cpu") || parameter_is(call, 0, "cpu core fd handle"))
		return 1;
	return !replay_is_register(reader->replay, call->values[0]) &&
	       (call->values[0].bits < 0x10) &&
	       replay_is_register(reader->replay, call->values[1]) &&
	       call->values[1].bits >= 0xc1 &&
	       (accessor_named(name) == ACCESSOR_RDMSR ||
		(call->count > 2 &&
		 (value_is_known(call->values[0]) ||
		  (call->variables[0] && !words_contain(call->variables[0]->text, "msr")))));
}

static bool has_cpu_second(const struct call *call)
{
	static const char names[] = "cpu core cpu_id core_id";

	return call->count == 3 &&
	       (parameter_is(call, 1, names) ||
		(call->variables[1] && token_is_any(call->variables[1], names)));
}

/* What the paste's own body for the function writes. False if that cannot be worked out. */
static bool try_body(struct reader *reader, const struct call *call, struct trial *trial)
{
	struct trial *outer = reader->replay->trial;

	if (!has_body(call->parameters))
		return false;
	forget_registers(&reader->machine);
	reader->replay->trial = trial;
	run_function(reader, call->function, call->values, call->count);
	reader->replay->trial = outer;
	trial->msr = value_cast(trial->msr, 32, false);
	return trial->count == 1 && value_is_known(trial->msr);
}

/* Gives whether the body does something else than its name suggests, which is then replayed. */
static bool replay_body(struct reader *reader, const struct call *call, struct value msr,
			struct value value)
{
	struct trial trial = { 0 };

	if (!try_body(reader, call, &trial) ||
	    (value_is_known(msr) && trial.msr.bits == (uint32_t)msr.bits &&
	     !((trial.value.bits ^ value.bits) & trial.value.known) &&
	     !(trial.value.known & ~value.known)))
		return false;
	replay_write(reader->replay, call->name->line, trial.msr, trial.value);
	return true;
}

static void call_wrmsr(struct reader *reader, const struct call *call)
{
	size_t at = address_position(reader, call);
	const struct value *values = &call->values[at];
	const char *order = at && call->count == 3 ? "(CPU, MSR, value)" : NULL;
	bool is_value_first = call->count == 2 && parameter_is(call, 0, "value val data") &&
			      !parameter_is(call, 1, "value val data");
	struct value msr = values[is_value_first], value = values[!is_value_first];

	/* With nothing but a number that is no register, it is prose: wrmsr(1). */
	if (call->count < at + 2 && value_is_known(msr) && !replay_is_register(reader->replay, msr))
		return;
	if (has_cpu_second(call)) {
		value = call->values[2];
		order = "(MSR, CPU, value)";
	} else if (call->count > at + 2) {
		bool is_high_first = parameter_is(call, at + 1,
						  "hi high h edx upper val_hi value_hi "
						  "msr_hi hi32 high32 highpart");

		value = is_high_first ? value_join(values[1], values[2])
				      : value_join(values[2], values[1]);
		order = is_high_first ? "(MSR, high, low), as it is declared: EDX, then EAX"
				      : "(MSR, low, high), as in Linux: EAX, then EDX";
	}
	/* Without a semicolon it may be Python, whose integers have no width. */
	if (!token_is_any(call->after, "; )") || call->count > at + 2)
		value.marks &= (uint8_t)~MARK_LONG_SHIFT;
	if (replay_body(reader, call, msr, value))
		return;
	replay_write(reader->replay, call->name->line, msr, value);
	if (order && is_first_mention(reader->replay, TOPIC_ORDER))
		report(reader->replay, EXPLAIN_NOTE, call->name->line,
		       value_is_known(msr) ? (uint32_t)msr.bits : NO_MSR,
		       "assumed that the order of %.60s's arguments is %s", call->name->text,
		       order);
}

static void give(struct reader *reader, const struct call *call, size_t index, struct value value)
{
	if (index < call->count && call->variables[index])
		symbol_assign(reader, symbol_get(reader, call->variables[index]->text, -1), value);
}

/* A read gives its result, or stores it in one variable or in two halves. */
static struct value deliver(struct reader *reader, const struct call *call, size_t first,
			    struct value value)
{
	if (call->count <= first)
		return value;
	if (call->count == first + 1) {
		give(reader, call, first, value);
	} else {
		bool is_high_first = parameter_is(call, first, "hi high h edx upper");

		give(reader, call, first + is_high_first, value_cast(value, 32, false));
		give(reader, call, first + !is_high_first, value_high(value));
	}
	return value_unknown(call->name->text);
}

static struct value call_accessor(struct reader *reader, const struct call *call,
				  enum accessor accessor)
{
	uint32_t line = call->name->line;
	size_t at = address_position(reader, call);

	if (accessor == ACCESSOR_RDPMC)
		return deliver(reader, call, 1,
			       replay_rdpmc(reader->replay, line, call->values[0]));
	if (accessor == ACCESSOR_RDMSR)
		return deliver(reader, call, at + 1,
			       replay_read(reader->replay, line, call->values[at]));
	call_wrmsr(reader, call);
	return value_unknown(call->name->text);
}

static struct value bit_at(struct value position)
{
	return value_apply("<<", value_of(1), position);
}

static bool call_mask_macro(const struct call *call, struct value *result)
{
	const struct token *name = call->name;
	struct value first = call->values[0];

	if (call->count == 2 && token_is_any(name, "GENMASK GENMASK_ULL")) {
		struct value upto = value_apply("<<", bit_at(first), value_of(1));

		*result = value_apply("-", upto, bit_at(call->values[1]));
		return true;
	}
	if (call->count != 1)
		return false;
	if (token_is_any(name, "BIT BIT_ULL BIT_64 BIT64 BIT32 _BITUL _BITULL")) {
		*result = bit_at(first);
	} else if (token_is_any(name, "UINT64_C U64_C ULL _ULL UL _UL uint64_t")) {
		*result = value_cast(first, 64, false);
	} else if (token_is_any(name, "UINT32_C lower_32_bits LODWORD uint32_t")) {
		*result = value_cast(first, 32, false);
	} else if (token_is_any(name, "upper_32_bits HIDWORD")) {
		*result = value_high(first);
	} else {
		return false;
	}
	return true;
}

static bool call_cr4(struct reader *reader, const struct call *call, struct value *result)
{
	const char *name = call->name->text;
	struct value cr4 = replay_cr4(reader->replay), first = call->values[0];

	if (!words_contain(name, "cr4"))
		return false;
	if (!call->count)
		*result = cr4;
	else if (words_contain(name, "set_bits") || words_contain(name, "set_in"))
		replay_write_cr4(reader->replay, call->name->line, value_apply("|", cr4, first));
	else if (words_contain(name, "clear"))
		replay_write_cr4(reader->replay, call->name->line,
				 value_apply("&", cr4, value_not(first)));
	else
		replay_write_cr4(reader->replay, call->name->line, first);
	return true;
}

/* For a pwrite whose offset is not known. */
static bool may_be_at_register(const struct replay *replay, const struct call *call)
{
	return call->count == 4 && !value_is_known(call->values[3]) &&
	       (replay->explanation->steps.count ||
		(call->variables[0] && words_contain(call->variables[0]->text, "msr")));
}

/* A function that the paste does not show, and that gets a control register and something more. */
static void note_hidden_write(struct replay *replay, const struct call *call)
{
	if (call->name[2].kind == TOKEN_STRING || words_contain(call->name->text, "print") ||
	    words_contain(call->name->text, "assert"))
		return;
	for (size_t i = 0; i < 2 && i + 1 < call->count; i++) {
		struct model_register reg;

		if (!replay_is_register(replay, call->values[i]) || call->is_address[i + 1] ||
		    model_find_register(&replay->model, (uint32_t)call->values[i].bits, &reg) ||
		    (reg.kind != MODEL_REG_SELECT && reg.kind != MODEL_REG_FIXED_CTRL &&
		     reg.kind != MODEL_REG_GLOBAL_CTRL && reg.kind != MODEL_REG_DEBUGCTL))
			continue;
		replay_miss_writes(replay);
		report_gap(replay, call->name->line, reg.msr,
			   "%.60s may write %s, which was not checked; paste its body too, or call "
			   "it wrmsr",
			   call->name->text, reg.name);
	}
}

/* The other ways to a register: the APIC's page, Linux's bit helpers, and /dev/cpu/N/msr. */
static bool call_other_access(struct reader *reader, const struct call *call)
{
	struct replay *replay = reader->replay;
	const struct value *values = call->values;
	const struct token *name = call->name;
	bool is_at_register = call->count == 4 && replay_is_register(replay, values[3]);

	if (call->count == 2 && words_contain(name->text, "apic") &&
	    words_contain(name->text, "write")) {
		replay_store(replay, name->line, value_apply("|", values[0], value_of(APIC_PAGE)),
			     values[1]);
	} else if (call->count == 2 && token_is_any(name, "msr_set_bit msr_clear_bit")) {
		struct value old = replay_read(replay, name->line, values[0]),
			     bit = bit_at(values[1]);

		replay_write(replay, name->line, values[0],
			     token_is(name, "msr_set_bit") ? value_apply("|", old, bit)
							   : value_apply("&", old, value_not(bit)));
	} else if ((is_at_register || may_be_at_register(replay, call)) &&
		   token_is_any(name, "pwrite pwrite64")) {
		replay_write(replay, name->line, values[3],
			     call->variables[1] ? symbol_value(reader, call->variables[1]->text, -1)
						: value_unknown(values[1].culprit));
	} else if (is_at_register && token_is_any(name, "pread pread64")) {
		give(reader, call, 1, replay_read(replay, name->line, values[3]));
	} else {
		return false;
	}
	return true;
}

struct value read_call(struct reader *reader, const struct token *name)
{
	struct symbol *function = symbol_get(reader, name->text, -1);
	struct call call = { .name = name,
			     .function = function,
			     .parameters = function ? function->parameters : NULL };
	enum accessor accessor = accessor_named(name->text);
	struct value result = value_unknown(name->text);

	if (!function || reader->is_passing_over || is_parameter_list(reader->at)) {
		reader->at += reader->at->span + 1;
		return result;
	}
	read_arguments(reader, &call);
	if (accessor != ACCESSOR_NONE && call.count)
		return call_accessor(reader, &call, accessor);
	if (call_other_access(reader, &call))
		return result;
	for (size_t i = 0; i < call.count; i++)
		if (call.is_address[i])
			give(reader, &call, i, result);
	if (has_body(call.parameters))
		return run_function(reader, function, call.values, call.count);
	if (call_mask_macro(&call, &result) || call_cr4(reader, &call, &result))
		return result;
	note_hidden_write(reader->replay, &call);
	replay_work(reader->replay);
	return result;
}
