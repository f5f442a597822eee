/* tare explain: replays pasted counter code on the model. */
#include "explain/explain.h"

#include "cli/command_line.h"
#include "cli/commands.h"
#include "vpmu/vpmu.h"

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

static int take_cpu(void *context, const struct flag_reader *reader, int flag)
{
	(void)flag;
	*(const char **)context = reader->value;
	return 0;
}

int explain_command(char **words)
{
	static const int statuses[] = { [EXPLAIN_SOUND] = 0,
					[EXPLAIN_MISTAKEN] = EXIT_FINDING,
					[EXPLAIN_INCOMPLETE] = EXIT_INCOMPLETE };
	const char *choice = NULL;
	struct command_line line = { .name = "explain",
				     .help = help,
				     .flags = { { "--cpu", 0, FLAG_WITH_VALUE } },
				     .take_flag = take_cpu,
				     .context = &choice,
				     .most_words = 2 };
	enum explain_verdict verdict;
	struct model_cpu cpu;
	int status;

	if (!command_line_read(&line, words, &status))
		return status;

	const struct paste paste = { .msr = line.words[0],
				     .value = line.words[1],
				     .path = line.words[0] };
	if (cpu_choose(&cpu, choice) || explain_paste(&line.output, &cpu, &paste, &verdict))
		return output_error(EXIT_USAGE);
	return statuses[verdict];
}
