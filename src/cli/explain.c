/* tare explain: replays pasted counter code on the model. */
#include "explain/explain.h"
#include "base/flags.h"
#include "commands.h"
#include "os/text_input.h"
#include "vpmu/vpmu.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_INCOMPLETE 3

static const char help[] =
	"Usage: tare explain [--cpu CPU] [--format text|json] [-o FILE] [FILE | MSR VALUE]\n"
	"\n"
	"Replays code that programs the counters on a model of the CPU (by default this one).\n"
	"Decodes each write, names the mistakes, and says what each counter would count.\n"
	"It reads msr-tools lines, Intel and AT&T assembly, C, and the kernel's \"unchecked MSR\n"
	"access error\", from FILE or standard input. Exits 1 if something faults or is wrong,\n"
	"and 3 if it found no mistake but could not check every write that matters.\n"
	"\n" CPU_CHOICE_HELP "\n"
	"These statements, each on its own line, supply what the code does not show:\n"
	"  cr4 VALUE           lvt VALUE           eoi           ring 0-3           mode 32|64\n"
	"  mem32 ADDRESS VALUE...     mem64 ADDRESS VALUE...     retire COUNT [EVENT]\n"
	"\n"
	"Examples:\n"
	"  tare explain --cpu skylake 0x186 0x41412e\n"
	"  tare explain --cpu core2 driver.asm\n"
	"  dmesg | tare explain\n";

enum {
	HELP,
	CPU,
	FORMAT,
	OUTPUT,
	FLAGS
};

struct request {
	struct output output;
	const char *cpu;
	const char *words[2];
	size_t word_count;
	bool wants_help;
};

static bool is_negative_number(const char *word)
{
	return word[0] == '-' && isdigit((unsigned char)word[1]);
}

static int read_request(struct request *request, char **words)
{
	static const struct flag flags[FLAGS] = {
		[HELP] = { "--help", 'h', FLAG_PLAIN },
		[CPU] = { "--cpu", 0, FLAG_WITH_VALUE },
		[FORMAT] = { "--format", 0, FLAG_WITH_VALUE },
		[OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
	};
	struct flag_reader reader = { "explain", flags, FLAGS, words, NULL };
	int error = 0;

	while (*reader.words && !error && !request->wants_help) {
		int flag = is_negative_number(*reader.words) ? FLAGS : flags_next(&reader);

		if (flag < 0)
			error = flag;
		else if (flag == HELP)
			request->wants_help = true;
		else if (flag == CPU)
			request->cpu = reader.value;
		else if (flag == FORMAT)
			error = output_set_format(&request->output, reader.value, FORMAT_JSON);
		else if (flag == OUTPUT)
			request->output.path = reader.value;
		else if (*reader.words && request->word_count == ARRAY_COUNT(request->words))
			error = fail(TARE_EINVAL,
				     "'%s' is one word too many; see 'tare explain --help'",
				     *reader.words);
		else if (*reader.words)
			request->words[request->word_count++] = *reader.words++;
	}
	return error;
}

static int read_input(struct text *text, const char *path)
{
	bool is_standard = !path || !strcmp(path, "-");
	const struct text_source source = { is_standard ? "standard input" : path,
					    "give a file with just the code that sets up counters",
					    EXPLAIN_MAX_BYTES };
	FILE *file = is_standard ? stdin : fopen(path, "rbe");

	if (!file)
		return fail(TARE_EIO,
			    "cannot read '%s': %s; give a file, or a register and a value", path,
			    strerror(errno));

	int error = text_input_read(text, file, &source);
	if (!is_standard)
		fclose(file);
	return error;
}

static int explain_request(struct explanation *explanation, const struct request *request,
			   const struct model_cpu *cpu)
{
	struct text text = { 0 };
	int error = 0;

	if (request->word_count == 2)
		text_printf(&text, "wrmsr $((%s)) $((%s))\n", request->words[0], request->words[1]);
	else
		error = read_input(&text, request->words[0]);
	if (!error)
		error = text.has_failed ? fail_out_of_memory()
					: explain_text(explanation, cpu, text.data, text.length);
	text_free(&text);
	return error;
}

static int fail_with_nothing(const struct request *request, const struct explanation *explanation)
{
	if (request->word_count == 2)
		return fail(TARE_EINVAL,
			    "cannot read '%s' and '%s' as a register and a value; give two "
			    "numbers, such as 0x186 0x41412e, or one file",
			    request->words[0], request->words[1]);
	if (explanation->findings.count)
		return fail(TARE_EINVAL, "nothing to replay: line %u: %s",
			    explanation->findings.items[0].line,
			    explanation->findings.items[0].message);
	return fail(TARE_EINVAL, "nothing to replay: the input has no wrmsr, rdmsr or rdpmc "
				 "outside comments; see 'tare explain --help' for what it reads");
}

static int send_report(const struct request *request, const struct model_cpu *cpu,
		       const struct explanation *explanation)
{
	struct text text = { 0 };

	explain_write(&text, &request->output, cpu, explanation);

	int error = output_write(&request->output, &text);
	text_free(&text);
	return error;
}

int explain_command(char **words)
{
	static const int statuses[] = { [EXPLAIN_SOUND] = 0,
					[EXPLAIN_MISTAKEN] = EXIT_FINDING,
					[EXPLAIN_INCOMPLETE] = EXIT_INCOMPLETE };
	struct request request = { .output.fd = STDOUT_FILENO };
	struct explanation explanation = { 0 };
	struct model_cpu cpu;
	int error = read_request(&request, words);

	if (!error && request.wants_help)
		return output_string(STDOUT_FILENO, help) ? output_error(EXIT_USAGE) : 0;
	if (!error)
		error = output_settle(&request.output, FORMAT_JSON);
	if (!error)
		error = cpu_choose(&cpu, request.cpu);
	if (!error)
		error = explain_request(&explanation, &request, &cpu);
	/* Code whose values are all unknown still has its notes, which say what to add. */
	if (!error && (explanation.replayed || (explanation.steps.count && request.word_count < 2)))
		error = send_report(&request, &cpu, &explanation);
	if (!error && !explanation.replayed)
		error = fail_with_nothing(&request, &explanation);

	int status = statuses[explain_verdict(&explanation)];
	explain_free(&explanation);
	return error ? output_error(EXIT_USAGE) : status;
}
