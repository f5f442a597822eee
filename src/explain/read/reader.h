/*
 * Runs tokens as far as their values can be worked out, and hands each access to the replay. What
 * it does not understand it passes over, and what that may have changed becomes unknown.
 */
#pragma once

#include "explain/replay/replay.h"
#include "tokens.h"

#define MAX_ARGUMENTS 12
#define MAX_LABELS 32
#define STACK_VALUES 32

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	REGISTERS = 16
};

struct type {
	uint32_t width_bits; /* 0 if it is not known */
	bool is_unsigned;
};

struct symbol {
	const char *name;
	int64_t element; /* its index in an array, or -1 */
	struct value value;
	struct type type;
	const struct token *parameters; /* the '(' of a function's definition or prototype */
	bool is_defined, is_called, is_running, has_run;
};

/* What a symbol was, to go back to or to merge with. */
struct change {
	struct symbol *symbol;
	struct symbol was;
};

typedef ARRAY(struct change) change_list;

struct machine {
	struct value registers[REGISTERS];
	struct value stack[STACK_VALUES];
	size_t stack_depth;
	bool is_unreachable;
	/* Jumps that wait for their label, with the registers then; and labels that are past. */
	struct label {
		const char *name;
		bool is_past;
		size_t writes;
		struct value registers[REGISTERS];
	} labels[MAX_LABELS];
	size_t next_label;
	struct value operands[MAX_ARGUMENTS]; /* of the asm statement that is running */
};

struct reader {
	struct replay *replay;
	struct arena arena;
	const struct token *at;
	enum dialect dialect;
	bool is_rust; /* where a literal is as wide as it needs to be, and ! inverts bits */
	bool stops_at_space;
	bool is_passing_over; /* an operand that C does not evaluate, which must have no effect */
	uint32_t depth, work, idle_passes;

	void *symbols, *symbols_in_any_case;
	change_list assigned; /* inside branches that may not be taken */
	change_list shadowed; /* by the parameters and locals of running functions */
	uint32_t open_branches, open_calls;
	/* How many were open where `return` and `break` lead to. Within more, they may not run. */
	uint32_t branches_at_call, branches_at_switch;
	bool is_in_switch; /* whose case is known */
	bool has_returned, may_have_returned, has_broken;
	struct value result;

	struct machine machine;
	int64_t named_cpu; /* by msr-tools: -1 for none yet */
};

/* reader.c. The first reads a whole paste, and gives 0 or a TARE_E* code, with the error set. */
int reader_run(struct replay *replay, const char *text);
/* False once a limit is passed or anything has failed. After true, call reader_leave. */
bool reader_enter(struct reader *reader);
void reader_leave(struct reader *reader);
/* Moves past the token if it is that. */
bool reader_take(struct reader *reader, const char *text);
/* Runs the line of another language that opens here. */
void reader_run_line(struct reader *reader);

/* macros.c: carries out #define and #if. Gives 0 or an error. */
int reader_expand(struct reader *reader, struct tokens *expanded, const struct tokens *tokens);

/* symbols.c. Each takes a NULL symbol, which is what running out of memory gives. */
struct symbol *symbol_get(struct reader *reader, const char *name, int64_t element);
struct value symbol_value(struct reader *reader, const char *name, int64_t element);
void symbol_assign(struct reader *reader, struct symbol *symbol, struct value value);
void symbol_declare(struct reader *reader, struct symbol *symbol, struct type type);
/* Around code that may not run, or may run again. */
enum branch_end {
	BRANCH_TAKEN,
	BRANCH_IN_DOUBT,
	BRANCH_REPEATS
};
size_t branch_open(struct reader *reader);
void branch_close(struct reader *reader, size_t opened, enum branch_end end);
void symbols_restore(struct reader *reader, size_t shadowed_count);
void symbols_free(struct reader *reader);

/* names.c: the constants of Linux, the manuals and the Windows kit. */
bool standard_constant(const char *name, uint64_t *value);
bool is_type_word(const struct token *token);
/* Narrows a type by one of its words. */
void type_add_word(const struct token *token, struct type *type);

/* expression.c. Each stops at the first token that cannot go on. */
struct value read_expression(struct reader *reader);
/* Not known unless it ends at `end`, where it leaves the reader. */
struct value read_expression_to(struct reader *reader, const struct token *end);
/* The next comma outside brackets, or `end`. */
const struct token *next_comma(const struct token *token, const struct token *end);

/* c.c */
void read_statement(struct reader *reader);
void find_functions(struct reader *reader, const struct token *first);
void run_forgotten_functions(struct reader *reader, const struct token *first);
bool has_body(const struct token *parameters);
struct value run_function(struct reader *reader, struct symbol *function,
			  const struct value *arguments, size_t count);

/* calls.c */
enum accessor {
	ACCESSOR_NONE,
	ACCESSOR_WRMSR,
	ACCESSOR_RDMSR,
	ACCESSOR_RDPMC
};
enum accessor accessor_named(const char *name);
bool is_parameter_list(const struct token *open);
/* The reader is at the '(' after `name`. */
struct value read_call(struct reader *reader, const struct token *name);

/* asm.c, asm_operands.c and inline_asm.c */
struct operand {
	enum {
		OPERAND_NUMBER,
		OPERAND_REGISTER,
		OPERAND_MEMORY,
		OPERAND_CR4
	} kind;
	uint32_t number, width_bits, low_bit; /* of a register */
	struct value value;		      /* the number, or the address */
};

/* Reads up to `end`, and leaves the reader there. */
struct operand operand_read(struct reader *reader, const struct token *end);
struct value operand_load(struct reader *reader, const struct operand *operand);
void operand_store(struct reader *reader, uint32_t line, const struct operand *operand,
		   struct value value);
void read_instruction(struct reader *reader, const struct token *end);
bool read_equate(struct reader *reader, const struct token *end);
void read_inline_asm(struct reader *reader);
void forget_registers(struct machine *machine);
void set_edx_eax(struct machine *machine, struct value value);
bool is_register(const struct token *token);
bool is_bare_mnemonic(const struct token *token);
bool is_jump(const struct token *token);
const struct token *after_label(const struct token *token);

/* unread.c: for when all else has run. */
void find_unread(struct replay *replay, const struct token *first);

/* commands.c */
void read_command(struct reader *reader, const struct token *end);
void read_kernel_message(struct reader *reader, const struct token *end);
void read_extra(struct reader *reader, const struct token *end);
