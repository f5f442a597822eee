/*
 * The writing side of a journal; journal.h has the layout. While an engine has none, the
 * functions that note something do nothing. Only the thread that has the engine may call them.
 */
#ifndef SOFT_JOURNAL_WRITER_H
#define SOFT_JOURNAL_WRITER_H

#include "soft/engine/path.h"

/* The slack holds the elements of this many repeated instructions, and two exits. */
#define JOURNAL_MAX_REPEATED 12u

/*
 * Takes one of the pool's journals, in place of any that the engine had, and drops
 * the translations. If there is none to be had, the pool is told and the engine goes without.
 */
void journal_open(struct engine *engine, const struct journal_source *source);
/* `is_own` is false in the child of a fork, which leaves the journal to its parent. */
void journal_close(struct engine *engine, bool is_own);

void journal_note(struct engine *engine, enum journal_note kind, const void *data, size_t bytes);
void journal_note_thread(struct engine *engine, const char *name, uint32_t token, uint32_t flags);
void journal_end_thread(struct engine *engine);
void journal_note_flush(struct engine *engine);
/* Gives the token for the child's journal_note_thread. */
uint32_t journal_note_spawn(struct engine *engine);
/* Lets the reader have all that is written. */
void journal_publish(struct engine *engine);
/* What is mapped there may have changed. */
void journal_forget_range(struct engine *engine, uint64_t start, uint64_t end);

void journal_describe_trace(struct engine *engine, const struct trace *trace,
			    const struct path *path);
/* For an exit that led to the engine, or NULL. Leaves room for translated code to write. */
void journal_note_exit(struct engine *engine, const struct exit *exit);
void journal_note_partial(struct engine *engine, const struct exit *exit, uint32_t steps);
/* For the instruction at `cpu.rip`, with `stack` as RSP after it. */
void journal_note_instruction(struct engine *engine, const struct shape *shape, uint64_t next_pc,
			      uint64_t stack);
void journal_note_miss(struct engine *engine, uint32_t step, enum soft_event event);
void journal_note_elements(struct engine *engine, const struct shape *shape, uint32_t step,
			   uint64_t count);
/* Each takes back the latest record, which must be of that kind. */
void journal_retract_instruction(struct engine *engine);
void journal_retract_exit(struct engine *engine, const struct exit *exit);

/* A new exit for the indirect one that has just missed, and the present target. */
struct exit *journal_add_pair(struct engine *engine);
/* A counter for the exit to add to in place of a record, or NULL. */
uint64_t *journal_take_counter(struct engine *engine, const struct exit *exit);

/* The first word of an exit's record. */
uint32_t journal_exit_word(const struct engine *engine, const struct exit *exit);

static inline bool journal_wants_elements(const struct engine *engine)
{
	return engine->journal.is_open && engine->journal.events & SOFT_ACCESS_EVENTS;
}

static inline bool journal_has_pairs(const struct engine *engine)
{
	return engine->journal.is_open && engine->journal.detail & JOURNAL_PAIRS;
}

/* An odd multiple, so that the exit can be found again from it. */
static inline uint64_t journal_salt(uint32_t exit_id)
{
	return exit_id * UINT64_C(0x9e3779b97f4a7c15);
}

static inline bool journal_has_each_branch(const struct engine *engine)
{
	return engine->journal.is_open && engine->journal.detail & JOURNAL_EACH_BRANCH;
}

static inline bool journal_follows_calls(const struct engine *engine)
{
	return engine->journal.is_open && engine->journal.detail & JOURNAL_CALLS;
}

/* stacks.c, for a journal that follows calls. A trace ends at a step that makes a move. */
enum stack_move journal_stack_move(const struct path *path, const struct step *step);
void journal_emit_before_move(struct engine *engine, const struct step *step, enum stack_move move);
/* In the exit's link: goes to `far`, which is near, if RSP has gone far. RCX is scratch. */
void journal_emit_move_check(struct engine *engine, enum stack_move move, const uint8_t *far);
/* For an exit with a `stack_move`, after its record. It may change that, and drop its link. */
void journal_note_move(struct engine *engine, const struct exit *taken);
/* After a move, each indirect branch may have to lead to the engine, and there to this. */
void journal_look_at_landing(struct engine *engine);
/* Sees to that, each time that the engine enters the cache. */
void journal_steer_lookups(struct engine *engine);
void journal_restart_tickets(void);

/* emit.c. None of this code changes a live flag. */
/* Goes to `full`, which is near, if the segment is. RCX is scratch. */
void journal_emit_room_check(struct engine *engine, const uint8_t *full);
/* Writes a direct exit's record, if there is a journal. RCX is scratch. */
void journal_emit_exit(struct engine *engine, const struct exit *exit);
/* The same in line: these go before and after the exit's site. The second needs a `hop`. */
uint8_t *journal_emit_before_site(struct engine *engine, struct exit *exit, uint32_t live_flags);
void journal_emit_after_site(struct engine *engine, const struct exit *exit, uint8_t *hop);
/* These go before and after the lookup. A full segment leads to the miss handler. */
uint8_t *journal_emit_indirect_exit(struct engine *engine, const struct exit *exit);
void journal_emit_after_lookup(struct engine *engine, uint8_t *hop);
/* For a pair's landing, which has RAX and RCX spilled. A full segment counts as a mismatch. */
void journal_emit_pair(struct engine *engine, const uint8_t *mismatch);
/* Writes RCX as the elements of that step. RAX is spilled. */
void journal_emit_elements(struct engine *engine, uint32_t step);

#endif
