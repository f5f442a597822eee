#include "child.h"

#include "base/exit_status.h"
#include "count/count.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define SIGNAL_EXIT_BASE 128

/* In memory that the child shares until its exec, so that it needs no descriptor. */
struct child_failure {
	int exit_status;
	char message[ERROR_BYTES];
};

static struct {
	sigset_t awaited;
	sigset_t former_mask;
	struct sigaction former_child_action;
} signals;

void child_take_signals(void)
{
	static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	struct sigaction action;

	sigemptyset(&signals.awaited);
	sigaddset(&signals.awaited, SIGCHLD);
	for (size_t i = 0; i < ARRAY_COUNT(passed_on); i++)
		if (!sigaction(passed_on[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals.awaited, passed_on[i]);

	/* With these two blocked, a report that cannot be written is an error and not a death. */
	sigset_t blocked = signals.awaited;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &signals.former_mask);
	/* If SIGCHLD were ignored, the kernel would throw the exit status away. */
	action = (struct sigaction){ .sa_handler = SIG_DFL };
	sigaction(SIGCHLD, &action, &signals.former_child_action);
}

/* The first executable file of that name; or else the first file, whose failure says why. */
static bool search_path(const char *name, char found[PATH_MAX])
{
	const char *folder = getenv("PATH");
	char path[PATH_MAX];
	struct stat status;

	found[0] = '\0';
	for (folder = folder ? folder : DEFAULT_PATH;; folder++) {
		int length = (int)strcspn(folder, ":");

		if (snprintf(path, sizeof(path), "%.*s/%s", length ? length : 1,
			     length ? folder : ".", name) < PATH_MAX &&
		    !stat(path, &status) && !S_ISDIR(status.st_mode)) {
			bool is_executable = !faccessat(AT_FDCWD, path, X_OK, AT_EACCESS);

			if (is_executable || !found[0])
				memcpy(found, path, strlen(path) + 1);
			if (is_executable)
				return true;
		}
		folder += length;
		if (!*folder)
			return found[0];
	}
}

static bool is_plain_script(const char *path)
{
	char start[128] = { 0 };
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;

	ssize_t length = read(fd, start, sizeof(start) - 1);
	close(fd);
	return length == (ssize_t)strlen(start) && strncmp(start, "\177ELF", 4) != 0 &&
	       strncmp(start, "#!", 2) != 0;
}

static int execute_by_shell(const struct child *child, char *path)
{
	char shell[] = "/bin/sh";
	size_t count = 1;

	while (child->command[count])
		count++;

	char **words = calloc(count + 2, sizeof(char *));
	if (!words)
		return ENOEXEC;
	memcpy(words + 1, child->command, count * sizeof(char *));
	words[0] = shell;
	words[1] = path;

	int cause = child->operations->execute(child->run, shell, words, child->environment);
	free(words);
	return cause;
}

static const char *remedy_for_missing(const char *name)
{
	if (name[strcspn(name, "= ")] == '=')
		return "to set a variable, put 'env' before it";
	if (strpbrk(name, " |;<>"))
		return "no shell reads it, so leave out the quotes, or put 'sh -c' before it";
	return access(name, X_OK) ? "install it, or give its path" : "put './' before it";
}

/* Returns only on failure, with the exit status. */
static int become_program(const struct child *child)
{
	char found[PATH_MAX];
	char *path = strchr(child->command[0], '/') ? child->command[0] : found;
	struct os_pin *pin;

	if (path == found && !search_path(child->command[0], found))
		return fail(EXIT_NOT_FOUND, "'%s' is not found in PATH; %s", child->command[0],
			    remedy_for_missing(child->command[0]));
	if (child->pin_cpu != PIN_NOT && os_pin(&pin, child->pin_cpu))
		return EXIT_OWN_FAILURE;
	sigaction(SIGCHLD, &signals.former_child_action, NULL);
	sigprocmask(SIG_SETMASK, &signals.former_mask, NULL);

	int cause =
		child->operations->execute(child->run, path, child->command, child->environment);
	if (cause == ENOEXEC && is_plain_script(path))
		cause = execute_by_shell(child, path);
	return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* The gate closes with no byte sent if tare gives up or dies. */
static _Noreturn void run_child(const struct child *child, const int gate[2])
{
	char go;

	close(gate[1]);
	if (read(gate[0], &go, 1) != 1)
		_exit(EXIT_OWN_FAILURE);
	close(gate[0]);

	int status = become_program(child);
	snprintf(child->failure->message, ERROR_BYTES, "%s", tare_last_error());
	child->failure->exit_status = status;
	_exit(status);
}

static int fail_to_start(void)
{
	return fail(EXIT_OWN_FAILURE, "cannot start a process: %s; see the limits in 'ulimit -a'",
		    strerror(errno));
}

static int fork_and_watch(struct child *child)
{
	int gate[2];

	if (pipe2(gate, O_CLOEXEC))
		return fail_to_start();
	child->process_id = fork();
	if (!child->process_id)
		run_child(child, gate);

	int status = child->process_id < 0 ? fail_to_start() : 0;
	close(gate[0]);
	if (!status && child->operations->watch(child->run, child->process_id))
		status = EXIT_OWN_FAILURE;
	child->was_outlived = false;
	if (!status && child->minds_survivors)
		survivors_watch(&child->survivors, child->process_id);
	child->start_ns = os_time_ns();
	if (!status && write(gate[1], "", 1) != 1)
		status = fail_to_start();
	close(gate[1]);
	if (status && child->process_id > 0)
		waitpid(child->process_id, NULL, 0);
	return status;
}

int child_start(struct child *child)
{
	child->failure = mmap(NULL, sizeof(*child->failure), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (child->failure == MAP_FAILED)
		return fail_to_start();

	int status = fork_and_watch(child);
	if (status) {
		survivors_finish(&child->survivors);
		munmap(child->failure, sizeof(*child->failure));
	}
	return status;
}

static void pass_on(struct child *child, const siginfo_t *signal)
{
	bool is_from_keyboard = signal->si_code == SI_KERNEL && signal->si_signo != SIGHUP;

	child->was_told_to_stop |= signal->si_signo != SIGUSR1 && signal->si_signo != SIGUSR2;
	/* A terminal signals the whole group, and some programs take a second Ctrl-C to heart. */
	if (signal->si_pid != child->process_id &&
	    (!is_from_keyboard || getpgid(child->process_id) != getpgrp()))
		kill(child->process_id, signal->si_signo);
}

bool child_wait(struct child *child, int64_t deadline_ns)
{
	while (!wait4(child->process_id, &child->wait_status, WNOHANG, &child->usage)) {
		int64_t left_ns = deadline_ns - os_time_ns();
		bool is_late = left_ns <= 0;
		struct timespec left = { 0, 0 };
		siginfo_t signal;

		if (!is_late)
			left = (struct timespec){ left_ns / NS_PER_SECOND,
						  left_ns % NS_PER_SECOND };
		if (sigtimedwait(&signals.awaited, &signal, &left) > 0 &&
		    signal.si_signo != SIGCHLD)
			pass_on(child, &signal);
		if (child->operations->attend)
			child->operations->attend(child->run);
		survivors_reap(&child->survivors, child->process_id);
		if (is_late)
			return false;
	}
	return true;
}

void child_read(const struct child *child, const struct event_list *list,
		struct event_result events[TARE_MAX_EVENTS])
{
	child->operations->read(child->run, events);
	for (uint32_t i = 0; child->was_outlived && i < list->count; i++)
		run_cast_doubts(&events[i], list->events[i].id, RUN_CUT_SHORT);
}

int child_release(struct child *child)
{
	int status = child->failure->exit_status;

	/* Only now, so that it is no part of the run's time. */
	child->was_outlived = survivors_finish(&child->survivors);
	if (status)
		error_set("%s", child->failure->message);
	munmap(child->failure, sizeof(*child->failure));
	return status;
}

int child_imitate_end(int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		return WEXITSTATUS(wait_status);

	int number = WTERMSIG(wait_status);
	sigset_t only;

	/* A core of tare would replace the program's. A limit of 0 would not stop a piped one. */
	prctl(PR_SET_DUMPABLE, 0);
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	kill(getpid(), number);
	return SIGNAL_EXIT_BASE + number;
}
