/* Workers are forks, each in a process group of its own. */
#include "bench/subjects/worker.h"

#include "base/units.h"
#include "os/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
	pid_t worker;
	bool has_taken_signals, is_interrupted;
	sigset_t awaited;
	struct write_signals write_signals; /* it has the mask that tare got */
} state;

struct board *worker_map_board(void)
{
	void *board = mmap(NULL, sizeof(struct board), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	/* A closed stream must not cost the results, nor take the place of the verdict's status. */
	write_signals_hold(&state.write_signals);
	return board == MAP_FAILED ? NULL : board;
}

static void take_signals(void)
{
	static const int stoppers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction action;

	sigemptyset(&state.awaited);
	sigaddset(&state.awaited, SIGCHLD);
	for (size_t i = 0; i < ARRAY_COUNT(stoppers); i++)
		if (!sigaction(stoppers[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&state.awaited, stoppers[i]);
	sigprocmask(SIG_BLOCK, &state.awaited, NULL);
	/* If it were ignored, the kernel would throw the exit status away. */
	signal(SIGCHLD, SIG_DFL);
	state.has_taken_signals = true;
}

static void redirect_streams(bool shows_output)
{
	/* It takes standard input's place, and so needs no descriptor to be free. */
	close(STDIN_FILENO);
	if (open("/dev/null", O_RDWR) == STDIN_FILENO && !shows_output)
		dup2(STDIN_FILENO, STDERR_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

static _Noreturn void become_worker(struct board *board, pid_t parent)
{
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	/* A crash is an answer here, and should leave no file behind. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	sigprocmask(SIG_SETMASK, &state.write_signals.former_mask, NULL);
	redirect_streams(board->job.shows_output);
	worker_run(board);
	fflush(stdout);
	_exit(EXIT_SUCCESS);
}

int worker_start(struct board *board)
{
	pid_t parent = getpid();

	if (!state.has_taken_signals)
		take_signals();
	state.worker = fork();
	if (state.worker < 0)
		return fail(TARE_ENOMEM,
			    "cannot start a process: %s; see the limits in 'ulimit -a'",
			    strerror(errno));
	if (!state.worker)
		become_worker(board, parent);
	setpgid(state.worker, state.worker);
	return 0;
}

bool worker_wait(uint32_t most_ms)
{
	const struct timespec most = { (time_t)(most_ms / 1000),
				       (long)(most_ms % 1000) * NS_PER_MS };
	int number = sigtimedwait(&state.awaited, NULL, &most);
	siginfo_t end = { 0 };

	state.is_interrupted |= number > 0 && number != SIGCHLD;
	/* It is not reaped yet, so that the number of its group cannot go to another. */
	return waitid(P_PID, (id_t)state.worker, &end, WEXITED | WNOHANG | WNOWAIT) || end.si_pid;
}

void worker_end(char *how, size_t size)
{
	int status = 0;

	kill(-state.worker, SIGKILL);
	kill(state.worker, SIGKILL);
	waitpid(state.worker, &status, 0);
	if (!WIFSIGNALED(status)) {
		snprintf(how, size, "exited with status %d instead of returning",
			 WEXITSTATUS(status));
		return;
	}

	const char *name = sigabbrev_np(WTERMSIG(status));
	snprintf(how, size, "crashed with SIG%s (%s)", name ? name : "RT",
		 strsignal(WTERMSIG(status)));
}

bool worker_is_interrupted(void)
{
	return state.is_interrupted;
}
