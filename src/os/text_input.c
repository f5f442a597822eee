#include "text_input.h"

#include "base/utf8.h"

#include <errno.h>

bool text_input_decode(struct text *text)
{
	text_add(text, "");
	if (text->has_failed)
		return false;

	struct text raw = *text;
	bool is_big_endian = !strncmp(raw.data, "\xfe\xff", 2);
	if (is_big_endian || !strncmp(raw.data, "\xff\xfe", 2)) {
		*text = (struct text){ 0 };
		text_add(text, "");

		/* Half a unit can only be the end of a file that was cut short. */
		bool is_done = text_add_utf16(text, raw.data + 2, (raw.length - 2) & ~(size_t)1,
					      is_big_endian);
		text_free(&raw);
		return is_done && !text->has_failed;
	}

	const char *start = utf8_skip_mark(raw.data);
	text->length -= (size_t)(start - raw.data);
	memmove(raw.data, start, text->length + 1);
	return true;
}

static int check(const struct text *text, const struct text_source *source)
{
	size_t sound = utf8_sound_bytes(text->data, text->length), line = 1;

	if (strlen(text->data) < text->length)
		return fail(
			TARE_EINVAL,
			"'%s' has zero bytes, so it is either UTF-16 with no byte order mark or "
			"not text; save it as UTF-8, or %s",
			source->name, source->remedy);
	if (sound == text->length)
		return 0;
	for (size_t i = 0; i < sound; i++)
		line += text->data[i] == '\n' ||
			(text->data[i] == '\r' && text->data[i + 1] != '\n');
	return fail(
		TARE_EINVAL,
		"'%s' is not UTF-8 at line %zu: it may be in a code page, or damaged; save it as "
		"UTF-8",
		source->name, line);
}

int text_input_read(struct text *text, FILE *file, const struct text_source *source)
{
	char block[1 << 16];

	*text = (struct text){ 0 };
	while (!feof(file) && !ferror(file) && !text->has_failed &&
	       text->length <= source->max_bytes)
		text_add_bytes(text, block, fread(block, 1, sizeof(block), file));
	if (ferror(file))
		return fail(TARE_EIO, "cannot read '%s': %s; %s", source->name, strerror(errno),
			    source->remedy);
	if (text->length > source->max_bytes)
		return fail(TARE_EINVAL, "'%s' is too large: the limit is %zu MiB; %s",
			    source->name, source->max_bytes >> 20, source->remedy);
	if (text_input_decode(text))
		return check(text, source);
	if (text->has_failed)
		return fail_out_of_memory();
	return fail(TARE_ENOTSUP, "'%s' is UTF-16 that the system cannot convert; save it as UTF-8",
		    source->name);
}
