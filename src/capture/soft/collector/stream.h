/*
 * What the collector knows of one journal, and what the files that work on it share.
 *
 * A pass is one way through one trace. All that ran is a sequence of passes: an instruction outside
 * any trace, or a trace that a fault cut short, gets a pass made up for it.
 */
#pragma once

#include "capture/soft/stacks/calls.h"
#include "collector.h"

/* Made-up passes have the indexes below this, and each has the step with its own index. */
#define MADE_UP_PASSES 512u
#define BATCH_ROWS 4096u
#define BUFFERED_ROUTES 16384u
#define RECENT_VISITS 32768u

struct code_step {
	uint64_t pc;
	uint64_t target; /* of a direct branch */
	struct journal_step what;
};

struct pass {
	uint64_t entry;
	uint64_t target; /* of its last step, if that is a branch and always goes there */
	uint64_t runs;	 /* since the latest stream_settle */
	uint32_t first_step;
	uint16_t sampled_weight; /* what its steps add to the first event */
	uint8_t steps;
	uint8_t last_kind : 3; /* a journal_kind */
	bool turns_off : 1;    /* its last step went the other way than the trace does */
	bool is_pair : 1;      /* an indirect branch to `target` */
	bool has_route : 1;
};

/* One of the journal's. */
struct counter {
	uint64_t seen; /* its value when it was last read */
	uint32_t pass;
};

struct range {
	uint64_t start;
	uint64_t end;
};

struct space {
	struct space *next;
	uint32_t serial; /* the journals' */
	uint32_t number; /* the recording's */
	uint32_t users;
	uint64_t clock;
	ARRAY(struct known_mapping) mappings; /* oldest first */
	struct parked parked;
	uint64_t latest_ticket; /* of the switches that have been read */
};

/* What a child process starts from. */
struct inheritance {
	uint32_t token;
	struct recording_origin origin;
	struct call_snapshot calls;
};

/* Events that a trace's description cannot tell, which belong to the next pass. */
struct surplus {
	uint32_t count;
	uint16_t places[(JOURNAL_MAX_STEPS + 1) * SOFT_EVENTS]; /* those with an amount */
	/* A repeated instruction's elements are kept as its loads. */
	uint64_t amounts[JOURNAL_MAX_STEPS + 1][SOFT_EVENTS];
};

struct visit {
	uint64_t key;	 /* 0 in a free place */
	uint32_t count;	 /* the user gathers them before it can wrap */
	uint32_t callee; /* the node that the pass last called, or 0 */
};

/*
 * How often each pass ran on each call path. It is counted for every pass, so the latest are in a
 * small table with one place for each, where the neighbouring passes of a path lie side by side.
 */
struct visits {
	struct visit *recent; /* RECENT_VISITS of them */
	struct map earlier;   /* by node and pass */
};

struct stream {
	struct collector *collector;
	struct journal *journal;
	struct journal_process owner;
	uint32_t table; /* of its routes */
	uint32_t position;
	uint64_t unsettled_bytes;
	bool is_muted;		 /* there is no thread, or it is outside the chosen regions */
	bool is_stalled;	 /* until its parent's journal has been read up to the fork, or: */
	uint64_t awaited_ticket; /* of a switch that must wait for those of other threads; or 0 */
	bool is_broken;
	int64_t next_roll_call_ns; /* when to see whether its process still lives */
	char *executable;
	struct space *space;
	struct recording_origin origin;
	struct recording_thread_end end;
	ARRAY(struct range) told; /* the mappings that its present traces came from */

	struct pass *passes;
	size_t pass_count;
	size_t pass_capacity;
	struct code_step *steps;
	size_t step_count;
	size_t step_capacity;
	struct map made_up;
	ARRAY(struct counter) counters;
	uint32_t epoch;

	struct calls calls;
	struct map targets; /* by pass and address */
	struct visits visits;
	struct map extras; /* by node and EXTRA_KEY: what the surpluses added up to */

	uint64_t period; /* the present one */
	uint64_t left;	 /* events until the next sample, that one included */
	uint64_t random_state;

	uint64_t latest_target; /* of an indirect branch */
	bool was_left_open;	/* the latest route that was written ends in one */
	uint32_t route_count;
	uint32_t *routes;

	struct surplus surplus;
};

#define EXTRA_KEY(address, event) ((address) << 4 | (event))

/* Rows on their way to the writer. */
struct batches {
	size_t cost_count;
	uint64_t addresses[BATCH_ROWS];
	uint32_t paths[BATCH_ROWS];
	uint64_t values[BATCH_ROWS * TARE_MAX_EVENTS];
	size_t edge_count;
	struct recording_edge edges[BATCH_ROWS];
	size_t node_count;
	struct recording_path nodes[BATCH_ROWS];
};

struct collector {
	struct collector_settings settings;
	struct recording_writer *writer;
	struct journal_pool *pool;
	uint32_t capacity;
	uint32_t next_index;
	struct stream **streams; /* by the journal's index */
	struct space *spaces;
	ARRAY(struct inheritance) inheritances;
	uint64_t own_namespace;
	uint32_t path_count;
	ARRAY(struct stream *) waiting; /* see read_in_order */
	ARRAY(uint32_t) ancestors;
	int64_t sleep_ns;
	int64_t next_settling_ns;
	int64_t settling_interval_ns;
	bool is_idle; /* its latest round found little */
	bool writers_have_stopped;
	bool has_finished;
	bool is_out_of_memory;
	bool has_folded;
	bool has_overflowed;
	bool has_unknown_paths;
	struct collector_result result;
	struct batches batches;
};

static inline bool step_was_taken(const struct pass *pass, const struct code_step *steps,
				  uint32_t i)
{
	return steps[i].what.is_taken != (pass->turns_off && i + 1 == pass->steps);
}

static inline bool kind_is_indirect(uint32_t kind)
{
	return kind >= JOURNAL_INDIRECT_JUMP;
}

static inline enum branch_kind branch_kind_of(uint32_t kind)
{
	static const uint8_t kinds[] = { [JOURNAL_CONDITIONAL] = BRANCH_CONDITIONAL,
					 [JOURNAL_JUMP] = BRANCH_JUMP,
					 [JOURNAL_CALL] = BRANCH_CALL,
					 [JOURNAL_INDIRECT_JUMP] = BRANCH_INDIRECT_JUMP,
					 [JOURNAL_INDIRECT_CALL] = BRANCH_INDIRECT_CALL,
					 [JOURNAL_RETURN] = BRANCH_RETURN };

	return (enum branch_kind)kinds[kind];
}

static inline void stream_write(const struct stream *stream, struct recording_item *item)
{
	/* A failure sticks to the writer, and the journals must be emptied all the same. */
	recording_write(stream->collector->writer, item);
}

/* stream.c. The first gives NULL if there is no memory. */
struct stream *stream_create(struct collector *collector, uint32_t index);
/* Ends its thread too. */
void stream_destroy(struct stream *stream);
/* Stops reading it, as it makes no sense or there is no memory. Both give false. */
bool stream_break(struct stream *stream);
bool stream_run_out_of_memory(struct stream *stream);
/* Writes out all that it has gathered. */
void stream_settle(struct stream *stream);
/* `data` is a copy. False means that the stream has stalled or broken. */
bool stream_take_note(struct stream *stream, uint32_t kind, const void *data, size_t bytes);

/* decode.c: reads up to this offset in the ring, or to the end of a segment. */
void decode_records(struct stream *stream, uint32_t limit);
/* For a pass that the journal does not name itself. */
void decode_pass(struct stream *stream, uint32_t index, uint64_t target, uint64_t stack);

/* passes.c */
bool passes_reset(struct stream *stream);
bool passes_define(struct stream *stream, const void *data, size_t bytes);
bool passes_define_pair(struct stream *stream, const struct journal_pair *pair);
/* Adds what the counters from `first` on have gained. */
bool passes_take_values(struct stream *stream, uint64_t first, const uint64_t *values,
			size_t count);
/* Reads the counters themselves, unless the writer has gone on to another epoch. */
void passes_read_counters(struct stream *stream);
/* Each gives the index of a made-up pass. */
uint32_t passes_cut_short(struct stream *stream, const struct pass *whole, uint32_t steps);
uint32_t passes_of_instruction(struct stream *stream, const struct journal_instruction *ran);
/* Adds what one step counts, and what `runs` of it and `taken` of those do, to `values`. */
void step_add_counts(const struct journal_step *step, uint64_t runs, uint64_t taken,
		     uint64_t values[SOFT_EVENTS]);
uint64_t step_weight(const struct journal_step *step, bool was_taken, uint32_t event);

/* spaces.c */
bool spaces_join(struct stream *stream, const struct recording_origin *parent);
void spaces_leave(struct stream *stream);
bool spaces_take_mapping(struct stream *stream, const struct journal_mapping *mapping);

/* costs.c: adds the runs to the totals, writes them if the profile is exact, and forgets them. */
void costs_settle(struct stream *stream);
/* Moves its count to `earlier`, and gives the place to `key`. */
void visits_replace(struct visits *visits, struct visit *visit, uint64_t key);

static inline struct visit *visits_get(struct visits *visits, uint32_t node, uint32_t pass)
{
	uint64_t key = ((uint64_t)node + 1) << 32 | pass;
	struct visit *visit = &visits->recent[((node * GOLDEN_RATIO >> 32) + pass) % RECENT_VISITS];

	if (__builtin_expect(visit->key != key, 0))
		visits_replace(visits, visit, key);
	return visit;
}

/* paths.c. A number may be used once paths_flush has been called. */
uint32_t paths_number(struct stream *stream, uint32_t node);
void paths_flush(struct stream *stream);

/* samples.c */
void samples_start(struct stream *stream);
/* Counts the pass down step by step, with the surplus, which is still to be taken. */
void samples_walk(struct stream *stream, const struct pass *pass);

/* routes.c */
void routes_describe(struct stream *stream, uint32_t index);
/* Writes the steps, or all but the last. That one may lead to code not yet heard of. */
void routes_flush(struct stream *stream, bool keeps_last);
/* Where no pass follows, gives the latest indirect branch its target. */
void routes_land(struct stream *stream);
void routes_add_signal(struct stream *stream, uint64_t from, uint64_t to);
