/* tare stat on Windows, where a program has to count its own regions. */
#include "base/flags.h"
#include "cli/commands.h"
#include "launch/windows/ledger_folder.h"
#include "launch/windows/program.h"
#include "results/write/write.h"
#include "stat/portable.h"

#include <stdlib.h>
#include <string.h>

static const char help[] =
	"Usage: tare stat --regions [FLAGS] [--] COMMAND [ARGUMENTS]\n"
	"\n"
	"Runs a program that uses tare.dll, and reports its named regions on standard error, with\n"
	"those of its threads and children. Counting a whole program needs Linux.\n"
	"\n"
	"Flags:\n"
	"  -e, --event EVENTS   names or presets, with commas; may be repeated (see 'tare list')\n"
	"  --backend NAME       auto, driver, step or clock\n"
	"  --options TEXT       the library's options, such as pin=2\n"
	"  --env NAME=VALUE     set a variable; may be repeated\n"
	"  --format text|json|csv\n"
	"  -o, --output FILE\n"
	"\n" EXIT_STATUS_HELP "\n"
	"Examples:\n"
	"  tare stat --regions -e time -- game.exe\n"
	"  tare stat --regions -e instructions,branches --format json -o cost.json -- test.exe\n";

enum stat_flag {
	HELP,
	REGIONS,
	EVENT,
	OPTIONS,
	BACKEND,
	ENV,
	FORMAT,
	OUTPUT,
	STAT_FLAGS
};

static const struct flag flags[STAT_FLAGS] = {
	[HELP] = { "--help", 'h', FLAG_PLAIN },
	[REGIONS] = { "--regions", 0, FLAG_PLAIN },
	[EVENT] = { "--event", 'e', FLAG_WITH_VALUE },
	[OPTIONS] = { "--options", 0, FLAG_WITH_VALUE },
	[BACKEND] = { "--backend", 0, FLAG_WITH_VALUE },
	[ENV] = { "--env", 0, FLAG_WITH_VALUE },
	[FORMAT] = { "--format", 0, FLAG_WITH_VALUE },
	[OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
};

struct session {
	const char *given[STAT_FLAGS]; /* the latest value of each, "" or NULL */
	struct text events, options, folder;
	struct output output;
	char **command;
	struct plan plan;
	struct result result;
	DWORD exit_code;
};

/* tare's own environment is what the program will get. */
static int set_variable(const char *name, const char *value)
{
	wchar_t *wide_name = windows_widen(name), *wide_value = windows_widen(value);
	bool is_set = wide_name && wide_value && SetEnvironmentVariableW(wide_name, wide_value);

	free(wide_name);
	free(wide_value);
	return is_set ? 0 : fail(TARE_EINVAL, "cannot set the variable '%s'; shorten it", name);
}

/* A name alone asks to keep that variable, as every one is. */
static int put_variable(const char *word)
{
	size_t length = strcspn(word, "=");
	struct text name = { 0 };

	if (!length)
		return fail(TARE_EINVAL, "--env cannot be '%s'; give NAME or NAME=VALUE", word);
	if (!word[length])
		return 0;
	text_printf(&name, "%.*s", (int)length, word);

	int error =
		name.has_failed ? fail_out_of_memory() : set_variable(name.data, word + length + 1);
	text_free(&name);
	return error;
}

static int take_flag(struct session *session, int flag, const char *value)
{
	struct text *list = flag == EVENT ? &session->events : &session->options;

	session->given[flag] = value ? value : "";
	if (!value)
		return 0;
	if (!*value)
		return fail(TARE_EINVAL, "%s cannot be empty; see 'tare stat --help'",
			    flags[flag].name);
	if (flag == EVENT || flag == OPTIONS)
		text_printf(list, "%s%s", list->length ? "," : "", value);
	if (flag == FORMAT)
		return output_set_format(&session->output, value, FORMAT_CSV);
	return flag == ENV ? put_variable(value) : 0;
}

static int read_request(struct session *session, char **words)
{
	struct flag_reader reader = { "stat", flags, STAT_FLAGS, words, NULL };
	int flag;

	while (!session->given[HELP] && (flag = flags_next(&reader)) != STAT_FLAGS) {
		int error = flag < 0 ? flag : take_flag(session, flag, reader.value);

		if (error)
			return error;
	}
	session->command = reader.words;
	session->output.path = session->given[OUTPUT];
	return 0;
}

static int prepare(struct session *session)
{
	struct text *events = &session->events, *options = &session->options;
	const char *inherited = os_environment("TARE_OPTIONS");

	if (!session->given[REGIONS])
		return fail(
			TARE_ENOTSUP,
			"counting a whole program needs Linux; add --regions for the regions that "
			"it marks, or time it with 'tare bench -- COMMAND'");
	if (!*session->command)
		return fail(TARE_EINVAL,
			    "no program to run; name one, as in 'tare stat --regions -- game.exe'");
	if (session->given[BACKEND])
		text_printf(options, "%s,backend=%s",
			    !options->length && inherited ? inherited : "",
			    session->given[BACKEND]);
	if (events->has_failed || options->has_failed)
		return fail_out_of_memory();
	if (plan_make(&session->plan, events->data, options->data) ||
	    output_settle(&session->output, FORMAT_CSV) ||
	    (events->length && set_variable("TARE_EVENTS", events->data)) ||
	    (options->length && set_variable("TARE_OPTIONS", options->data)))
		return TARE_EINVAL;
	return ledger_folder_make(&session->folder);
}

/* Ctrl-C reaches the program too, and tare stays to report. */
static BOOL WINAPI outlive_interrupt(DWORD event)
{
	return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

/* From here on, functions give 0 or an exit status, with the error set. */
static int run_program(struct session *session)
{
	PROCESS_INFORMATION process;

	if (set_variable(LEDGER_DIRECTORY_VARIABLE, session->folder.data))
		return EXIT_OWN_FAILURE;
	SetConsoleCtrlHandler(outlive_interrupt, TRUE);

	int status = program_start(&process, session->command, 0);
	if (status)
		return status;
	session->exit_code = program_wait(&process);
	return ledger_folder_read(&session->result, session->folder.data) ? EXIT_OWN_FAILURE : 0;
}

static int write_report(struct session *session)
{
	static const struct result_format *const formats[] = { &result_as_text, &result_as_json,
							       &result_as_csv };
	struct result *result = &session->result;
	struct text text = { 0 };
	char how[PROGRAM_END_BYTES];

	result->command = (const char *const *)session->command;
	result->backend = session->plan.backend->name;
	result->exit_status = session->exit_code;
	if (program_crashed(session->exit_code, how))
		result->ending = how + strlen("crashed with ");
	if (!result->regions.count)
		notes_add(&result->notes, NO_REGION_NOTE);
	regions_leave_uncounted(result, &session->plan.events);
	result_write(
		&(struct result_writer){ .format = formats[session->output.format], .text = &text },
		result);
	return output_deliver(&session->output, &text) ? EXIT_OWN_FAILURE : 0;
}

static int run_session(struct session *session, char **words)
{
	if (read_request(session, words))
		return EXIT_OWN_FAILURE;
	if (session->given[HELP])
		return output_string(STDOUT_FILENO, help) ? EXIT_OWN_FAILURE : 0;
	if (prepare(session))
		return EXIT_OWN_FAILURE;

	int status = run_program(session);
	ledger_folder_remove(session->folder.data);
	return status ? status : write_report(session);
}

int stat_command(char **words)
{
	struct session session = { .output.fd = STDERR_FILENO, .result = EMPTY_RESULT };
	int status = run_session(&session, words);

	result_free(&session.result);
	text_free(&session.events);
	text_free(&session.options);
	text_free(&session.folder);
	return status ? output_error(status) : (int)session.exit_code;
}
