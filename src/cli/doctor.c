/* tare doctor: what works on this machine, why the rest does not, and whether the answers hold. */
#include "doctor/doctor.h"
#include "base/flags.h"
#include "commands.h"
#include "vpmu/vpmu.h"

#define MAX_PERIOD UINT32_MAX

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

struct doctor_request {
	struct output output;
	const char *cpu;
	struct text events;
	uint32_t period;
	bool wants_help;
};

enum doctor_flag {
	HELP,
	CPU,
	EVENT,
	PERIOD,
	FORMAT,
	OUTPUT,
	DOCTOR_FLAGS
};

static int take_flag(struct doctor_request *request, const struct flag_reader *reader, int flag)
{
	switch (flag) {
	case HELP:
		request->wants_help = true;
		return 0;
	case CPU:
		request->cpu = reader->value;
		return 0;
	case EVENT:
		text_printf(&request->events, "%s,", reader->value);
		return request->events.has_failed ? fail_out_of_memory() : 0;
	case PERIOD:
		return flags_number(reader, flag, MAX_PERIOD, &request->period);
	case FORMAT:
		return output_set_format(&request->output, reader->value, FORMAT_JSON);
	case OUTPUT:
		request->output.path = reader->value;
		return 0;
	case DOCTOR_FLAGS:
		return *reader->words ? fail(TARE_EINVAL,
					     "'%s' is one word too many; see 'tare doctor --help'",
					     *reader->words)
				      : 0;
	default:
		return flag;
	}
}

static int read_request(struct doctor_request *request, char **words)
{
	static const struct flag flags[DOCTOR_FLAGS] = {
		[HELP] = { "--help", 'h', FLAG_PLAIN },
		[CPU] = { "--cpu", 0, FLAG_WITH_VALUE },
		[EVENT] = { "--event", 'e', FLAG_WITH_VALUE },
		[PERIOD] = { "--period", 'c', FLAG_WITH_VALUE },
		[FORMAT] = { "--format", 0, FLAG_WITH_VALUE },
		[OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
	};
	struct flag_reader reader = { "doctor", flags, DOCTOR_FLAGS, words, NULL };
	int error = 0;

	while (*reader.words && !error && !request->wants_help)
		error = take_flag(request, &reader, flags_next(&reader));
	if (error || request->wants_help)
		return error;
	if (request->period && !request->events.length)
		return fail(TARE_EINVAL, "a period needs an event; add one, as in -e instructions");
	return output_settle(&request->output, FORMAT_JSON);
}

static int serve(const struct doctor_request *request)
{
	const struct output *output = &request->output;
	struct text text = { 0 };
	bool has_wrong_answers = false;
	int error = 0;

	if (request->wants_help)
		return output_string(STDOUT_FILENO, help) ? output_error(EXIT_USAGE) : 0;
	if (request->cpu && words_equal(request->cpu, "list"))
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
	struct doctor_request request = { .output.fd = STDOUT_FILENO };
	int status = read_request(&request, words) ? output_error(EXIT_USAGE) : serve(&request);

	text_free(&request.events);
	return status;
}
