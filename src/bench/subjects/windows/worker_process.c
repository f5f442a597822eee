/* Each worker is in a job object, so that all it starts ends with it, and it with tare. */
#include "bench/subjects/worker.h"

#include "launch/windows/windows.h"

#define WORKER_WORD "--internal-worker"

static struct {
	HANDLE board_mapping, job;
	PROCESS_INFORMATION worker;
	volatile bool is_interrupted;
} state;

static struct board *view_board(HANDLE mapping)
{
	return MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, sizeof(struct board));
}

struct board *worker_map_board(void)
{
	SECURITY_ATTRIBUTES inherited = { sizeof(inherited), NULL, TRUE };

	state.board_mapping = CreateFileMappingW(INVALID_HANDLE_VALUE, &inherited, PAGE_READWRITE,
						 0, sizeof(struct board), NULL);
	return state.board_mapping ? view_board(state.board_mapping) : NULL;
}

static BOOL WINAPI on_interrupt(DWORD event)
{
	state.is_interrupted = true;
	return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

/* Before Windows 8 it fails if tare is in a job itself. The worker alone is then ended. */
static void enclose_worker(void)
{
	JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = { 0 };

	limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
	state.job = CreateJobObjectW(NULL, NULL);
	SetInformationJobObject(state.job, JobObjectExtendedLimitInformation, &limits,
				sizeof(limits));
	AssignProcessToJobObject(state.job, state.worker.hProcess);
}

/* Set before the worker starts, so that every C runtime in it finds the same streams. */
static int start_with_streams(char *const *words, bool shows_output)
{
	static const DWORD streams[] = { STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE };
	SECURITY_ATTRIBUTES inherited = { sizeof(inherited), NULL, TRUE };
	HANDLE nothing =
		CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE,
			    FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited, OPEN_EXISTING, 0, NULL);
	HANDLE sink = shows_output ? GetStdHandle(STD_ERROR_HANDLE) : nothing;
	HANDLE former[ARRAY_COUNT(streams)];

	for (size_t i = 0; i < ARRAY_COUNT(streams); i++) {
		former[i] = GetStdHandle(streams[i]);
		SetStdHandle(streams[i], i ? sink : nothing);
	}

	int status =
		program_start(&state.worker, words, CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP);
	for (size_t i = 0; i < ARRAY_COUNT(streams); i++)
		SetStdHandle(streams[i], former[i]);
	CloseHandle(nothing);
	return status;
}

int worker_start(struct board *board)
{
	static wchar_t own_path[LONGEST_PATH];
	char *self =
		GetModuleFileNameW(NULL, own_path, LONGEST_PATH) ? windows_narrow(own_path) : NULL;
	char word[] = WORKER_WORD, handle[16];

	if (!self)
		return fail_out_of_memory();
	if (!state.job)
		SetConsoleCtrlHandler(on_interrupt, TRUE);
	snprintf(handle, sizeof(handle), "%lu", HandleToULong(state.board_mapping));

	int status =
		start_with_streams((char *[]){ self, word, handle, NULL }, board->job.shows_output);
	free(self);
	if (status)
		return TARE_ENOMEM;
	enclose_worker();
	ResumeThread(state.worker.hThread);
	return 0;
}

bool worker_wait(uint32_t most_ms)
{
	return WaitForSingleObject(state.worker.hProcess, most_ms) != WAIT_TIMEOUT;
}

void worker_end(char *how, size_t size)
{
	struct program_end end;

	if (!worker_wait(0))
		TerminateProcess(state.worker.hProcess, EXIT_FAILURE);
	program_wait(&state.worker, &end);
	TerminateJobObject(state.job, EXIT_FAILURE);
	CloseHandle(state.job);
	if (end.cause[0])
		snprintf(how, size, "crashed with %s", end.cause);
	else
		snprintf(how, size, "exited with status %u instead of returning", end.exit_status);
}

bool worker_is_interrupted(void)
{
	return state.is_interrupted;
}

/* A crash is an answer here, and should bring up no dialog or debugger. */
static LONG WINAPI end_by_exception(EXCEPTION_POINTERS *exception)
{
	TerminateProcess(GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
	return EXCEPTION_EXECUTE_HANDLER;
}

void worker_serve_if_asked(char **words)
{
	if (!words[0] || !words[1] || strcmp(words[1], WORKER_WORD) != 0 || !words[2])
		return;

	struct board *board = view_board(ULongToHandle(strtoul(words[2], NULL, 10)));
	if (!board)
		return;
	SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
	SetUnhandledExceptionFilter(end_by_exception);
	worker_run(board);
	fflush(stdout);
	/* A library with another C runtime writes out what it printed as it is unloaded. */
	if (board->job.shows_output)
		ExitProcess(EXIT_SUCCESS);
	TerminateProcess(GetCurrentProcess(), EXIT_SUCCESS);
}
