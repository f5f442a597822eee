/*
 * The translator for whole programs, as the command sees it.
 *
 * The command makes a board, which is shared memory, and its child executes the launcher. That
 * loads the program and runs it under translation; each exec starts a new launcher. Every thread
 * counts straight into the board, so nothing is lost if it is killed.
 */
#pragma once

#include "soft/soft.h"

struct soft_settings {
	struct soft_config config;
	uint32_t is_reproducible;
	uint32_t cpu_level; /* 1 to 4, or 0 for the host's own */
	uint32_t keeps_journals;
	uint32_t device_bytes; /* of shared memory for a soft_device, in whole pages; 0 for none */
};

/* What a file is, and so whether it can be counted. */
enum soft_verdict {
	SOFT_LOADABLE,
	SOFT_CANNOT_EXECUTE, /* the kernel would refuse it, or its interpreter, with an errno */
	SOFT_UNKNOWN_FORMAT,
	SOFT_TRUNCATED,
	SOFT_MALFORMED,
	SOFT_FOREIGN,
	SOFT_32_BIT, /* from here on, the kernel is expected to run it */
	SOFT_PRIVILEGED,
	SOFT_UNREADABLE,
	SOFT_TRACED, /* a debugger would see the launcher in its place */
	/* The file is fine, but the board or the launcher is out of reach. */
	SOFT_NO_DESCRIPTOR,
	SOFT_NO_LIBRARIES,
	SOFT_NO_PROC, /* to open a file that is known only by a descriptor */
	SOFT_NO_SEGMENT,
	SOFT_FILTERED,
	SOFT_ISOLATED,
	SOFT_NO_LAUNCHER, /* the kernel refused to execute it */
};

/* Things that a program did which bear on its counts. */
#define SOFT_SAW_CLOCK 0x001u
#define SOFT_SAW_VDSO 0x002u
#define SOFT_SAW_THREADS 0x004u
#define SOFT_SAW_CHILDREN 0x008u
#define SOFT_SAW_SIGNALS 0x010u
#define SOFT_SAW_RANDOM 0x020u
#define SOFT_SAW_PROCESS_ID 0x040u
#define SOFT_SAW_ADDRESS_RANDOMISATION 0x080u
#define SOFT_SAW_TOO_MANY_TASKS 0x200u
#define SOFT_SAW_LOAD_FAILURE 0x400u
#define SOFT_SAW_NO_ENGINE 0x800u	 /* so it was refused a thread that it would have had */
#define SOFT_SAW_MEMORY_SHORTAGE 0x1000u /* under a limit that the engine takes a share of */

#define SOFT_NO_RECORD UINT32_MAX /* in place of the index of a task */

/* One thread while it ran one executable. */
struct soft_task {
	int32_t process_id; /* these two are as it sees them, in its own PID namespace */
	int32_t thread_id;
	uint32_t process_serial;
	uint32_t pid_namespace; /* in which those ids hold; 0 for the command's */
	/* In the command's namespace, a process that lives at least as long; 0 if none is known. */
	int32_t witness_id;
	char name[SOFT_NAME_BYTES];
	enum soft_verdict verdict; /* unless SOFT_LOADABLE, it ran uncounted */
	enum soft_obstacle obstacle;
	bool has_exited;  /* by itself, or by an exec; else it is running or was killed */
	bool is_void;	  /* a fork or exec that failed */
	bool is_settled;  /* false if it is running, or was killed between two counts */
	bool ran_unknown; /* such an instruction is counted, but not what else it did */
	int64_t counts[SOFT_EVENTS];
};

/* One process's view of the board. */
struct soft_board {
	struct board_header *header;
	struct soft_keeper *keeper;
	char *libraries; /* the paths of those that the launcher needs, each with its NUL */
	uint8_t *zones;
	struct journal_pool *journals; /* NULL unless they are kept; its maker fills it in */
	void *device_memory;
	const char *launcher; /* its path, in the command and its child */
	uint64_t bytes;
	/* Copies of its capacities, since a program can write on the board. */
	uint32_t record_limit;
	uint32_t zone_limit;
	uint32_t journal_limit;
};

/* Gives the board's descriptor, which must stay open while programs run, or a negative errno. */
int soft_board_create(struct soft_board *board, const struct soft_settings *settings,
		      const char *launcher);
void soft_board_unmap(struct soft_board *board);
/* False past the last task. */
bool soft_board_task(const struct soft_board *board, uint32_t index, struct soft_task *task);
uint32_t soft_board_seen(const struct soft_board *board);

/* How counted processes reach the command's keeper. */
struct soft_keeper {
	uint64_t secret[2];
	uint32_t bell;
	uint32_t address_bytes; /* 0 while there is none */
	_Alignas(8) char address[16];
};

enum soft_ask {
	SOFT_ASK_NOTHING,
	SOFT_ASK_BOARD,
	SOFT_ASK_LAUNCHER,
	SOFT_ASK_TO_LISTEN,
	SOFT_ASK_TO_HANG_UP,
};

/* A datagram. It comes with a socket for the answer, or with a bell's listener. */
struct soft_request {
	uint64_t secret[2];
	uint32_t ask;
	uint32_t unused;
};

/* A bell is rung by close(SOFT_BELL_FD, bell, ask). */
#define SOFT_BELL_FD 0xfffffffeu
#define SOFT_LIBRARIES_BYTES 2048u

/* Why a file could not be executed. */
struct soft_failure {
	enum soft_verdict verdict;
	char interpreter[SOFT_PATH_BYTES]; /* the one at fault, or "" if it is the file itself */
};

/* As execve, under translation if it can. Returns only on failure, with a negative errno. */
int soft_execute(struct soft_board *board, int board_fd, const char *path, char *const argv[],
		 char *const envp[], struct soft_failure *failure);
/* For the top of main: if this process is a launcher, it does not return. */
void soft_launch_if_asked(char **argv);

/* The highest x86-64 level that this processor has. */
uint32_t soft_host_cpu_level(void);
