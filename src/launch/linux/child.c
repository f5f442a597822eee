/* launch.h on Linux: a fork that waits until it is watched, and then becomes the program. */
#include "base/units.h"
#include "launch/run.h"
#include "os/clock.h"
#include "os/thread.h"
#include "survivors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PERSONALITY_QUERY 0xffffffffu
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

struct instant {
	int64_t time_ns;
	int64_t ticks;
};

/* In memory that the child shares until its exec, so that it needs no descriptor. */
struct child_news {
	volatile struct instant exec; /* it is the child that knows when the program starts */
	volatile bool is_in_exec;
	int failure; /* an exit status */
	char message[ERROR_BYTES];
};

struct child {
	struct launch *launch;
	pid_t process_id;
	struct child_news *news;
	/* For ticks. The child closes it by its exec, or else by its exit; the news tells which. */
	int sign_of_exec[2];
	struct survivors survivors;
};

static struct {
	sigset_t awaited;
	sigset_t former_mask;
	struct sigaction former_child_action;
} signals;

static struct instant now(void)
{
	return (struct instant){ os_time_ns(), (int64_t)__builtin_ia32_rdtsc() };
}

void launch_take_signals(void)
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

static int execute_natively(const char *path, char *const argv[])
{
	execv(path, argv);

	int cause = errno;
	if (cause == ENOENT && !access(path, F_OK))
		return fail(cause,
			    "cannot run '%s': its interpreter is missing; see its first line, or "
			    "'readelf -l'",
			    path);
	if (cause == ENOEXEC)
		return fail(
			cause,
			"cannot run '%s': it is damaged, or not a program for this machine; see "
			"what 'file' says of it",
			path);
	return fail(cause, "cannot run '%s': %s; check the path and its permissions", path,
		    strerror(cause));
}

/* Returns only on failure, with the errno and the error set. */
static int execute(const struct child *child, const char *path, char *const argv[])
{
	const struct launch *launch = child->launch;

	child->news->is_in_exec = true;
	child->news->exec = now();

	int cause = launch->run && launch->operations->execute
			    ? launch->operations->execute(launch->run, path, argv, environ)
			    : execute_natively(path, argv);
	child->news->is_in_exec = false;
	return cause;
}

static int execute_by_shell(const struct child *child, char *path)
{
	char shell[] = "/bin/sh";
	size_t count = 1;

	while (child->launch->command[count])
		count++;

	char **words = calloc(count + 2, sizeof(char *));
	if (!words)
		return ENOEXEC;
	memcpy(words + 1, child->launch->command, count * sizeof(char *));
	words[0] = shell;
	words[1] = path;

	int cause = execute(child, shell, words);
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

static int set_environment(const struct launch *launch)
{
	bool has_failed = launch->settings.is_reproducible &&
			  (clearenv() || setenv("PATH", DEFAULT_PATH, true) ||
			   setenv("HOME", "/nonexistent", true) || setenv("LC_ALL", "C", true) ||
			   setenv("TZ", "UTC0", true));

	foreach (variable, launch->variables)
		has_failed |= putenv(*variable) != 0;
	return has_failed ? fail_out_of_memory() : 0;
}

/* Returns only on failure, with the exit status. */
static int become_program(const struct child *child)
{
	const struct launch *launch = child->launch;
	char *name = launch->command[0], found[PATH_MAX];
	char *path = strchr(name, '/') ? name : found;
	int32_t pin_cpu = launch->plan ? launch->plan->options.pin_cpu : PIN_NOT;
	struct os_pin *pin;

	if (path == found && !search_path(name, found))
		return fail(EXIT_NOT_FOUND, "'%s' is not found in PATH; %s", name,
			    remedy_for_missing(name));
	if (set_environment(launch) || (pin_cpu != PIN_NOT && os_pin(&pin, pin_cpu)))
		return EXIT_OWN_FAILURE;
	if (launch->diverts_output && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		close(STDOUT_FILENO);
	sigaction(SIGCHLD, &signals.former_child_action, NULL);
	sigprocmask(SIG_SETMASK, &signals.former_mask, NULL);
	if (launch->run && launch->operations->prepare && launch->operations->prepare(launch->run))
		return EXIT_CANNOT_RUN;

	int cause = execute(child, path, launch->command);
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
	snprintf(child->news->message, ERROR_BYTES, "%s", tare_last_error());
	child->news->failure = status;
	_exit(status);
}

static int fail_to_start(void)
{
	return fail(EXIT_OWN_FAILURE, "cannot start a process: %s; see the limits in 'ulimit -a'",
		    strerror(errno));
}

static int watch(struct child *child)
{
	struct launch *launch = child->launch;

	if ((launch->watch && launch->watch(launch->context, child->process_id)) ||
	    (launch->run && launch->operations->watch(launch->run, child->process_id)))
		return EXIT_OWN_FAILURE;
	/* The translator sees them by itself. */
	if (!launch->ignores_survivors && !(launch->run && launch->plan->backend->traces))
		survivors_watch(&child->survivors, child->process_id);
	child->news->exec = now();
	launch->start_ns = child->news->exec.time_ns;
	return 0;
}

static int start(struct child *child)
{
	int gate[2];

	if ((child->launch->tick && pipe2(child->sign_of_exec, O_CLOEXEC | O_NONBLOCK)) ||
	    pipe2(gate, O_CLOEXEC))
		return fail_to_start();
	child->process_id = fork();
	if (!child->process_id)
		run_child(child, gate);

	int status = child->process_id < 0 ? fail_to_start() : 0;
	close(gate[0]);
	if (child->launch->tick)
		close(child->sign_of_exec[1]);
	if (!status)
		status = watch(child);
	if (!status && write(gate[1], "", 1) != 1)
		status = fail_to_start();
	close(gate[1]);
	if (status && child->process_id > 0)
		waitpid(child->process_id, NULL, 0);
	return status;
}

static void pass_on(struct child *child, const siginfo_t *signal)
{
	bool is_from_keyboard = signal->si_code == SI_KERNEL && signal->si_signo != SIGHUP;

	child->launch->was_told_to_stop |=
		signal->si_signo != SIGUSR1 && signal->si_signo != SIGUSR2;
	/* A terminal signals the whole group, and some programs take a second Ctrl-C to heart. */
	if (signal->si_pid != child->process_id &&
	    (!is_from_keyboard || getpgid(child->process_id) != getpgrp()))
		kill(child->process_id, signal->si_signo);
}

/* Tells whether the child has ended, or os_time_ns has reached the deadline first. */
static bool wait_until(struct child *child, int64_t deadline_ns, int *status, struct rusage *usage)
{
	const struct launch *launch = child->launch;

	while (!wait4(child->process_id, status, WNOHANG, usage)) {
		int64_t now_ns = os_time_ns();
		int64_t left_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
		struct timespec left = { left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND };
		siginfo_t signal;

		if (sigtimedwait(&signals.awaited, &signal, &left) > 0 &&
		    signal.si_signo != SIGCHLD)
			pass_on(child, &signal);
		if (launch->run && launch->operations->attend)
			launch->operations->attend(launch->run);
		survivors_reap(&child->survivors, child->process_id);
		if (!left_ns)
			return false;
	}
	/* A stop is reported only while a sampler is tracing the child. */
	return !WIFSTOPPED(*status);
}

static void read_clocks(struct child *child)
{
	struct instant exec = child->news->exec, present = now();

	child->launch->end_ns = present.time_ns;
	child->launch->elapsed_ns = present.time_ns - exec.time_ns;
	child->launch->elapsed_ticks = present.ticks - exec.ticks;
}

/* Gives the next deadline. */
static int64_t tick(struct child *child)
{
	struct launch *launch = child->launch;
	char byte;

	if (!launch->tick)
		return LAUNCH_NO_DEADLINE;
	if (!launch->has_begun)
		launch->has_begun =
			!read(child->sign_of_exec[0], &byte, 1) && child->news->is_in_exec;
	read_clocks(child);
	return launch->tick(launch->context);
}

static int64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

static void follow(struct child *child)
{
	struct launch *launch = child->launch;
	struct program_end *end = &launch->end;
	struct rusage usage = { 0 };
	int status = 0;

	while (!wait_until(child, tick(child), &status, &usage))
		continue;
	read_clocks(child);
	launch->has_ended = true;
	if (launch->run)
		launch->operations->finish(launch->run, &launch->notes);
	launch->user_ns = ns_of(usage.ru_utime);
	launch->cpu_ns = launch->user_ns + ns_of(usage.ru_stime);
	launch->context_switches = usage.ru_nvcsw + usage.ru_nivcsw;
	*end = (struct program_end){ WIFEXITED(status) ? (uint32_t)WEXITSTATUS(status) : 0,
				     WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0, "" };
	if (end->signal)
		snprintf(end->cause, sizeof(end->cause), "signal %u (%s)", end->signal,
			 strsignal((int)end->signal));
}

/* A program that runs natively can be given no more than this, and its environment. */
static void fix_addresses(struct notes *notes)
{
	bool is_fixed =
		personality((unsigned)personality(PERSONALITY_QUERY) | ADDR_NO_RANDOMIZE) >= 0;

	notes_add(notes, is_fixed ? "The environment and addresses were fixed; the CPU's "
				    "features and random bytes were the host's."
				  : "Only the environment was fixed, since personality() is "
				    "refused here; addresses may vary.");
}

int launch_run(struct launch *launch)
{
	struct child child = { launch, .sign_of_exec = { -1, -1 } };

	launch->has_begun = launch->has_ended = launch->was_outlived = false;
	child.news = mmap(NULL, sizeof(*child.news), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (child.news == MAP_FAILED)
		return fail_to_start();
	if (launch->fixes_addresses)
		fix_addresses(&launch->notes);
	lifeline_throw(launch);

	int status = start(&child);
	if (!status)
		follow(&child);
	/* Only now, so that it is no part of the run's time. */
	launch->was_outlived = survivors_finish(&child.survivors);
	if (!status && child.news->failure)
		status = fail(child.news->failure, "%s", child.news->message);
	if (child.sign_of_exec[0] >= 0)
		close(child.sign_of_exec[0]);
	munmap(child.news, sizeof(*child.news));
	return status;
}

int launch_imitate_end(const struct program_end *end)
{
	int number = (int)end->signal;
	sigset_t only;

	if (!number)
		return (int)end->exit_status;
	/* A core of tare would replace the program's. A limit of 0 would not stop a piped one. */
	prctl(PR_SET_DUMPABLE, 0);
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	kill(getpid(), number);
	return EXIT_SIGNAL_BASE + number;
}
