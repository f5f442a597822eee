/*
 * How one process image tells the next launcher what to run.
 *
 * The launcher is executed with the program's own arguments and environment, so that the kernel
 * builds the program's stack and /proc/self/cmdline is right. One more variable at the end has the
 * rest. Variables that would steer the launcher's own dynamic linker are disguised meanwhile.
 */
#pragma once

#include "executable.h"
#include "soft/hosts/linux/program/board/board.h"
#include "soft/hosts/linux/program/calls/resources.h"

struct handover {
	uint64_t random_state;
	struct limit limits[SHARED_RESOURCES]; /* the kernel's are lifted until all is loaded */
	int32_t board_fd;
	int32_t program_fd;
	uint32_t former_record;
	uint8_t kept_limits;
	uint8_t is_by_descriptor; /* so the path does not say what it is called */
};

/* Everything for one attempt at execve. */
struct handover_plan {
	struct handover handover;
	struct limits limits;
	struct executable executable;
	char **argv;
	char **envp;
	size_t bytes; /* of the mapping that `argv` begins */
};

/* Frees `argv` and `envp`. */
void handover_free(struct handover_plan *plan);

/*
 * In the launcher. If the last variable is a handover, reads it, restores the others, and gives the
 * path that was executed. Otherwise gives NULL.
 */
const char *handover_receive(struct handover *handover, char **envp, size_t count);

/* As execveat takes a file. */
struct exec_target {
	int folder;
	const char *path;
	uint32_t flags;
};

struct exec_request {
	const struct soft_board *board;
	struct task *task; /* NULL in the command's child */
	int own_board_fd;  /* only there */
	struct exec_target target;
	const char *path;      /* as the program should see it */
	const char *real_path; /* of the target */
	char *const *argv;
	char *const *envp;
	bool lacks_proc;   /* which `real_path` needs */
	bool is_path_lost; /* it names a descriptor that the exec closes, so no script would run */
};

/*
 * Executes the launcher, or else the file itself, uncounted. Gives the error if neither works,
 * and the limits must then be set again.
 */
int64_t handover_execute(struct handover_plan *plan, const struct exec_request *request,
			 enum soft_verdict *verdict);
