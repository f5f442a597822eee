#include "explain.h"

#include "explain/read/reader.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define SNIFFED_BYTES 256u

/* UTF-16 is known by its mark, or else by the zero bytes in its ASCII. NULL for anything else. */
static const char *wide_encoding(const unsigned char *bytes, size_t length)
{
	size_t zeros[2] = { 0, 0 }, sniffed = length < SNIFFED_BYTES ? length : SNIFFED_BYTES;

	if (length >= 2 && bytes[0] + bytes[1] == 0xfe + 0xff)
		return bytes[0] == 0xfe ? "UTF-16BE" : "UTF-16LE";
	for (size_t i = 0; i < sniffed; i++)
		zeros[i % 2] += !bytes[i];
	if (zeros[0] + zeros[1] <= sniffed / 4)
		return NULL;
	return zeros[0] > zeros[1] ? "UTF-16BE" : "UTF-16LE";
}

/* Into `text`, which has room for twice the length. What cannot be read is left out. */
static int convert(char *text, const char *encoding, const void *bytes, size_t *length)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	char *from = (char *)bytes, *to = text;
	size_t left = *length, room = 2 * left;

	if (converter == (iconv_t)-1)
		return fail(TARE_ENOTSUP,
			    "the input is %s, and the system's converter could not be loaded; save "
			    "it as UTF-8",
			    encoding);
	while (iconv(converter, &from, &left, &to, &room) == (size_t)-1 && left >= 2) {
		from += 2;
		left -= 2;
	}
	iconv_close(converter);
	*length = (size_t)(to - text);
	return 0;
}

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
	if (explanation->finding_count)
		qsort(explanation->findings, explanation->finding_count,
		      sizeof(*explanation->findings), compare_findings);
	if (replay->names.has_failed || replay->other_vendors_names.has_failed)
		return fail_out_of_memory();
	return replay->error;
}

int explain_text(struct explanation *explanation, const struct model_cpu *cpu, const void *bytes,
		 size_t length)
{
	memset(explanation, 0, sizeof(*explanation));
	if (length > EXPLAIN_MAX_BYTES)
		return fail(TARE_EINVAL,
			    "the input is larger than %u MiB; paste only the code that sets up "
			    "counters",
			    EXPLAIN_MAX_BYTES >> 20);

	const char *encoding = wide_encoding(bytes, length);
	struct replay *replay = calloc(1, sizeof(*replay));
	char *text = malloc(2 * length + 1);
	int error = replay && text ? 0 : fail_out_of_memory();

	if (!error && encoding)
		error = convert(text, encoding, bytes, &length);
	else if (!error && length)
		memcpy(text, bytes, length);
	if (!error) {
		make_plain(text, length);
		replay->explanation = explanation;
		replay->ring = UINT32_MAX;
		model_init(&replay->model, cpu);
		error = run(replay, text);
		event_names_free(&replay->names);
		event_names_free(&replay->other_vendors_names);
	}
	free(text);
	free(replay);
	return error;
}

enum explain_verdict explain_verdict(const struct explanation *explanation)
{
	bool has_gap = explanation->replayed == explanation->outside;

	for (size_t i = 0; i < explanation->finding_count; i++) {
		if (explanation->findings[i].severity != EXPLAIN_NOTE)
			return EXPLAIN_MISTAKEN;
		has_gap |= explanation->findings[i].is_gap;
	}
	return has_gap ? EXPLAIN_INCOMPLETE : EXPLAIN_SOUND;
}

void explain_free(struct explanation *explanation)
{
	for (size_t i = 0; i < explanation->step_count; i++) {
		for (size_t field = 0; field < explanation->steps[i].field_count; field++)
			free(explanation->steps[i].fields[field].meaning);
		free(explanation->steps[i].fields);
	}
	for (size_t i = 0; i < explanation->finding_count; i++)
		free(explanation->findings[i].message);
	free(explanation->steps);
	free(explanation->findings);
}
