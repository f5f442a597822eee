/* A thread of a translated program, and what its address space's threads share. */
#pragma once

#include "names.h"
#include "soft/hosts/linux/program/device/device.h"
#include "soft/hosts/linux/program/launcher/handover.h"
#include "soft/hosts/linux/program/launcher/loader.h"
#include "soft/hosts/linux/program/signals/signals.h"
#include "soft/hosts/linux/syscall.h"
#include "soft/hosts/linux/user_memory.h"

#include <linux/prctl.h>

#define SIGNAL_STACK_BYTES (64u << 10)

/* What threads share, and a vfork child does not. */
struct process {
	struct signal_actions actions;
	struct limits limits;
	bool is_crashing;
	bool is_traced; /* it asked its parent to debug it */
};

struct device_link {
	struct soft_thread thread;
	/* The instruction that is being run by itself, and the mispredictions before it. */
	uint64_t stepped_pc;
	uint8_t stepped_kind;
	uint64_t branch_misses;
};

struct task {
	struct engine engine;
	struct task *next;
	uint32_t is_taken;
	/* Held to change the engine's tables, since another thread may be unlinking them. */
	struct spin_lock lock;
	bool must_flush;
	volatile bool is_translating; /* it holds `lock`, and reads the program's code */
	bool is_vfork_child;	      /* its parent frees it */

	/* Work for the first dispatch in a new thread, process or image. */
	void (*start)(struct task *task);
	uint64_t clone_flags;
	uint64_t clone_stack;
	int clone_line; /* for reach_follow */
	uint32_t next_record;
	uint32_t maker_record;
	uint32_t spawn_token;

	int32_t thread_id; /* while it runs under the engine and takes its signals; else 0 */
	uint32_t record;
	uint64_t random_state;
	struct process *process;
	struct process own_process;
	struct signal_state signals;
	const struct shape *stepped_shape; /* of the instruction that is running natively, if any */
	struct handover_plan exec;
	struct known_descriptor descriptors[KNOWN_DESCRIPTORS];
	struct device_link device;
	_Alignas(64) uint8_t signal_stack[SIGNAL_STACK_BYTES];
};

struct space {
	struct spin_lock lock; /* for the tasks, the heap and the limits. Taken before any other */
	struct task *tasks;
	uint32_t task_count;
	uint32_t idle_count;   /* at least as many as are not taken */
	uint64_t engine_bytes; /* of addresses, for all the tasks */
	struct soft_board board;
	struct soft_settings settings;
	struct journal_source journals;
	const struct soft_device *device; /* NULL unless the program is given one */
	struct process first_process;
	struct heap heap;
	struct prctl_mm_map layout;
	struct code_range vdso;
	struct code_range dynamic_linker;
	uint64_t launcher_fs_base;
	bool has_wrfsbase;
	char executable_path[SOFT_PATH_BYTES]; /* as it was at the exec */
	struct running_file file;
	uint32_t patches_seen; /* of the board's notices */
	uint64_t closings;     /* how often a descriptor has been closed or replaced */
	struct code_map code_map;
};

extern const struct shape unknown_shape __attribute__((visibility("hidden")));
extern struct space space __attribute__((visibility("hidden")));

/* One left by a thread that ended, with its translations, or a new one. NULL: out of memory. */
struct task *task_acquire(struct limits *limits);
/* Gives the word to clear, once nothing of the task is in use any more. */
uint32_t *task_release(struct task *task);
/* In the child of a fork: frees the tasks of the threads that did not come along. */
void task_drop_others(struct task *task);
/* After a system call that may have changed code: sees that no thread runs a stale copy. */
void task_code_changed(struct task *task, uint64_t start, uint64_t end);
/* Makes every thread drop its translations before it runs on. */
void task_flush_all(struct task *task);
/* A new record, named as this thread is, for `counters` to count into. */
uint32_t task_add_record(const struct task *task, const struct counters *counters);
/* If journals are kept: notes that the engine now runs this thread. */
void task_begin_journal(struct task *task, bool is_new_space);

/* Tells the simulators where FS and GS now point. */
void task_note_segments(struct task *task);

uint64_t task_dispatch(struct engine *engine);
/* Marks the counts invalid, and gives the thread's signals and heap back to the kernel. */
void task_give_up(struct task *task, enum soft_obstacle obstacle);

/* Each takes its arguments from the program's registers. `cpu.rip` is past the instruction. */
int64_t syscall_run(struct task *task);
int64_t syscall_pass_on(struct task *task);
/* For any call. One that is about no process's `exe` link is passed on as it is. */
int64_t syscall_hide_launcher(struct task *task);
int64_t syscall_clone(struct task *task);
int64_t syscall_exec(struct task *task);
int64_t syscall_exit_thread(struct task *task);
/* For int 0x80. False if it is a call that the engine would have to see. */
bool syscall32_can_pass(const struct task *task);

/* gate_syscall with another number and up to five other arguments than the program's. */
#define TASK_SYSCALL(task, ...) task_syscall(task, (const uint64_t[6]){ __VA_ARGS__ })
int64_t task_syscall(struct task *task, const uint64_t values[6]);
/* As execveat, with the signals as the program has them. `task` is NULL in the command's child. */
int64_t task_execve(struct task *task, const struct exec_target *target, char *const argv[],
		    char *const envp[]);

static inline struct record *task_record(const struct task *task)
{
	return board_record(&space.board, task->record);
}

/* device/link.c. All but the first need `space.device`. */
void device_begin_thread(struct task *task, uint32_t maker, enum soft_origin origin);
/* False if the real processor is to run it. */
bool device_run_instruction(struct task *task, const struct shape *shape);
int64_t device_run_syscall(struct task *task);
/* Before and after each lookup of code, and after each run of it. */
void device_obey(struct task *task);
void device_note_step(struct task *task);
void device_observe(struct task *task, const struct exit *exit);

/* In passages.S. */
#pragma GCC visibility push(hidden)
/* Makes the clone or fork that `parent` describes. The child goes on by dispatching `child`. */
int64_t passage_clone(const struct soft_cpu *parent, struct engine *child);
/* Clears the word and ends the thread, with no use of the stack in between. */
_Noreturn void passage_exit(uint32_t *word, uint64_t status);
/* Moves to this stack, clears the word and jumps. */
_Noreturn void passage_switch(const void *stack, uint64_t address, int32_t *word);
int64_t passage_syscall32(const struct soft_cpu *cpu);
/* Jumping here traps, and the handler then steps the program by one instruction. */
extern const char passage_step[];
extern const char passage_signal_return[];
#pragma GCC visibility pop
