/*
 * What this folder's files share.
 *
 * Nothing is fed to a model as the program runs. Whoever touches a register first adds what that
 * CPU's threads have retired since last time, which the board has, so counting costs nothing extra.
 */
#pragma once

#include "vpmu/vpmu.h"

#include "soft/hosts/linux/program/device/device.h"

#define MAX_MEMBERS (1u << 17)
#define MAX_PERF_EVENTS 4096u
#define USER_RING 3u

/* A thread while it runs one executable. It has the same index as its record on the board. */
struct member {
	bool is_present;
	bool is_done;	     /* it has ended, and all that it retired has been fed */
	bool follows_maker;  /* it is the same thread as its maker, after an exec */
	bool has_chosen_cpu; /* by using one's registers, or by its affinity */
	uint8_t ring;
	uint16_t cpu;
	uint32_t maker;
	uint32_t added_events;
	int64_t fed[SOFT_EVENTS];
};

struct virtual_cpu {
	bool is_booted;
	uint32_t added_events;
	uint32_t trace_owner;  /* the address space that DS_AREA points into */
	uint64_t ever_running; /* a bit for each counter */
	struct model model;
};

/* What one of the program's perf_event descriptors stands for. */
struct perf_event {
	uint64_t id; /* 0 if the slot is free */
	uint64_t leader_id;
	uint32_t leader;
	uint32_t record;
	uint32_t first_heir; /* threads from this record on were made after it was opened */
	/* An exec that makes a record from this one on enables a child's copy, if it asks to. */
	uint32_t first_woken;
	uint32_t counts_from; /* which records counted since `since_ns`: see perf_state.c */
	int32_t cpu;	      /* the only one that it counts on, or -1 */
	int32_t process_id;
	int32_t thread_id;
	uint32_t rdpmc_index;
	uint8_t source; /* a model_event; or the kernel's event, if `is_from_kernel` */
	bool is_from_kernel;
	bool is_inherited;
	bool is_enabled;
	bool is_active;	   /* it and its leader are enabled */
	bool is_elsewhere; /* it counts only on a CPU that its thread is not on */
	bool enables_on_exec;
	uint64_t read_format;
	uint64_t mapped_at;
	/* Up to the moment `since_ns`, when its source read `base`. */
	uint64_t count;
	uint64_t enabled_ns, running_ns;
	uint64_t base;
	uint64_t since_ns;
};

struct machine {
	struct virtual_header header;
	int32_t lock_holder;
	bool has_opened_msr;
	uint32_t member_count;
	struct virtual_cpu cpus[VIRTUAL_MAX_CPUS];
	struct member members[MAX_MEMBERS];
	uint64_t latest_event_id;
	uint32_t event_count; /* past the last slot that was ever used */
	uint32_t collect_at;
	struct perf_event events[MAX_PERF_EVENTS];
	_Alignas(PAGE_BYTES) uint8_t event_pages[MAX_PERF_EVENTS][PAGE_BYTES];
};

static inline struct machine *machine_of(const struct soft_thread *thread)
{
	return thread->board->device_memory;
}

static inline void machine_see(const struct soft_thread *thread, uint32_t what)
{
	__atomic_fetch_or(&machine_of(thread)->header.log.seen, what, __ATOMIC_RELAXED);
}

static inline void codes_add(struct virtual_codes *list, uint64_t code)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (list->codes[i] == code)
			return;
	if (list->count < VIRTUAL_MAX_CODES)
		list->codes[list->count++] = code;
}

/* amounts.c */
uint64_t event_amount(enum model_event event, const int64_t counts[SOFT_EVENTS]);
/* The simulated soft_events that these model_events need. */
uint32_t events_to_simulate(uint32_t model_events);

/* machine.c. Everything that is declared after these two needs the lock, unless it says not. */
void machine_lock(const struct soft_thread *thread);
void machine_unlock(const struct soft_thread *thread);
/* A thread for which there is no room gets a stand-in, whose instructions are not counted. */
struct member *member_of(const struct soft_thread *thread);
/* The record of the running thread with that id, or SOFT_NO_RECORD. */
uint32_t member_find(const struct soft_thread *thread, int32_t thread_id);
void member_add(const struct soft_thread *thread, uint32_t maker, enum soft_origin origin);
void member_move(const struct soft_thread *thread, struct member *member, uint32_t cpu);
/* Moves it if its affinity no longer has its CPU. 0 is this thread. */
void member_follow_affinity(const struct soft_thread *thread, struct member *member,
			    int32_t thread_id);
bool cpu_is_allowed(uint32_t cpu);
/* The CPU, ready for this process to use. The second also feeds it what has retired. */
struct virtual_cpu *cpu_prepare(const struct soft_thread *thread, uint32_t cpu);
struct virtual_cpu *cpu_catch_up(const struct soft_thread *thread, uint32_t cpu);
/* Notes what the model has raised or dropped, of which the program would learn nothing. */
void cpu_note_losses(const struct soft_thread *thread, const struct model *model);
void cpu_claim_trace(struct virtual_cpu *cpu);
/* Tells the engine what this thread now has to do. It needs no lock. */
void thread_update_wishes(struct soft_thread *thread);

/* registers.c. These give MODEL_OK, or note the fault. */
int register_read(struct soft_thread *thread, uint32_t cpu, uint32_t msr, uint64_t *value,
		  bool is_fatal);
int register_write(struct soft_thread *thread, uint32_t cpu, uint32_t msr, uint64_t value,
		   bool is_fatal);

/* The device's calls, which take the lock themselves. */
enum soft_outcome registers_run_instruction(struct soft_thread *thread, const uint8_t *bytes,
					    uint32_t length);
void registers_take_branch(struct soft_thread *thread, const struct soft_branch *branch);
void processor_disguise(struct soft_thread *thread, uint32_t leaf, uint32_t subleaf,
			uint32_t highest_leaf);
/* The call has a path in its argument of that number, from 0. */
bool files_redirect(struct soft_thread *thread, uint32_t path_argument, int64_t *result);
bool files_access_msr(struct soft_thread *thread, int64_t *result);
/* Opens a file in the folder. */
int64_t files_open(const struct soft_thread *thread, const char *path, uint64_t flags);

/* The system call's argument of that number, from 0. */
static inline uint64_t call_argument(const struct soft_thread *thread, uint32_t number)
{
	static const uint8_t registers[] = { SOFT_RDI, SOFT_RSI, SOFT_RDX,
					     SOFT_R10, SOFT_R8,	 SOFT_R9 };

	return thread->cpu->gpr[registers[number]];
}
