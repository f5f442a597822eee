/* From what the user gave to the report. */
#include "explain.h"

#include "os/text_input.h"

#include <errno.h>
#include <stdio.h>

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

static int replay_paste(struct explanation *explanation, const struct paste *paste,
			const struct model_cpu *cpu)
{
	struct text text = { 0 };
	int error = 0;

	if (paste->value)
		text_printf(&text, "wrmsr $((%s)) $((%s))\n", paste->msr, paste->value);
	else
		error = read_input(&text, paste->path);
	if (!error)
		error = text.has_failed ? fail_out_of_memory()
					: explain_text(explanation, cpu, text.data, text.length);
	text_free(&text);
	return error;
}

static int fail_with_nothing(const struct paste *paste, const struct explanation *explanation)
{
	if (paste->value)
		return fail(TARE_EINVAL,
			    "cannot read '%s' and '%s' as a register and a value; give two "
			    "numbers, such as 0x186 0x41412e, or one file",
			    paste->msr, paste->value);
	if (explanation->findings.count)
		return fail(TARE_EINVAL, "nothing to replay: line %u: %s",
			    explanation->findings.items[0].line,
			    explanation->findings.items[0].message);
	return fail(TARE_EINVAL, "nothing to replay: the input has no wrmsr, rdmsr or rdpmc "
				 "outside comments; see 'tare explain --help' for what it reads");
}

int explain_paste(const struct output *output, const struct model_cpu *cpu,
		  const struct paste *paste, enum explain_verdict *verdict)
{
	struct explanation explanation = { 0 };
	struct text report = { 0 };
	int error = replay_paste(&explanation, paste, cpu);

	/* Code whose values are all unknown still has its notes, which say what to add. */
	if (!error && (explanation.replayed || (explanation.steps.count && !paste->value))) {
		explain_write(&report, output, cpu, &explanation);
		error = output_write(output, &report);
	}
	if (!error && !explanation.replayed)
		error = fail_with_nothing(paste, &explanation);
	*verdict = explain_verdict(&explanation);
	text_free(&report);
	explain_free(&explanation);
	return error;
}
