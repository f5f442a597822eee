/* tare driver: installs, starts, stops and removes tare.sys, and says what it can do here. */
#include "cli/command_line.h"
#include "cli/commands.h"
#include "count/backends/driver/service/service.h"
#include "doctor/doctor.h"

#include <string.h>

static const char help[] =
	"Usage: tare driver install [FILE] | start | stop | remove\n"
	"       tare driver status [--format text|json] [-o FILE]\n"
	"\n"
	"Manages tare.sys, which gives programs the hardware's counters. All but status need an\n"
	"elevated prompt, and so do the programs that use it.\n"
	"\n"
	"  install   copy FILE, or the tare.sys beside tare.exe, into Windows and register it\n"
	"  start     load it, until the next restart; it has to be signed (docs/driver.md)\n"
	"  stop      unload it\n"
	"  remove    stop it, and take it out of Windows\n"
	"  status    say whether it runs and what it offers; exits 1 unless it can count\n";

static int show_status(const struct output *output)
{
	struct text text = { 0 };
	bool can_count = false;
	int error = doctor_check_driver(&text, output, &can_count);

	return command_finish(output, &text, error, can_count ? 0 : EXIT_FINDING);
}

static int finish(int error, const char *message)
{
	return error || output_string(STDOUT_FILENO, message) ? output_error(EXIT_USAGE) : 0;
}

int driver_command(char **words)
{
	const char *verb = *words && **words != '-' ? *words++ : "";
	bool installs = !strcmp(verb, "install");
	struct command_line line = { .name = "driver", .help = help, .most_words = installs };
	int status;

	if (!command_line_read(&line, words, &status))
		return status;
	if (!strcmp(verb, "status"))
		return show_status(&line.output);
	if (line.output.path || line.output.format != FORMAT_TEXT)
		error_set("only 'tare driver status' takes --format and -o; leave them out");
	else if (installs)
		return finish(service_install(line.words[0]),
			      "Installed. Now run 'tare driver start'.\n");
	else if (!strcmp(verb, "start"))
		return finish(service_start(), "The driver is running.\n");
	else if (!strcmp(verb, "stop"))
		return finish(service_stop(), "The driver is not running.\n");
	else if (!strcmp(verb, "remove"))
		return finish(service_remove(), "The driver is not installed.\n");
	else
		error_set(
			"'tare driver' needs to know what to do; give install, start, stop, remove "
			"or status");
	return output_error(EXIT_USAGE);
}
