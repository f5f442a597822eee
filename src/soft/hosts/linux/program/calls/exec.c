/* execve and execveat. */
#include "soft/hosts/linux/program/task.h"

#define LONGEST_PATH_BYTES (SOFT_PATH_BYTES + DESCRIPTOR_PATH_BYTES)

int64_t task_execve(struct task *task, const struct exec_target *target, char *const argv[],
		    char *const envp[])
{
	if (!task)
		return KERNEL(__NR_execve, target->path, argv, envp);
	signals_lend_ignored(task, true);

	int64_t result = target->folder == AT_FDCWD && !target->flags
				 ? TASK_SYSCALL(task, __NR_execve, (uint64_t)target->path,
						(uint64_t)argv, (uint64_t)envp)
				 : TASK_SYSCALL(task, __NR_execveat, (uint64_t)target->folder,
						(uint64_t)target->path, (uint64_t)argv,
						(uint64_t)envp, target->flags);
	signals_lend_ignored(task, false);
	return result;
}

static int64_t execute(struct task *task, const struct exec_request *request)
{
	struct limits *limits = &task->exec.limits;
	enum soft_verdict verdict;

	copy_bytes(limits, &task->process->limits, sizeof(*limits));
	task->exec.handover.former_record = task->record;
	task->exec.handover.random_state = task->random_state;
	task->exec.handover.is_by_descriptor = !request->target.path[0];

	int64_t error = handover_execute(&task->exec, request, &verdict);
	spin_acquire(&space.lock);
	copy_bytes(&task->process->limits, limits, sizeof(*limits));
	limits_impose(&task->process->limits);
	spin_release(&space.lock);
	return error;
}

static int64_t execute_through_links(struct task *task, struct exec_request request)
{
	const struct exec_target *target = &request.target;
	struct exe_link link;

	if (!exe_link_find(&link, target->folder, target->path, true))
		return execute(task, &request);

	int64_t error = exe_link_open(&link, true);
	if (error)
		return error;
	request.target = (struct exec_target){ AT_FDCWD, link.path, 0 };
	request.real_path = link.path;
	error = execute(task, &request);
	kernel_close(link.fd);
	return error;
}

static void append_path(char *end, const char *path)
{
	if (path[0])
		string_copy(string_append(end, "/"), path, SOFT_PATH_BYTES);
}

static int64_t execute_at(struct task *task, struct exec_request request)
{
	const struct exec_target *target = &request.target;
	char shown[LONGEST_PATH_BYTES], real[LONGEST_PATH_BYTES], letter;

	if (target->flags & ~(uint32_t)(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
		return task_execve(task, target, request.argv, request.envp);
	if (target->flags & AT_SYMLINK_NOFOLLOW && target->path[0] &&
	    KERNEL(__NR_readlinkat, target->folder, target->path, &letter, 1) > 0)
		return -ELOOP;
	if (target->folder == AT_FDCWD || target->path[0] == '/')
		return execute_through_links(task, request);

	int64_t folder_flags = KERNEL(__NR_fcntl, target->folder, F_GETFD);
	if (folder_flags < 0)
		return folder_flags;
	/* The path that the kernel itself would show. */
	append_path(
		string_append_number(string_append(shown, "/dev/fd/"), (uint32_t)target->folder),
		target->path);
	request.path = shown;
	request.is_path_lost = folder_flags == FD_CLOEXEC;

	char *end = descriptor_path(real, target->folder);
	request.real_path = real;
	request.lacks_proc = !file_id_of(AT_FDCWD, real).inode;
	append_path(end, target->path);
	return execute_through_links(task, request);
}

int64_t syscall_exec(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	bool is_at = gpr[SOFT_RAX] == __NR_execveat;
	const char *path = pointer_to(gpr[is_at ? SOFT_RSI : SOFT_RDI]);
	struct exec_request request = {
		.board = &space.board,
		.task = task,
		.target = { is_at ? (int)gpr[SOFT_RDI] : AT_FDCWD, path,
			    is_at ? (uint32_t)gpr[SOFT_R8] : 0 },
		.path = path,
		.real_path = path,
		.argv = pointer_to(gpr[is_at ? SOFT_RDX : SOFT_RSI]),
		.envp = pointer_to(gpr[is_at ? SOFT_R10 : SOFT_RDX]),
	};

	if (!user_can_read_string((uint64_t)path))
		return -EFAULT;
	if (!path[0] && !(request.target.flags & AT_EMPTY_PATH))
		return -ENOENT;
	return execute_at(task, request);
}
