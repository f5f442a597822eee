/* From what the user gave to the report. */
#include "explain.h"

#include "explain/read/reader.h"
#include "os/text_input.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Leaves one kind of line ending, no zero byte, no terminal colours, and plain minus signs. */
static void make_plain(char *text, size_t length)
{
	char *to = text;

	text[length] = '\0';
	for (const char *at = text; at < text + length; at++) {
		/* Web pages turn a minus into U+2212 or U+2013. */
		if (!strncmp(at, "\xe2\x88\x92", 3) || !strncmp(at, "\xe2\x80\x93", 3)) {
			*to++ = '-';
			at += 2;
		} else if (!strncmp(at, "\033[", 2)) {
			at += 1 + strspn(at + 2, "0123456789;");
			at += at[1] == 'm' || at[1] == 'K';
		} else if (*at != '\r') {
			*to++ = *at ? *at : ' ';
		} else if (at[1] != '\n') {
			*to++ = '\n';
		}
	}
	*to = '\0';
}

static int compare_findings(const void *a, const void *b)
{
	const struct explain_finding *left = a, *right = b;

	if (left->line != right->line)
		return left->line < right->line ? -1 : 1;
	if (left->severity != right->severity)
		return left->severity < right->severity ? -1 : 1;
	return ORDER(left->order, right->order);
}

static int run(struct replay *replay, const char *text)
{
	struct explanation *explanation = replay->explanation;
	int error = reader_run(replay, text);

	if (error)
		return error;
	finish_watches(replay);
	finish_sampling(replay);
	finish_debug_store(replay);
	ARRAY_SORT(explanation->findings, compare_findings);
	foreach (finding, explanation->findings)
		if (finding->message.has_failed)
			return fail_out_of_memory();
	return replay->error;
}

int explain_text(struct explanation *explanation, const struct model_cpu *cpu, const void *bytes,
		 size_t length)
{
	struct replay replay = { .explanation = explanation,
				 .decoder.model = &replay.model,
				 .ring = UINT32_MAX };
	char *text = malloc(length + 1);

	memset(explanation, 0, sizeof(*explanation));
	if (!text)
		return fail_out_of_memory();
	make_plain(memcpy(text, bytes, length), length);
	model_init(&replay.model, cpu);

	int error = run(&replay, text);
	free(text);
	return decoder_finish(&replay.decoder) ? TARE_ENOMEM : error;
}

enum explain_verdict explain_verdict(const struct explanation *explanation)
{
	bool has_gap = explanation->replayed == explanation->outside;

	foreach (finding, explanation->findings) {
		if (finding->severity != EXPLAIN_NOTE)
			return EXPLAIN_MISTAKEN;
		has_gap |= finding->is_gap;
	}
	return has_gap ? EXPLAIN_INCOMPLETE : EXPLAIN_SOUND;
}

void explain_free(struct explanation *explanation)
{
	foreach (step, explanation->steps)
		fields_free(&step->fields);
	foreach (finding, explanation->findings)
		text_free(&finding->message);
	free(explanation->steps.items);
	free(explanation->findings.items);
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
			    explanation->findings.items[0].message.data);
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
