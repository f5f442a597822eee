/* launch.h on Windows, where a program can be timed or count itself. */
#include "launch/launch.h"

#include "base/words.h"
#include "launch/windows/windows.h"
#include "os/clock.h"

#include <stdio.h>

#define NS_PER_UNIT 100
#define MAX_COMMAND_LENGTH 32767u
#define DLL_NOT_FOUND 0xc0000135u
#define INVALID_IMAGE_FORMAT 0xc000007bu

const bool launch_counts_programs = false;

/* Backslashes are doubled only where a quote follows them. */
static void add_word(struct text *line, const char *word)
{
	if (*word && !strpbrk(word, " \t\n\v\"")) {
		text_add(line, word);
		return;
	}
	text_add(line, "\"");
	while (*word) {
		int slashes = (int)strspn(word, "\\");
		char next = word[slashes];

		text_printf(line, "%.*s%.*s%s%.1s", slashes, word,
			    next && next != '"' ? 0 : slashes, word, next == '"' ? "\\" : "",
			    word + slashes);
		word += slashes + (next != '\0');
	}
	text_add(line, "\"");
}

static wchar_t *join_words(char *const *words)
{
	struct text line = { 0 };

	for (; *words; words++) {
		add_word(&line, *words);
		text_add(&line, words[1] ? " " : "");
	}

	wchar_t *wide = line.has_failed ? NULL : windows_widen(line.data);
	text_free(&line);
	return wide;
}

/* Windows hands these to cmd, which would run parts of the words as commands. */
static bool is_batch_file(const char *path)
{
	size_t length = strlen(path);
	char ending[5];

	while (length && strchr(". ", path[length - 1]))
		length--;
	snprintf(ending, sizeof(ending), "%s", length >= 4 ? path + length - 4 : "");
	return words_equal(ending, ".bat") || words_equal(ending, ".cmd");
}

static int check_batch_words(char *const *words)
{
	for (char *const *word = words; is_batch_file(words[0]) && *word; word++)
		if (strpbrk(*word, "\"%!^&|<>\r\n"))
			return fail(
				EXIT_CANNOT_RUN,
				"'%s' cannot be passed unchanged to a batch file; run the program "
				"itself, or write out 'cmd /c'",
				*word);
	return 0;
}

static int fail_to_start(const char *name, DWORD cause)
{
	char reason[WINDOWS_REASON_BYTES];

	if (cause == ERROR_FILE_NOT_FOUND || cause == ERROR_PATH_NOT_FOUND)
		return fail(EXIT_NOT_FOUND, "'%s' is not found; install it, or give its path",
			    name);
	return fail(EXIT_CANNOT_RUN, "cannot run '%s': %s; give a Windows program", name,
		    windows_reason(reason, cause));
}

int program_start(PROCESS_INFORMATION *process, char *const *words, DWORD creation_flags)
{
	STARTUPINFOW start = { .cb = sizeof(start),
			       .dwFlags = STARTF_USESTDHANDLES,
			       .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
			       .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
			       .hStdError = GetStdHandle(STD_ERROR_HANDLE) };
	wchar_t *line = join_words(words);
	int status = line ? check_batch_words(words) : fail(EXIT_OWN_FAILURE, OUT_OF_MEMORY_TEXT);

	if (!status && wcslen(line) >= MAX_COMMAND_LENGTH)
		status =
			fail(EXIT_CANNOT_RUN, "the command is too long; give at most %u characters",
			     MAX_COMMAND_LENGTH - 1);
	if (!status && !CreateProcessW(NULL, line, NULL, NULL, TRUE, creation_flags, NULL, NULL,
				       &start, process))
		status = fail_to_start(words[0], GetLastError());
	free(line);
	return status;
}

static void name_exception(struct program_end *end)
{
	static const struct {
		DWORD code;
		const char *name;
	} known[] = {
		{ EXCEPTION_ACCESS_VIOLATION, "an access violation" },
		{ EXCEPTION_ILLEGAL_INSTRUCTION, "an illegal instruction" },
		{ EXCEPTION_PRIV_INSTRUCTION, "a privileged instruction" },
		{ EXCEPTION_INT_DIVIDE_BY_ZERO, "a division by zero" },
		{ EXCEPTION_STACK_OVERFLOW, "a stack overflow" },
		{ EXCEPTION_BREAKPOINT, "a breakpoint" },
		{ DLL_NOT_FOUND, "a DLL that is missing or of the other width" },
		{ INVALID_IMAGE_FORMAT, "a DLL of the other width" },
	};
	DWORD code = end->exit_status;
	/* The system's own errors. A program's -1 has more bits set. */
	const char *name = code >> 24 == 0xc0 ? "an exception" : NULL;

	for (size_t i = 0; i < ARRAY_COUNT(known); i++)
		name = code == known[i].code ? known[i].name : name;
	if (name)
		snprintf(end->cause, sizeof(end->cause), "%s (0x%08lx)", name, code);
}

void program_wait(const PROCESS_INFORMATION *process, struct program_end *end)
{
	DWORD code = 0;

	WaitForSingleObject(process->hProcess, INFINITE);
	GetExitCodeProcess(process->hProcess, &code);
	CloseHandle(process->hThread);
	CloseHandle(process->hProcess);
	*end = (struct program_end){ .exit_status = code };
	name_exception(end);
}

/* Ctrl-C reaches the program too, and tare stays to report. */
static BOOL WINAPI outlive_interrupt(DWORD event)
{
	return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

void launch_take_signals(void)
{
	SetConsoleCtrlHandler(outlive_interrupt, TRUE);
}

int launch_count(struct launch *launch)
{
	(void)launch;
	return fail(TARE_ENOTSUP,
		    "counting a whole program needs Linux; mark regions in it instead");
}

/* tare's own environment is what the program gets. */
static int set_variable(const char *variable)
{
	wchar_t *name = windows_widen(variable);
	wchar_t *sign = name ? wcschr(name, L'=') : NULL;

	if (sign)
		*sign = L'\0';

	bool is_set = sign && SetEnvironmentVariableW(name, sign + 1);
	free(name);
	return is_set ? 0
		      : fail(EXIT_OWN_FAILURE, "cannot set the variable '%.*s'; shorten it",
			     (int)strcspn(variable, "="), variable);
}

static int64_t ns_of(FILETIME time)
{
	return ((int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * NS_PER_UNIT;
}

int launch_run(struct launch *launch)
{
	FILETIME created, ended, in_kernel = { 0, 0 }, in_user = { 0, 0 };
	PROCESS_INFORMATION process;

	foreach (variable, launch->variables)
		if (set_variable(*variable))
			return EXIT_OWN_FAILURE;
	launch->start_ns = os_time_ns();

	int status = program_start(&process, launch->command, 0);
	if (status)
		return status;
	WaitForSingleObject(process.hProcess, INFINITE);
	launch->end_ns = os_time_ns();
	launch->has_ended = true;
	GetProcessTimes(process.hProcess, &created, &ended, &in_kernel, &in_user);
	launch->cpu_ns = ns_of(in_kernel) + ns_of(in_user);
	program_wait(&process, &launch->end);
	return 0;
}

int launch_imitate_end(const struct program_end *end)
{
	return (int)end->exit_status;
}
