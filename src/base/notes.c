#include "notes.h"

static bool has(const struct notes *notes, const char *wanted)
{
	foreach (sentence, notes->sentences)
		if (!strcmp(*sentence, wanted))
			return true;
	return false;
}

void notes_take(struct notes *notes, struct text *sentence)
{
	if (sentence->has_failed) {
		notes->has_failed = true;
	} else if (sentence->length && !has(notes, sentence->data)) {
		if (ARRAY_ADD(notes->sentences, sentence->data))
			sentence->data = NULL;
		else
			notes->has_failed = true;
	}
	text_free(sentence);
}

void notes_add(struct notes *notes, const char *format, ...)
{
	struct text sentence = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&sentence, format, arguments);
	va_end(arguments);
	notes_take(notes, &sentence);
}

void notes_merge(struct notes *notes, const struct notes *more)
{
	notes->has_failed |= more->has_failed;
	foreach (sentence, more->sentences)
		notes_add(notes, "%s", *sentence);
}

void notes_free(struct notes *notes)
{
	foreach (sentence, notes->sentences)
		free(*sentence);
	free(notes->sentences.items);
	*notes = (struct notes){ 0 };
}

void notes_write_json(struct json *json, const struct notes *notes)
{
	json->text->has_failed |= notes->has_failed;
	json_open_array(json, "notes");
	foreach (sentence, notes->sentences)
		json_put_string(json, NULL, *sentence);
	json_close(json);
}

void notes_write_text(struct text *text, const struct notes *notes, const char *prefix)
{
	text->has_failed |= notes->has_failed;
	foreach (sentence, notes->sentences) {
		text_add(text, prefix);
		text_add_visible(text, *sentence);
		text_add(text, "\n");
	}
}
