/*
 * Journals: how translated code tells another process what it ran.
 *
 * Each engine writes to a ring in shared memory. It describes a trace once, and then notes only the
 * exit by which each pass left it. Profiles, call paths, samples and branch traces are all worked
 * out from that by the reader, which can also finish a journal whose thread was killed.
 *
 * A ring is made of segments, and no record spans two. The writer waits for room, so nothing is
 * lost. The reader must distrust what it finds, since the program can write here too.
 */
#pragma once

#include "soft/soft.h"

/* Change it with the layout, or soft_event: a program may have another library than its reader. */
#define JOURNAL_MAGIC UINT64_C(0x326c6e6a65726174)
#define MAX_JOURNALS 16384u
#define JOURNAL_MAX_STEPS 96u
#define JOURNAL_LOOK_BYTES 16384u

/*
 * Segments are aligned so that the second byte of an address is 0 just in their last 256 bytes,
 * which translated code can test without the flags. Those hold what it writes before it notices.
 */
#define JOURNAL_SEGMENT_BYTES 65536u
#define JOURNAL_SLACK_BYTES 256u
#define JOURNAL_SEGMENTS 15u
#define JOURNAL_RING_BYTES (JOURNAL_SEGMENTS * JOURNAL_SEGMENT_BYTES)
#define JOURNAL_MAX_COUNTERS 131072u
#define JOURNAL_BYTES (UINT64_C(2) << 20)

/* How exits are noted. Pairs and counters are for whole programs only. */
#define JOURNAL_CALLS 1u    /* a trace ends at each call, and calls and returns come with RSP */
#define JOURNAL_PAIRS 2u    /* an indirect branch gets an exit for each of its targets */
#define JOURNAL_COUNTERS 4u /* order does not matter, so an exit may add to a counter instead */
/* A trace ends at each taken branch, so that none is lost to a fault that no engine sees. */
#define JOURNAL_EACH_BRANCH 8u

enum journal_state {
	JOURNAL_FREE,
	JOURNAL_CLAIMED,
	JOURNAL_OPEN,
};

/* Process ids mean something only within one namespace. */
struct journal_process {
	uint64_t namespace_inode; /* 0 if unknown */
	int32_t id;
	uint32_t space; /* of a journal's owner: a serial that differs after each fork and exec */
};

/* The journals follow it, from JOURNAL_POOL_BYTES on. */
struct journal_pool {
	uint64_t magic;
	uint64_t identity; /* tells it from an earlier pool at the same address */
	uint32_t events;   /* of these, the ones that a trace's description cannot tell are noted */
	uint32_t detail;
	uint32_t capacity;
	uint32_t used; /* none from here on was ever claimed */
	uint32_t serials;
	uint32_t refused; /* threads that found no free journal */
	/* A robust futex, so the kernel marks it if the reader dies. 0 once it has finished. */
	uint32_t reader_id;
	uint32_t reader_sleeps; /* a futex */
	uint8_t states[MAX_JOURNALS];
};

#define JOURNAL_POOL_BYTES JOURNAL_SEGMENT_BYTES

/* `published` and `consumed` are offsets in `ring`. Each side has its own cache lines. */
struct journal {
	uint64_t cursor; /* the address of the next record, in the writer's view */
	uint64_t ring_address;
	struct journal_process owner;	 /* whose memory the engine is in */
	_Alignas(64) uint32_t published; /* what lies before this will not be taken back */
	uint32_t epoch;			 /* how many FLUSH and THREAD_END notes there were */
	uint32_t is_closed;		 /* its writer will not come back */
	uint32_t is_lent; /* to another process in the same memory, which may outlive the owner */
	_Alignas(64) uint32_t consumed; /* a futex */
	uint32_t writer_sleeps;
	_Alignas(JOURNAL_SLACK_BYTES) uint8_t ring[JOURNAL_RING_BYTES];
	_Alignas(64) uint8_t gap[64]; /* a reader may look a little past a record */
	/* Only in its own epoch may a reader use these. Before one ends, VALUES notes tell them. */
	uint64_t counters[JOURNAL_MAX_COUNTERS];
};

_Static_assert(offsetof(struct journal, ring) == JOURNAL_SLACK_BYTES, "the slack is misplaced");
_Static_assert(sizeof(struct journal) <= JOURNAL_BYTES, "the journal outgrew its pages");

/* A record begins with a word that has one of these in its low bits, and a number above them. */
enum journal_tag {
	/* The number is an exit's. These two bits tell what follows: first the target, then RSP. */
	JOURNAL_EXIT = 0,
	JOURNAL_WITH_TARGET = 1,
	JOURNAL_WITH_STACK = 2,
	/* The number is JOURNAL_PLACE. These two belong to what is next said to run. */
	JOURNAL_MISS = 4,
	JOURNAL_ELEMENTS = 5, /* a repeated string instruction's number of them follows */
	/* The number is JOURNAL_NOTE_NUMBER, and that note's struct follows. */
	JOURNAL_NOTE = 6,
	JOURNAL_END_OF_SEGMENT = 7,
};

#define JOURNAL_TAG_BITS 3u
#define JOURNAL_WORD(tag, number) ((uint32_t)(number) << JOURNAL_TAG_BITS | (tag))
#define JOURNAL_PLACE(step, event) ((uint32_t)(event) << 8 | (step))
#define JOURNAL_NOTE_NUMBER(kind, bytes) ((uint32_t)(bytes) << 8 | (kind))

enum journal_note {
	JOURNAL_EXECUTABLE, /* its path; this comes first */
	JOURNAL_THREAD,	    /* from here on, the engine runs this thread */
	JOURNAL_THREAD_END, /* no struct */
	JOURNAL_NAME,	    /* SOFT_NAME_BYTES of the thread's new name */
	JOURNAL_SPAWN,	    /* a uint32_t: the token of a child that goes on from these calls */
	JOURNAL_MAPPING,    /* comes before the first trace from it */
	JOURNAL_TRACE,	    /* with its exits, then its steps */
	JOURNAL_PAIR,
	JOURNAL_COUNTER, /* a uint32_t: the exit that the next counter, from 0, is for */
	JOURNAL_VALUES,	 /* a uint64_t that numbers a counter, then its value and the next ones' */
	JOURNAL_FLUSH,	 /* no struct: every trace and counter is gone */
	JOURNAL_PARTIAL, /* a pass that ended short of an exit */
	JOURNAL_INSTRUCTION, /* one that ran outside any trace */
	JOURNAL_SIGNAL,
	JOURNAL_SIGNAL_RETURN, /* a struct journal_signal */
	JOURNAL_FATAL_SIGNAL,  /* a struct journal_signal */
	JOURNAL_ENTER,	       /* no struct: a chosen region begins */
	JOURNAL_LEAVE,	       /* no struct: it ends */
	JOURNAL_OBSTACLE, /* a uint32_t: why it went native; a soft_obstacle, or 0 for a jump */
	JOURNAL_SWITCH,	  /* with JOURNAL_CALLS: the latest instruction may have changed stacks */
	JOURNAL_LOOK,	  /* at the stack, for the branch that is next said to run */
};

#define JOURNAL_ONLY_REGIONS 1u /* only what lies between ENTER and LEAVE is wanted */

struct journal_thread {
	int32_t thread_id;
	uint32_t token; /* of the SPAWN that made it, or 0 */
	uint32_t flags;
	char name[SOFT_NAME_BYTES];
};

struct journal_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint64_t inode;
	char path[SOFT_PATH_BYTES]; /* the note ends soon after its NUL */
};

enum journal_kind {
	JOURNAL_PLAIN,
	JOURNAL_REPEATED, /* its loads and stores are for each element */
	JOURNAL_CONDITIONAL,
	JOURNAL_JUMP,
	JOURNAL_CALL,
	JOURNAL_INDIRECT_JUMP,
	JOURNAL_INDIRECT_CALL,
	JOURNAL_RETURN,
};

struct journal_step {
	int32_t pc_offset;
	uint8_t length;
	uint8_t kind : 3;
	bool is_taken : 1; /* on the way to the next step, or to the last exit */
	bool is_void : 1;  /* it belongs to a marker, and does not count */
	uint8_t loads;
	uint8_t stores;
};

/* One that is not the last leaves by its last step, which went the other way. */
struct journal_exit {
	uint64_t target; /* unless the record has one */
	uint64_t steps;
};

struct journal_trace {
	uint64_t pc;
	uint32_t first_exit;
	uint16_t exit_count;
	uint16_t step_count;
};

/* The new exit is the indirect one when it goes to this target. */
struct journal_pair {
	uint64_t target;
	uint32_t exit;
	uint32_t indirect_exit;
};

struct journal_partial {
	uint32_t exit; /* any one of the trace's */
	uint32_t steps;
};

struct journal_instruction {
	uint64_t pc;
	uint64_t next_pc; /* `pc` again if a repeated one has elements left */
	uint64_t stack;
	struct journal_step step;
};

struct journal_signal {
	uint64_t pc;	/* where the thread was */
	uint64_t stack; /* RSP at the handler's first instruction, or at its sigreturn */
	uint64_t next_pc;
	uint64_t interrupted_stack; /* RSP before the signal, or after the sigreturn */
	uint64_t number;
};

struct journal_switch {
	/* From 1 in each address space. A stack is left at a lower one than it is resumed at. */
	uint64_t ticket;
	uint64_t from; /* RSP before and after */
	uint64_t to;
	/* The address that RSP was loaded from, if that may be a coroutine's own; else 0. */
	uint64_t holder;
	uint64_t is_relative; /* it shifts the whole frame, to where a stack is then copied */
};

/* The words from `stack` upwards follow it, up to JOURNAL_LOOK_BYTES of them. */
struct journal_look {
	uint64_t stack;
	uint64_t follows_call; /* the branch's target seems to be a return address */
};

static inline struct journal *journal_at(const struct journal_pool *pool, uint32_t index)
{
	return (struct journal *)((char *)pool + JOURNAL_POOL_BYTES +
				  (size_t)index * JOURNAL_BYTES);
}

static inline size_t journal_pool_bytes(uint32_t capacity)
{
	return JOURNAL_POOL_BYTES + (size_t)capacity * JOURNAL_BYTES;
}

/* From the host: how many journals the limits on file size and address space leave room for. */
uint32_t journal_pool_fit(bool is_new_file);
/* From the host too. 0 if it cannot be found out. */
uint64_t journal_own_namespace(void);

/* What the engines of one address space need in order to take journals. */
struct journal_source {
	struct journal_pool *pool;
	uint32_t limit; /* how many of its journals are mapped */
	struct journal_process owner;
	const char *executable;
};

/* Sets `owner`, in a new process or image. */
void journal_identify(struct journal_source *source);
