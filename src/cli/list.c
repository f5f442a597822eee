/* tare list: the events, and where each can be counted on this machine. */
#include "command_line.h"
#include "commands.h"
#include "doctor/doctor.h"

static const char help[] =
	"Usage: tare list [WORD] [--format text|json] [-o FILE]\n"
	"\n"
	"Shows the events and presets, and the backends that can count each on this machine.\n"
	"WORD keeps those that have it in their name or description, or that are of that kind:\n"
	"exact, simulated, hardware, kernel, clock, model or preset.\n"
	"\n"
	"Examples:\n"
	"  tare list\n"
	"  tare list cache\n"
	"  tare list model --format json\n";

int list_command(char **words)
{
	struct command_line line = { .name = "list", .help = help, .most_words = 1 };
	struct text text = { 0 };
	int status;

	if (!command_line_read(&line, words, &status))
		return status;
	if (!doctor_list_events(&text, &line.output, line.word_count ? line.words[0] : ""))
		output_string(STDERR_FILENO, "tare: this CPU's own events are left out, since "
					     "libpfm4 cannot be loaded; install it\n");
	return command_finish(&line.output, &text, 0, 0);
}
