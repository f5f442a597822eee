#include "reach.h"

#include "soft/hosts/linux/program/task.h"

#include <asm/socket.h>
#include <linux/audit.h>
#include <linux/fcntl.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <linux/time_types.h>
#include <linux/uio.h>

/* The kernel's headers leave these to libc. */
#define AF_UNIX 1
#define SOCK_DGRAM 2
#define SOCK_SEQPACKET 5
#define SCM_RIGHTS 1
#define MSG_NOSIGNAL 0x4000
#define MSG_CMSG_CLOEXEC 0x40000000

/* Once the command has been killed, a stranger may take its address and never answer. */
#define PATIENCE_S 30
#define ALL_THREADS (SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH)

/* A struct msghdr, its one piece of data, and a struct cmsghdr with one descriptor. */
struct message {
	uint64_t no_address[2];
	struct iovec *pieces;
	uint64_t piece_count;
	void *control;
	uint64_t control_bytes;
	uint64_t flags;
	struct iovec piece;
	struct {
		uint64_t bytes;
		int32_t level;
		int32_t type;
		int32_t fd;
	} rights;
};

static void compose(struct message *message, void *data, size_t bytes, int fd)
{
	zero_bytes(message, sizeof(*message));
	message->piece = (struct iovec){ data, bytes };
	message->pieces = &message->piece;
	message->piece_count = 1;
	message->control = &message->rights;
	message->control_bytes = sizeof(message->rights);
	message->rights.bytes = sizeof(uint64_t) + 3 * sizeof(int32_t);
	message->rights.level = SOL_SOCKET;
	message->rights.type = SCM_RIGHTS;
	message->rights.fd = fd;
}

static int call_to_the_end(uint64_t number, uint64_t a, uint64_t b, uint64_t c)
{
	int64_t result;

	do
		result = KERNEL(number, a, b, c);
	while (result == -EINTR);
	return (int)result;
}

static void limit_waits(int socket, int option)
{
	const struct __kernel_old_timeval limit = { PATIENCE_S, 0 };

	KERNEL(__NR_setsockopt, socket, SOL_SOCKET, option, &limit, sizeof(limit));
}

static int connect_line(const struct soft_keeper *keeper)
{
	int line = keeper->address_bytes ? (int)KERNEL(__NR_socket, AF_UNIX, SOCK_DGRAM | O_CLOEXEC)
					 : -ECONNREFUSED;
	if (line < 0)
		return line;

	int error = (int)KERNEL(__NR_connect, line, keeper->address, keeper->address_bytes);
	if (error)
		kernel_close(line);
	else
		limit_waits(line, SO_SNDTIMEO_OLD);
	return error ? error : line;
}

/* It closes `fd`. */
static int send_request(const struct soft_keeper *keeper, int line, enum soft_ask ask, int fd)
{
	struct soft_request request = { .ask = ask };
	struct message message;

	copy_bytes(request.secret, keeper->secret, sizeof(request.secret));
	compose(&message, &request, sizeof(request), fd);

	int result =
		call_to_the_end(__NR_sendmsg, (uint64_t)line, (uint64_t)&message, MSG_NOSIGNAL);
	kernel_close(fd);
	return result < 0 ? result : 0;
}

static int receive_descriptor(int socket, uint32_t flags)
{
	struct message message;
	char byte;

	compose(&message, &byte, 1, -EMFILE);
	limit_waits(socket, SO_RCVTIMEO_OLD);
	return call_to_the_end(__NR_recvmsg, (uint64_t)socket, (uint64_t)&message, flags) > 0
		       ? message.rights.fd
		       : -ECONNRESET;
}

/* Only the command can have the right file. */
static int verified(const struct soft_board *board, enum soft_ask ask, int fd)
{
	const struct board_plan *plan = &board->header->plan;

	if (fd < 0 || file_is(fd, "", ask == SOFT_ASK_BOARD ? &plan->file : &plan->launcher))
		return fd;
	kernel_close(fd);
	return -ENOENT;
}

static int ask_on_line(const struct soft_board *board, int line, enum soft_ask ask)
{
	int ends[2] = { -1, -1 };
	int result = (int)KERNEL(__NR_socketpair, AF_UNIX, SOCK_SEQPACKET | O_CLOEXEC, 0, ends);

	if (result)
		return result;
	result = send_request(board->keeper, line, ask, ends[1]);
	if (!result)
		result = receive_descriptor(ends[0], ask == SOFT_ASK_BOARD ? 0 : MSG_CMSG_CLOEXEC);
	kernel_close(ends[0]);
	return verified(board, ask, result);
}

static int ask_keeper(const struct soft_board *board, enum soft_ask ask)
{
	int line = connect_line(board->keeper);
	int fd = line < 0 ? line : ask_on_line(board, line, ask);

	kernel_close(line);
	return fd;
}

/* With no bell this gives EBADF, and with one that nobody listens to, ENOSYS. */
static int ring(const struct soft_board *board, enum soft_ask ask)
{
	return call_to_the_end(__NR_close, SOFT_BELL_FD, board->keeper->bell, ask);
}

static int open_under_proc(const struct board_plan *plan)
{
	char path[64];
	char *end = string_append_number(string_append(path, "/proc/"), (uint32_t)plan->owner_id);

	string_append_number(string_append(end, "/fd/"), (uint32_t)plan->owner_fd);
	/* The owner's number may be another process's by now, or here. */
	return file_is(AT_FDCWD, path, &plan->file) ? (int)KERNEL(__NR_open, path, O_RDWR)
						    : -ENOENT;
}

int reach_fetch(const struct soft_board *board, enum soft_ask ask, bool is_filtered)
{
	int fd = ring(board, ask);

	if (fd < 0 && fd != -EMFILE && ask == SOFT_ASK_BOARD)
		fd = open_under_proc(&board->header->plan);
	/* The program's filter may well punish the making of a socket with death. */
	return fd < 0 && fd != -EMFILE && !is_filtered ? ask_keeper(board, ask) : fd;
}

int reach_open_line(const struct task *task)
{
	if (task_record(task)->heritage.is_filtered || !ring(&space.board, SOFT_ASK_NOTHING))
		return -1;

	int line = connect_line(space.board.keeper);
	if (line < 0)
		return -1;

	/* A bell's listener can change the ringer's descriptors, so it must be the keeper. */
	int proof = ask_on_line(&space.board, line, SOFT_ASK_BOARD);
	kernel_close(proof < 0 ? line : proof);
	return proof < 0 ? -1 : line;
}

static void hang_bell(int line, uint32_t flags)
{
	const struct soft_keeper *keeper = space.board.keeper;
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, __NR_close, 0, 7),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SOFT_BELL_FD, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, keeper->bell, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { ARRAY_COUNT(steps), steps };
	int listener = (int)KERNEL(
		__NR_seccomp, SECCOMP_SET_MODE_FILTER,
		flags | SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);

	if (listener >= 0)
		send_request(keeper, line, SOFT_ASK_TO_LISTEN, listener);
}

void reach_follow(int line)
{
	if (line < 0)
		return;

	/* Each network namespace has its own abstract addresses. */
	int new_line = connect_line(space.board.keeper);
	if (new_line < 0)
		hang_bell(line, ALL_THREADS);
	kernel_close(new_line);
	kernel_close(line);
}

int64_t syscall_change_namespace(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	bool is_setns = gpr[SOFT_RAX] == __NR_setns;
	uint32_t kinds = (uint32_t)gpr[is_setns ? SOFT_RSI : SOFT_RDI];
	int line = kinds & CLONE_NEWNET || (is_setns && !kinds) ? reach_open_line(task) : -1;
	int64_t result = gate_syscall(&task->engine);

	reach_follow(line);
	return result;
}

static void note_filter(const struct task *task, bool is_for_all)
{
	spin_acquire(&space.lock);
	for (const struct task *each = space.tasks; each; each = each->next)
		if (each == task || (is_for_all && each->process == task->process))
			task_record(each)->heritage.is_filtered = true;
	spin_release(&space.lock);
}

int64_t syscall_add_filter(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	bool is_prctl = gpr[SOFT_RAX] == __NR_prctl;
	uint32_t flags = is_prctl ? 0 : (uint32_t)gpr[SOFT_RSI];
	bool wants_listener = flags & SECCOMP_FILTER_FLAG_NEW_LISTENER;
	bool is_for_all = flags & SECCOMP_FILTER_FLAG_TSYNC;

	if (!gpr[SOFT_RDX] || (is_prctl ? gpr[SOFT_RSI] != SECCOMP_MODE_FILTER
					: (uint32_t)gpr[SOFT_RDI] != SECCOMP_SET_MODE_FILTER))
		return gate_syscall(&task->engine);

	/* A thread can have only one listener, and the program's comes first. */
	int line = wants_listener ? -1 : reach_open_line(task);
	if (wants_listener)
		ring(&space.board, SOFT_ASK_TO_HANG_UP);
	if (line >= 0)
		hang_bell(line, is_for_all ? ALL_THREADS : 0);
	kernel_close(line);

	int64_t result = gate_syscall(&task->engine);
	if (result >= 0)
		note_filter(task, is_for_all);
	return result;
}
