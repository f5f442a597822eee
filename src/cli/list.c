/* tare list: the events, and where each can be counted on this machine. */
#include "base/flags.h"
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
	const char *word = NULL;
	struct text text = { 0 };
	struct output output;
	int status;

	if (!flags_read_for_report("list", words, help, &output, &word, &status))
		return status;
	if (!doctor_list_events(&text, &output, word ? word : ""))
		output_string(STDERR_FILENO, "tare: this CPU's own events are left out, since "
					     "libpfm4 cannot be loaded; install it\n");
	return command_finish(&output, &text, 0, 0);
}
