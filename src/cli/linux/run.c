/* tare run: runs a program with a virtual PMU. */
#include "run/run.h"

#include "base/words.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "launch/launch.h"
#include "vpmu/vpmu.h"

#define USER_RING 3u

static const char help[] =
	"Usage: tare run [FLAGS] [--] COMMAND [ARGUMENTS]\n"
	"\n"
	"Runs a 64-bit program with a virtual PMU that counts its real instructions. cpuid, "
	"rdmsr,\n"
	"wrmsr, rdpmc, /dev/cpu/N/msr and perf_event_open all work, with no PMU and no "
	"privileges.\n"
	"A register access that would fault stops the program, and is explained.\n"
	"\n" CPU_CHOICE_HELP "  --ring user|kernel  which counters see the program; by default it "
	"is user code, and also\n"
	"                      kernel code once it has run rdmsr or wrmsr\n"
	"  --options TEXT      the library's options, such as sim-l1d=48K:12:64\n"
	"  --format text|json  of the report, which goes to standard error\n"
	"  -o, --output FILE\n"
	"\n" EXIT_STATUS_HELP "\n"
	"Examples:\n"
	"  tare run --cpu core2 -- ./driver_tests\n"
	"  tare run -- ./uses_papi\n";

enum {
	CPU,
	RING,
	OPTIONS
};

static int take_flag(void *context, const struct flag_reader *reader, int flag)
{
	struct run_request *request = context;

	if (flag == CPU)
		request->cpu = reader->value;
	else if (flag == OPTIONS)
		request->options = reader->value;
	else if (words_equal(reader->value, "user"))
		request->ring = USER_RING;
	else if (words_equal(reader->value, "kernel"))
		request->ring = 0;
	else
		return fail(TARE_EINVAL, "--ring cannot be '%s'; give user or kernel",
			    reader->value);
	return 0;
}

int run_command(char **words)
{
	struct run_request request = { .options = "", .ring = VIRTUAL_RING_BY_CONDUCT };
	struct command_line line = { .name = "run",
				     .help = help,
				     .flags = { [CPU] = { "--cpu", 0, FLAG_WITH_VALUE },
						[RING] = { "--ring", 0, FLAG_WITH_VALUE },
						[OPTIONS] = { "--options", 0, FLAG_WITH_VALUE } },
				     .take_flag = take_flag,
				     .context = &request,
				     .runs_program = true };
	struct program_end end;
	int status;

	if (!command_line_read(&line, words, &status))
		return status;
	request.command = line.program;
	if (!line.program || !*line.program)
		status = fail(EXIT_OWN_FAILURE,
			      "no program to run; name one, as in 'tare run -- ./test'");
	else
		status = run_program(&request, &line.output, &end);
	return status ? output_error(status) : launch_imitate_end(&end);
}
