#include "explain.h"

#include "explain/read/read.h"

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
	return (left->order > right->order) - (left->order < right->order);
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
	return replay->error;
}

int explain_text(struct explanation *explanation, const struct model_cpu *cpu, const void *bytes,
		 size_t length)
{
	memset(explanation, 0, sizeof(*explanation));

	struct replay *replay = calloc(1, sizeof(*replay));
	char *text = malloc(length + 1);
	int error = replay && text ? 0 : fail_out_of_memory();

	if (!error) {
		make_plain(memcpy(text, bytes, length), length);
		replay->explanation = explanation;
		replay->ring = UINT32_MAX;
		model_init(&replay->model, cpu);
		replay->decoder.model = &replay->model;
		error = run(replay, text);
		if (decoder_finish(&replay->decoder))
			error = TARE_ENOMEM;
	}
	free(text);
	free(replay);
	return error;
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
		free(finding->message);
	free(explanation->steps.items);
	free(explanation->findings.items);
}
