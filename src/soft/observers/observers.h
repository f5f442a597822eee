/*
 * Observers: all that watches the code that an engine runs. The engine itself only translates.
 *
 * A new one is a folder and an entry in EACH_OBSERVER. The folder defines `NAME_observer`, and the
 * engine holds its state, all zeros at first, as `engine->NAME`. Only `join` is required.
 */
#pragma once

#include "soft/observers/alarms/alarms.h"
#include "soft/observers/counts/counts.h"
#include "soft/observers/journal/writer.h"
#include "soft/observers/sim/state.h"

/* They are told in this order, so a record in the journal comes after the misses that it has. */
/* clang-format off */
#define EACH_OBSERVER(entry)                                                                       \
	entry(struct alarms, alarms)                                                               \
	entry(struct counters, counters)                                                           \
	entry(struct simulators, simulators)                                                       \
	entry(struct journal_writer, journal)
/* clang-format on */

#define OBSERVER_STATE(type, name) type name;
#define OBSERVER_ID(type, name) name##_observer_id,
enum {
	EACH_OBSERVER(OBSERVER_ID) OBSERVERS
};

struct departure;
struct exit;
struct path;
struct step;
struct trace;

/* How an instruction may take RSP to another stack. */
enum stack_move {
	MOVE_NONE,
	MOVE_TO_VALUE,
	MOVE_UNWINDING, /* the same, which has been seen to stay on one stack */
	/* An exit with one of these is never linked. */
	MOVE_FROM_HOLDER, /* it loads RSP from memory that may be a coroutine's own */
	MOVE_BY_VALUE,	  /* it shifts the whole frame, to where a stack is then copied */
};

/* What the observers that are at work ask of the translation. */
struct observer_needs {
	bool keeps_traces_long;	  /* whatever their number, and in code that runs once too */
	bool ends_at_branches;	  /* a trace ends at each one that is taken */
	bool counts_elements;	  /* of repeated string instructions, by emit_elements */
	bool refuses_in_line;	  /* every direct exit is observed in a link */
	uint32_t max_repeated;	  /* string instructions in a trace, or 0 for any number */
	uint32_t step_code_bytes; /* the most that they add to a step, in a trace and a link */

	/* One observer may follow calls. A trace then ends at each, and at a step that moves. */
	enum stack_move (*find_stack_move)(const struct path *path, const struct step *step);
	void (*emit_before_move)(struct engine *engine, const struct step *step,
				 enum stack_move move);
	/* One may have lookups go by a key that it stores here. A trace then has many landings. */
	const uint64_t *lookup_key;
	bool (*lacks_landing)(const struct engine *engine);
	/* Follows the comparison of keys, with RAX and RCX spilled. `mismatch` is near. */
	void (*emit_landing)(struct engine *engine, const uint8_t *mismatch);
};

/* For an observer that is at work. The code that these emit changes no live flag or register. */
struct observer_hooks {
	/* Whether it can take one more trace and a link. */
	bool (*has_room)(struct engine *engine);
	void (*begin_trace)(struct engine *engine, struct trace *trace, const struct path *path);
	void (*before_step)(struct engine *engine, const struct step *step, uint32_t number);
	/* After a repeated string instruction: RCX has its number of elements, and RAX is free. */
	void (*emit_elements)(struct engine *engine, const struct shape *shape, uint32_t step);
	void (*after_step)(struct engine *engine, const struct step *step);
	void (*end_trace)(struct engine *engine, const struct trace *trace,
			  const struct path *path);

	/* The code of an exit, in this order. A guard is only in a link, and may refuse to pass. */
	void (*emit_guard)(struct engine *engine, struct departure *departure);
	void (*open_exit)(struct engine *engine, struct departure *departure);
	void (*emit_exit)(struct engine *engine, struct departure *departure);
	/* Last before a lookup by RCX, which has the target. */
	void (*emit_lookup)(struct engine *engine, struct departure *departure);
	/* The engine has written what it had to, and is about to enter the cache. */
	void (*finish_link)(struct engine *engine);

	/* The rest tell of what ran without such code. `times` is negative to take it back. */
	void (*retire)(struct engine *engine, struct weights weights, int64_t times);
	/* An exit has led to the engine. It is NULL after a miss or a resume. */
	void (*take_exit)(struct engine *engine, const struct exit *exit);
	/* A signal has ended a pass, after these steps on the way to the exit. */
	void (*take_part)(struct engine *engine, const struct exit *exit, uint32_t steps);
	/* So has a marker, at `cpu.rip` or behind a PLT stub there. */
	void (*reach_stop)(struct engine *engine, const struct exit *exit, uint32_t steps);
	/* Undoes the latest: an indirect exit that ran its code, or for NULL a take_instruction. */
	void (*take_back)(struct engine *engine, const struct exit *exit);
	/* A repeated string instruction was cut short. This comes before what it belongs to. */
	void (*take_elements)(struct engine *engine, const struct shape *shape, uint32_t step,
			      uint64_t count);
	/* The one at `cpu.rip` has run outside any trace, and leaves RSP at `stack`. */
	void (*take_instruction)(struct engine *engine, const struct shape *shape, uint64_t next_pc,
				 uint64_t stack);
	/* What is mapped there may have changed. */
	void (*forget_range)(struct engine *engine, uint64_t start, uint64_t end);
};

struct observer {
	/* Takes its memory from the engine's mapping, by engine_carve. */
	void (*place)(struct engine *engine, uint64_t *next);
	/* Suits itself to `engine->config`, or takes its events out and gives a negative errno. */
	int (*configure)(struct engine *engine, const struct soft_config *former);
	/* Whether it is at work. If so, it adds its needs. */
	bool (*join)(const struct engine *engine, struct observer_needs *needs);
	void (*prefault)(struct engine *engine);
	/* Forgets what it has learned of a thread. */
	void (*chill)(struct engine *engine);
	/* Every translation is about to be dropped. */
	void (*flush)(struct engine *engine);
	void (*destroy)(struct engine *engine);
	struct observer_hooks hooks;
};

#define OBSERVER_DECLARATION(type, name) extern const struct observer name##_observer;
#pragma GCC visibility push(hidden)
EACH_OBSERVER(OBSERVER_DECLARATION)
extern const struct observer *const observers[OBSERVERS];
#pragma GCC visibility pop

/* Each hook has its own list, which ends in NULL, so one that nobody has costs a single test. */
#define OBSERVE(engine, hook, ...)                                                                 \
	for (const struct observer_hooks *each_ = (engine)->hooks; each_->hook; each_++)           \
	each_->hook(engine, ##__VA_ARGS__)

/* Calls a function of struct observer, also in those that are not at work. */
#define TELL_OBSERVERS(engine, function, ...)                                                      \
	for (uint32_t each_ = 0; each_ < OBSERVERS; each_++)                                       \
		if (observers[each_]->function)                                                    \
	observers[each_]->function(engine, ##__VA_ARGS__)

/* Asks who is at work. An observer that changes its answer calls this, and sees to a flush. */
void observers_join(struct engine *engine);
/* After a change to `engine->config`, which a flush must follow. Gives 0 or a negative errno. */
int observers_configure(struct engine *engine, const struct soft_config *former);
