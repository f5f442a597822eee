/*
 * Recording through perf_event. The kernel lets an inherited event have a ring only if it is tied
 * to one CPU, so each CPU has a ring, and a copy of every event that writes there.
 *
 *	sampler.c	the operations of recorder.h, and the totals
 *	events.c	opens the events and their rings
 *	rings.c		empties the rings, and merges their records by time
 *	records.c	turns samples and losses into items
 *	store.c		tells whose the branch trace store's records are
 *	tasks.c		turns forks, execs and mappings into items
 */
#pragma once

#include "capture/recorder.h"
#include "count/backends/perf/perf.h"
#include "launch/runs/runs.h"
#include "ring_kernel.h"

#define SAMPLER_BATCH 4096u
#define MAX_TASK_ID (1u << 22) /* the kernel's PID_MAX_LIMIT */
/* The kernel hands the branch trace store over in batches, and counts a lost one as one record. */
#define STORE_BATCH_BRANCHES 2560u
/* By perf's numbers: RAX to RIP, and R8 to R15. */
#define SAMPLED_REGISTERS 0xff01ffu

/* What begins every sample, since all events ask for these fields. */
struct sample_start {
	struct perf_event_header header;
	uint64_t id;
	uint64_t address;
	uint32_t process_id;
	uint32_t thread_id;
	uint64_t time_ns;
};

/* What ends every other record. */
struct record_trailer {
	uint32_t process_id;
	uint32_t thread_id;
	uint64_t time_ns;
	uint64_t id;
};

static inline const struct record_trailer *trailer_of(const struct perf_event_header *record)
{
	return (const struct record_trailer *)((const char *)record + record->size) - 1;
}

/* What one CPU's branch trace store may hold. */
struct branch_store {
	uint32_t left_by; /* the id of a thread that left the CPU with no batch after it, or 0 */
	bool is_mixed;	  /* the next batch may be of more than one thread */
	uint64_t mixed_batch_ns;
};

struct ring {
	int cpu;
	int fd; /* of the event that owns it, which reports tasks and mappings */
	struct perf_event_mmap_page *control;
	int event_fds[TARE_MAX_EVENTS]; /* negative where this kind of core lacks the event */
	uint64_t event_ids[TARE_MAX_EVENTS];
	ARRAY(uint64_t) queue; /* records that are out of the ring, and wait for their turn */
	size_t queue_start;
	uint32_t latest_thread; /* of its samples */
	uint64_t full_head; /* where its head last was when a record might not have fitted, or 0 */
	struct branch_store store;
};

struct sampled_event {
	uint64_t sample_type;
	uint64_t period; /* 0 if each sample has its own */
	bool has_branch_stack;
	bool leaves_out_kernel; /* which it would not, if it were allowed */
};

struct sampled_thread {
	uint32_t space;
	char name[TASK_NAME_BYTES];
};

struct sampler {
	struct recorder *recorder;
	const struct plan *plan;
	const struct capture_request *request;
	struct recording_writer *writer;

	struct perf_pmus pmus;
	bool is_old_kernel;	    /* before 6.0: it cannot be asked how many records were lost */
	bool skips_store_at_switch; /* before 6.12: it cannot be kept from doing so */
	struct sampled_event events[TARE_MAX_EVENTS];
	ARRAY(struct ring) rings;
	struct pollfd *polled;
	size_t ring_bytes;
	uint64_t settled_ns; /* no record older than this is still to come */

	struct unwinder *unwinder; /* the recorder's */
	uint32_t stack_bytes;

	uint64_t stamp;
	ARRAY(struct sampled_thread) threads; /* by number */
	uint32_t thread_count;

	struct recording_branches batch; /* of a trace */
	struct recording_branch branches[SAMPLER_BATCH];
	uint64_t chain[RECORDING_MAX_CHAIN];
	uint64_t branch_count;	  /* with those that no thread could be given */
	uint64_t reported_losses; /* by the kernel: records, or in a trace batches */
	bool has_losses, was_throttled;
	struct exec_tally execs;
	bool lacks_memory;
	/* By the kernel's ids; 0 if there is none. They take memory only where they are used. */
	uint32_t space_by_process[MAX_TASK_ID], thread_by_id[MAX_TASK_ID];
};

static inline bool is_trace(const struct sampler *sampler)
{
	return sampler->request->is_trace;
}

/* Those that give an int give 0 or a TARE_E* code, with the error set. */

/* Tries each event on this process, and settles what can be asked of it. */
int sampler_probe(struct sampler *sampler);
/* As recorder.h's `watch` and `destroy`. */
int sampler_open(void *capture, pid_t child);
void sampler_close(void *capture);

/* Takes in what the rings hold. But for the last time, the newest records wait a round. */
void sampler_empty_rings(struct sampler *sampler, bool is_last);

void sampler_take_record(struct sampler *sampler, struct ring *ring,
			 const struct perf_event_header *record);
void sampler_write_batch(struct sampler *sampler);
/* A `count` of 0 is an unknown number. */
void sampler_write_loss(struct sampler *sampler, uint32_t thread, uint64_t count);
/* For so many that the kernel says it dropped. */
void sampler_write_drops(struct sampler *sampler, uint32_t thread, uint64_t count);

/* In a trace, these see each record: the second the samples, and the first the rest. */
void sampler_store_notice(struct sampler *sampler, struct branch_store *store,
			  const struct perf_event_header *record);
bool sampler_store_is_mixed(struct sampler *sampler, struct branch_store *store,
			    const struct sample_start *sample);

void sampler_take_task_record(struct sampler *sampler, const struct perf_event_header *record);
/* The thread's number, made if need be; or 0 if the kernel no longer knew its id. */
uint32_t sampler_thread(struct sampler *sampler, uint32_t process_id, uint32_t thread_id);
/* The number of the latest thread with that id, or 0. */
uint32_t sampler_find_thread(const struct sampler *sampler, uint32_t thread_id);
