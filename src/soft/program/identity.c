#include "identity.h"

#include "names.h"
#include "user_memory.h"

#include <linux/fcntl.h>
#include <linux/resource.h>

#define PATH_BYTES_IN_PROC 32u
#define HIGHEST_SPARE_FD 1000u

static bool is_own_executable(const char *path)
{
	const char *rest = string_after(path, "/proc/");
	char by_number[PATH_BYTES_IN_PROC];

	if (!rest)
		return false;
	string_append(string_append_number(by_number, (uint32_t)KERNEL(__NR_getpid)), "/exe");
	return string_equals(rest, "self/exe") || string_equals(rest, "thread-self/exe") ||
	       string_equals(rest, by_number);
}

static const char *readable_path(const struct task *task, enum soft_register path)
{
	uint64_t address = task->engine.cpu.gpr[path];

	return user_can_read_string(address) ? pointer_to(address) : "";
}

int64_t identity_use_path(struct task *task, enum soft_register path, bool follows_link)
{
	uint64_t *argument = &task->engine.cpu.gpr[path];
	uint64_t original = *argument;
	const char *name = readable_path(task, path);

	if (string_equals(name, "/dev/urandom") || string_equals(name, "/dev/random"))
		board_see(&space.board, SOFT_SAW_RANDOM);
	if (follows_link && is_own_executable(name))
		*argument = (uint64_t)space.executable_path;

	int64_t result = gate_syscall(&task->engine);
	*argument = original;
	return result;
}

int64_t identity_read_link(struct task *task, enum soft_register path, enum soft_register buffer,
			   enum soft_register size)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	int32_t room = (int32_t)gpr[size];

	if (room <= 0 || !is_own_executable(readable_path(task, path)))
		return gate_syscall(&task->engine);

	size_t length = string_length(space.executable_path);
	length = length < (size_t)room ? length : (size_t)room;
	if (!(length >= 8 ? user_can_write(gpr[buffer], length)
			  : user_can_read(gpr[buffer], length)))
		return -EFAULT;
	copy_bytes(pointer_to(gpr[buffer]), space.executable_path, length);
	return (int64_t)length;
}

void identity_keep_board(struct process *process, int board_fd)
{
	int reopened = board_reopen(&space.board, process->spare_board_fd);
	uint64_t lowest = kernel_limit(RLIMIT_NOFILE) - 1;

	if (reopened >= 0)
		KERNEL(__NR_close, reopened);
	else
		process->spare_board_fd =
			(int)KERNEL(__NR_fcntl, board_fd, F_DUPFD_CLOEXEC,
				    lowest < HIGHEST_SPARE_FD ? lowest : HIGHEST_SPARE_FD);
	KERNEL(__NR_close, board_fd);
}

int64_t identity_change(struct task *task)
{
	int board_fd = board_reopen(&space.board, task->process->spare_board_fd);
	int64_t result = gate_syscall(&task->engine);

	if (board_fd >= 0)
		identity_keep_board(task->process, board_fd);
	return result;
}

static int64_t call_execve(void *task, const char *path, char *const argv[], char *const envp[])
{
	signals_lend_ignored(task, true);

	int64_t result =
		task_syscall(task, __NR_execve, (uint64_t)path, (uint64_t)argv, (uint64_t)envp, 0);
	signals_lend_ignored(task, false);
	return result;
}

static int64_t execute(struct task *task, const struct exec_request *request)
{
	struct limits *limits = &task->exec.limits;
	enum soft_verdict verdict;

	copy_bytes(limits, &task->process->limits, sizeof(*limits));

	int64_t error = handover_execute(&task->exec, request, &verdict);
	spin_acquire(&space.lock);
	copy_bytes(&task->process->limits, limits, sizeof(*limits));
	limits_impose(&task->process->limits);
	spin_release(&space.lock);
	return error;
}

/* The path that the kernel itself would show for execveat. */
static const char *path_at(char buffer[SOFT_PATH_BYTES + PATH_BYTES_IN_PROC], int folder,
			   const char *path)
{
	if (folder == AT_FDCWD || path[0] == '/')
		return path;

	char *end = string_append_number(string_append(buffer, "/dev/fd/"), (uint32_t)folder);
	if (path[0])
		string_copy(string_append(end, "/"), path, SOFT_PATH_BYTES);
	return buffer;
}

int64_t syscall_exec(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	bool is_at = gpr[SOFT_RAX] == __NR_execveat;
	const char *path = pointer_to(gpr[is_at ? SOFT_RSI : SOFT_RDI]);
	char buffer[SOFT_PATH_BYTES + PATH_BYTES_IN_PROC];

	if (!user_can_read_string((uint64_t)path))
		return -EFAULT;
	if (!path[0] && !(is_at && gpr[SOFT_R8] & AT_EMPTY_PATH))
		return -ENOENT;
	if (is_at)
		path = path_at(buffer, (int)gpr[SOFT_RDI], path);

	const struct exec_request request = {
		.board = &space.board,
		.spare_board_fd = task->process->spare_board_fd,
		.path = path,
		.real_path = is_own_executable(path) ? space.executable_path : path,
		.argv = pointer_to(gpr[is_at ? SOFT_RDX : SOFT_RSI]),
		.envp = pointer_to(gpr[is_at ? SOFT_R10 : SOFT_RDX]),
		.is_traced = task->process->is_traced,
		.is_path_lost =
			path == buffer && KERNEL(__NR_fcntl, gpr[SOFT_RDI], F_GETFD) == FD_CLOEXEC,
		.execve = call_execve,
		.context = task,
	};
	task->exec.handover.former_record = task->record;
	task->exec.handover.random_state = task->random_state;
	task->exec.handover.is_by_descriptor = is_at && !*(const char *)pointer_to(gpr[SOFT_RSI]);
	return execute(task, &request);
}
