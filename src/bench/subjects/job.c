/* tare's side of one job: it starts a worker, watches it, and says how it ended. */
#include "worker.h"

#include "bench/report/report.h"
#include "os/clock.h"

#define WATCH_PERIOD_MS 50u
#define GRACE_NS 500e6
/* Simulators may run a call this much slower. */
#define COUNTING_PATIENCE 30
/* A worker beats about 20 times a second at best, and starts in milliseconds on an idle machine. */
#define BEAT_SLACK_S 0.2
#define MIN_LOADING_S 10
#define CALL_TIMEOUT_S 10
#define PROGRAM_TIMEOUT_S 600

int job_open(struct job **job)
{
	struct board *board = worker_map_board();

	os_clock_start();
	*job = board ? &board->job : NULL;
	return board ? 0 : fail_out_of_memory();
}

int job_list_add(char list[JOB_LIST_BYTES], const char *item)
{
	size_t length = strlen(list);

	if (length + strlen(item) + 2 > JOB_LIST_BYTES)
		return fail(TARE_EINVAL, "there are too many events or options; give each once");
	snprintf(list + length, JOB_LIST_BYTES - length, "%s%s", length ? "," : "", item);
	return 0;
}

int job_copy_text(char *to, size_t size, const char *text, const char *what)
{
	if ((size_t)snprintf(to, size, "%s", text) >= size)
		return fail(TARE_EINVAL, "%s is too long; give at most %zu bytes", what, size - 1);
	return 0;
}

void job_set_name(struct job *job, const char *name)
{
	size_t length = strlen(name);
	uint32_t hash = 0;

	if (length < sizeof(job->name)) {
		memcpy(job->name, name, length + 1);
		return;
	}
	/* Long names that begin alike must still differ, or they could not be compared by name. */
	for (size_t i = 0; i < length; i++)
		hash = hash * 31 + (uint8_t)name[i];
	length = sizeof(job->name) - sizeof("...12345678");
	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	snprintf(job->name, sizeof(job->name), "%.*s...%08x", (int)length, name, hash);
}

int job_read_function(struct function_name *name, const char *word)
{
	const char *colon = NULL;

	/* The last colon that stands alone: a path may have others, and a C++ name has pairs. */
	for (const char *at = word; *at; at++)
		if (*at == ':' && at > word && at[-1] != ':' && at[1] != ':')
			colon = at;
	if (!colon || !colon[1])
		return fail(
			TARE_EINVAL,
			"'%s' names no function; give LIBRARY:FUNCTION, or put -- before a program",
			word);
	if ((size_t)(colon - word) >= sizeof(name->library))
		return fail(TARE_EINVAL, "the library's path is too long; give a shorter one");
	snprintf(name->library, sizeof(name->library), "%.*s", (int)(colon - word), word);
	return job_copy_text(name->symbol, sizeof(name->symbol), colon + 1, "the function's name");
}

static double patience_s(const struct board *board)
{
	const struct job *job = &board->job;
	double usual_s = job->kind == JOB_PROGRAM ? PROGRAM_TIMEOUT_S : CALL_TIMEOUT_S;
	double timeout_s = job->timeout_s > 0 ? job->timeout_s : usual_s;

	if (board->stage == STAGE_LOADING)
		return larger_of(job->kind == JOB_SNIPPET ? 0 : timeout_s, MIN_LOADING_S);
	return timeout_s * (board->stage == STAGE_COUNTING ? COUNTING_PATIENCE : 1);
}

static void draw(const struct board *board, int64_t first_ns, int64_t start_ns, double later_s)
{
	int64_t now_ns = os_time_ns();
	double left_s = larger_of(board->end_ms / 1e3 - (double)(now_ns - start_ns) / 1e9, 0);

	if (board->job.shows_output)
		return;
	progress_bar_draw(
		&(tare_bench_progress){ .elapsed_s = (double)(now_ns - first_ns) / 1e9,
					.left_s = board->end_ms ? left_s + later_s : NO_NUMBER,
					.name = board->job.name });
}

/* Gives false if the worker hangs. */
static bool watch(struct board *board, int64_t first_ns, double later_s)
{
	int64_t start_ns = os_time_ns(), latest_ns = start_ns;
	double silent_ns = 0, stopping_ns = 0;
	uint32_t beats = 0;

	while (!worker_wait(WATCH_PERIOD_MS) && stopping_ns < GRACE_NS) {
		int64_t now_ns = os_time_ns();
		/* Time in which tare was stopped, or the machine asleep, is not the body's. */
		double step_ns = smaller_of((double)(now_ns - latest_ns), 1e9);

		latest_ns = now_ns;
		silent_ns = board->beats == beats ? silent_ns + step_ns : 0;
		beats = board->beats;
		stopping_ns += board->should_stop ? step_ns : 0;
		board->should_stop = worker_is_interrupted();
		if (silent_ns / 1e9 > patience_s(board) + BEAT_SLACK_S)
			return false;
		draw(board, first_ns, start_ns, later_s);
	}
	return true;
}

static enum ending explain_death(const struct board *board, const char *how)
{
	const struct job *job = &board->job;
	const char *remedy = "--show-output shows what it printed";
	char hang[64], limit[NUMBER_BYTES];

	if (job->kind == JOB_FUNCTION || job->kind == JOB_DUEL)
		remedy = "check that it is a void f(void), and see what it printed with "
			 "--show-output";
	if (job->kind == JOB_SNIPPET)
		remedy = "rdi, rsi, rbp, r14 and rsp point at memory, and --init sets the rest";
	if (board->has_hung) {
		snprintf(hang, sizeof(hang), "hung: it timed out after %s",
			 numbers_fixed(limit, patience_s(board), 1, " s"));
		how = hang;
		remedy = "raise --timeout if it is only slow";
	}
	if (board->stage == STAGE_LOADING && job->kind == JOB_SNIPPET)
		return fail(ENDED_REFUSED, "assembling the snippet %s; make it smaller", how);
	if (board->stage == STAGE_LOADING)
		return fail(ENDED_REFUSED,
			    "loading the library for '%s' %s; check that the file is whole, and "
			    "its constructors",
			    job->name, how);
	return fail(ENDED_FAILED, "it %s%s; %s", how,
		    board->stage == STAGE_COUNTING ? " while its events were counted" : "", remedy);
}

/* Stray writes of the code under test can reach the board. */
static bool is_intact(struct board *board)
{
	board->message[sizeof(board->message) - 1] = '\0';
	for (uint32_t i = 0; i < board->row_count && i < METHODS; i++) {
		const struct row *row = &board->rows[i];

		if (row->method >= METHODS || row->event_count > ROW_EVENTS ||
		    row->repetition_count > ROW_REPETITIONS || row->name[ROW_NAME_BYTES - 1] ||
		    row->note[ROW_NOTE_BYTES - 1])
			return false;
	}
	return board->row_count <= METHODS;
}

enum ending job_run(struct board *board, enum job_depth depth, int64_t first_ns, double later_s)
{
	char how[128];

	memset((char *)board + sizeof(board->job), 0, sizeof(*board) - sizeof(board->job));
	board->depth = depth;
	if (worker_start(board))
		return ENDED_REFUSED;
	board->has_hung = !watch(board, first_ns, later_s);
	worker_end(how, sizeof(how));
	progress_bar_clear();
	if (!is_intact(board)) {
		board->row_count = 0;
		return fail(ENDED_FAILED,
			    "it wrote over memory that is not its own; fix that first");
	}
	if (worker_is_interrupted())
		return fail(ENDED_INTERRUPTED, "interrupted; what was measured is kept");
	if (board->stage != STAGE_DONE)
		return explain_death(board, how);
	if (!board->error)
		return ENDED_WELL;
	return fail(board->error == TARE_EFAILED ? ENDED_FAILED : ENDED_REFUSED, "%s",
		    board->message);
}
