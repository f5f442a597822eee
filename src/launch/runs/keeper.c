#include "soft.h"

#include "launch/launcher/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_BELLS 1023u
#define STACK_BYTES (256u << 10)

struct keeper {
	struct soft_keeper own;	   /* a program can write on the board's copy */
	struct soft_keeper *shown; /* that copy */
	int board_fd;
	bool has_thread;
	pthread_t thread;
	nfds_t count;
	struct pollfd watched[1 + MAX_BELLS]; /* the socket, then the bells' listeners */
};

/* With room for one descriptor. */
struct message {
	struct msghdr header;
	struct iovec piece;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct msghdr *compose(struct message *message, void *data, size_t bytes)
{
	*message = (struct message){ .header = { .msg_iov = &message->piece,
						 .msg_iovlen = 1,
						 .msg_control = message->control,
						 .msg_controllen = CMSG_LEN(sizeof(int)) },
				     .piece = { data, bytes } };
	return &message->header;
}

static bool set_up_socket(struct keeper *keeper, int fd)
{
	struct soft_keeper *own = &keeper->own;
	const sa_family_t any_abstract_address = AF_UNIX;
	socklen_t bytes = sizeof(own->address);

	if (getrandom(own, sizeof(*own), GRND_NONBLOCK) != sizeof(*own) ||
	    bind(fd, (const struct sockaddr *)&any_abstract_address, sizeof(sa_family_t)) ||
	    getsockname(fd, (struct sockaddr *)own->address, &bytes) ||
	    bytes > sizeof(own->address))
		return false;
	own->address_bytes = bytes;
	return !fcntl(fd, F_SETOWN, getpid()) && !fcntl(fd, F_SETSIG, SIGCHLD) &&
	       !fcntl(fd, F_SETFL, O_ASYNC);
}

struct keeper *keeper_open(struct soft_board *board, int board_fd)
{
	struct keeper *keeper = calloc(1, sizeof(*keeper));
	int fd = keeper ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;

	if (fd < 0 || !set_up_socket(keeper, fd)) {
		if (fd >= 0)
			close(fd);
		free(keeper);
		return NULL;
	}
	keeper->shown = board->keeper;
	*keeper->shown = keeper->own;
	keeper->board_fd = board_fd;
	keeper->count = 1;
	keeper->watched[0] = (struct pollfd){ fd, POLLIN, 0 };
	return keeper;
}

/* A descriptor to close afterwards, or -1. */
static int open_asked(const struct keeper *keeper, uint64_t ask)
{
	if (ask == SOFT_ASK_BOARD)
		return fcntl(keeper->board_fd, F_DUPFD_CLOEXEC, 0);
	return ask == SOFT_ASK_LAUNCHER ? open(launcher_path(), O_PATH | O_CLOEXEC) : -1;
}

static void reply(const struct keeper *keeper, int socket, uint32_t ask)
{
	int fd = open_asked(keeper, ask);
	struct message message;
	char byte = 0;

	if (fd < 0)
		return;

	struct cmsghdr *rights = CMSG_FIRSTHDR(compose(&message, &byte, 1));
	rights->cmsg_len = CMSG_LEN(sizeof(fd));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	sendmsg(socket, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL);
	close(fd);
}

/* It takes the same time wherever they differ. */
static bool knows_secret(const struct keeper *keeper, const struct soft_request *request)
{
	return !((request->secret[0] ^ keeper->own.secret[0]) |
		 (request->secret[1] ^ keeper->own.secret[1]));
}

/* False if none is waiting. */
static bool take_request(struct keeper *keeper, bool can_listen)
{
	struct soft_request request;
	struct message message;
	ssize_t bytes = recvmsg(keeper->watched[0].fd, compose(&message, &request, sizeof(request)),
				MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	const struct cmsghdr *rights = bytes < 0 ? NULL : CMSG_FIRSTHDR(&message.header);
	int fd;

	if (!rights || rights->cmsg_type != SCM_RIGHTS)
		return bytes >= 0;
	memcpy(&fd, CMSG_DATA(rights), sizeof(fd));

	bool is_known = bytes == sizeof(request) && knows_secret(keeper, &request);
	if (is_known && request.ask == SOFT_ASK_TO_LISTEN && can_listen &&
	    keeper->count <= MAX_BELLS) {
		keeper->watched[keeper->count++] = (struct pollfd){ fd, POLLIN, 0 };
		return true;
	}
	if (is_known)
		reply(keeper, fd, request.ask);
	close(fd);
	return true;
}

/* Gives 0 or an errno. */
static int put_descriptor(const struct keeper *keeper, int listener, uint64_t id, uint64_t ask)
{
	int fd = open_asked(keeper, ask);
	struct seccomp_notif_addfd gift = { .id = id,
					    .flags = SECCOMP_ADDFD_FLAG_SEND,
					    .srcfd = (uint32_t)fd,
					    .newfd_flags = ask == SOFT_ASK_BOARD ? 0 : O_CLOEXEC };

	if (fd < 0)
		return ENOENT;

	int cause = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0 ? errno : 0;
	close(fd);
	return cause;
}

/* False if it should no longer be listened to. */
static bool answer_bell(const struct keeper *keeper, int listener)
{
	struct seccomp_notif ring = { 0 };

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &ring))
		return errno == ENOENT || errno == EINTR;

	uint64_t ask = ring.data.args[2];
	struct seccomp_notif_resp answer = { .id = ring.id };
	if (ask == SOFT_ASK_TO_HANG_UP)
		return false;
	if (ask != SOFT_ASK_NOTHING)
		answer.error = -put_descriptor(keeper, listener, ring.id, ask);
	if (ask == SOFT_ASK_NOTHING || answer.error)
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	return true;
}

static void *serve(void *context)
{
	struct keeper *keeper = context;
	struct pollfd *watched = keeper->watched;

	while (poll(watched, keeper->count, -1) >= 0 || errno == EINTR) {
		if (watched[0].revents & POLLHUP)
			break;
		for (nfds_t i = keeper->count; --i;) {
			if (!watched[i].revents ||
			    (watched[i].revents & POLLIN && answer_bell(keeper, watched[i].fd)))
				continue;
			close(watched[i].fd);
			watched[i] = watched[--keeper->count];
		}
		if (watched[0].revents)
			take_request(keeper, true);
	}
	/* Nobody must be left waiting for an answer. */
	while (keeper->count > 1)
		close(watched[--keeper->count].fd);
	shutdown(watched[0].fd, SHUT_RDWR);
	return NULL;
}

void keeper_attend(struct keeper *keeper)
{
	pthread_attr_t attributes;

	if (!keeper || keeper->has_thread || poll(keeper->watched, 1, 0) <= 0)
		return;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	keeper->has_thread = !pthread_create(&keeper->thread, &attributes, serve, keeper);
	pthread_attr_destroy(&attributes);
	while (!keeper->has_thread && take_request(keeper, false))
		continue;
}

void keeper_close(struct keeper *keeper)
{
	if (!keeper)
		return;
	keeper->shown->address_bytes = 0;
	if (keeper->has_thread) {
		shutdown(keeper->watched[0].fd, SHUT_RDWR);
		pthread_join(keeper->thread, NULL);
	}
	close(keeper->watched[0].fd);
	free(keeper);
}
