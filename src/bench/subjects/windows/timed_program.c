/* Times a program. Its events cannot be counted from outside on Windows. */
#include "bench/subjects/kinds.h"

#include "base/exit_status.h"
#include "launch/windows/program.h"

#include <stdlib.h>
#include <string.h>

#define NS_PER_UNIT 100

struct timed_program {
	struct board *board;
	char *words[];
};

static int judge_end(struct board *board, DWORD code)
{
	char how[PROGRAM_END_BYTES];
	bool has_crashed = program_crashed(code, how);

	if (!has_crashed && (!code || board->job.ignores_failure))
		return 0;
	board->exit_status = (int)code;
	if (has_crashed)
		return fail(TARE_EFAILED, "it %s; --show-output shows what it printed", how);
	return fail(
		TARE_EFAILED,
		"it exited with status %lu; see why with --show-output, or add --ignore-failure",
		code);
}

static int64_t ns_of(FILETIME time)
{
	return ((int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * NS_PER_UNIT;
}

static int run_program(void *context, int64_t *time_ns, int64_t *cpu_ns)
{
	const struct timed_program *program = context;
	FILETIME created, ended, in_kernel = { 0, 0 }, in_user = { 0, 0 };
	PROCESS_INFORMATION process;
	int64_t start_ns = os_time_ns();

	program->board->exit_status = program_start(&process, program->words, 0);
	if (program->board->exit_status)
		return TARE_EINVAL;
	WaitForSingleObject(process.hProcess, INFINITE);
	*time_ns = os_time_ns() - start_ns;
	GetProcessTimes(process.hProcess, &created, &ended, &in_kernel, &in_user);
	*cpu_ns = ns_of(in_kernel) + ns_of(in_user);
	return judge_end(program->board, program_wait(&process));
}

static int count_program(void *context, const char *names, const char *options, double *values,
			 uint32_t *qualities)
{
	(void)context, (void)names, (void)options;
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i++) {
		values[i] = 0;
		qualities[i] = TARE_INVALID;
	}
	return fail(0, "counting a whole program needs Linux; mark regions in it instead");
}

int program_load(struct board *board, struct source *source)
{
	size_t count = board->job.word_count;
	struct timed_program *program = calloc(1, sizeof(*program) + (count + 1) * sizeof(char *));

	if (!program)
		return fail_out_of_memory();
	program->board = board;
	for (size_t i = 0; i < count; i++)
		program->words[i] = i ? strchr(program->words[i - 1], '\0') + 1 : board->job.text;
	*source = (struct source){ .context = program, .run = run_program, .count = count_program };
	return 0;
}
