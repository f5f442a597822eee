/* tare doctor: what works on this machine, why the rest does not, and whether the answers hold. */
#include "doctor/doctor.h"
#include "base/words.h"
#include "command_line.h"
#include "commands.h"
#include "vpmu/vpmu.h"

static const char help[] =
	"Usage: tare doctor [FLAGS]\n"
	"\n"
	"Shows the CPU, the TSC, and which backends work, with the cause and the remedy for those\n"
	"that do not. It runs code with known answers on each, and exits with 1 if one is wrong.\n"
	"With --cpu or -e it runs nothing, and shows what the ring-0 core makes of that CPU.\n"
	"\n" CPU_CHOICE_HELP
	"  -e, --event EVENTS  show the register writes that count these; may be repeated\n"
	"  -c, --period N      and that interrupt at every N of the first\n"
	"  --format text|json\n"
	"  -o, --output FILE\n"
	"\n"
	"Examples:\n"
	"  tare doctor\n"
	"  tare doctor --format json -o machine.json\n"
	"  tare doctor --cpu core2 -e instructions,cache-misses:uk\n"
	"  cpuid -r > cpu.txt; tare doctor --cpu cpu.txt\n";

enum {
	CPU,
	EVENT,
	PERIOD
};

struct request {
	const char *cpu;
	struct text events;
	uint64_t period;
};

static int take_flag(void *context, const struct flag_reader *reader, int flag)
{
	struct request *request = context;

	if (flag == PERIOD)
		return flags_number_in("--period", reader->value, 1, UINT32_MAX, &request->period);
	if (flag == CPU)
		request->cpu = reader->value;
	else
		text_printf(&request->events, "%s,", reader->value);
	return request->events.has_failed ? fail_out_of_memory() : 0;
}

static int serve(const struct request *request, const struct output *output)
{
	struct text text = { 0 };
	bool has_wrong_answers = false;
	int error = 0;

	if (request->period && !request->events.length)
		error = fail(TARE_EINVAL,
			     "a period needs an event; add one, as in -e instructions");
	else if (request->cpu && words_equal(request->cpu, "list"))
		doctor_list_profiles(&text, output);
	else if (request->cpu || request->events.length)
		error = doctor_decode_cpu(&text, output, request->cpu, request->events.data,
					  request->period);
	else
		error = doctor_check_machine(&text, output, &has_wrong_answers);
	return command_finish(output, &text, error, has_wrong_answers ? EXIT_FINDING : 0);
}

int doctor_command(char **words)
{
	struct request request = { 0 };
	struct command_line line = { .name = "doctor",
				     .help = help,
				     .flags = { [CPU] = { "--cpu", 0, FLAG_WITH_VALUE },
						[EVENT] = { "--event", 'e', FLAG_WITH_VALUE },
						[PERIOD] = { "--period", 'c', FLAG_WITH_VALUE } },
				     .take_flag = take_flag,
				     .context = &request };
	int status;

	if (command_line_read(&line, words, &status))
		status = serve(&request, &line.output);
	text_free(&request.events);
	return status;
}
