/* Tells from its first bytes what a file is. Raw records have no header, so must look right. */
#include "input.h"

#include "base/array.h"
#include "base/error.h"
#include "recording/reader/reader.h"

#include <elf.h>
#include <string.h>

#define FIRST_CODE_ADDRESS 0x1000u
#define MAX_FLAGS 0xffu
/* How far code runs on from where a branch lands to a branch that is taken. */
#define MAX_STRETCH_BYTES 0x4000u
#define MAX_JUDGED_RECORDS 256u
#define FEW_SOURCES 8u
#define MAX_SOURCES_PER_TARGET 4u

/* Text as one of its encodings would have it. */
struct characters {
	const uint8_t *bytes;
	size_t count;
	size_t unit_bytes;
	bool is_big_endian;
};

static unsigned character_at(const struct characters *text, size_t index)
{
	const uint8_t *unit = text->bytes + index * text->unit_bytes;

	if (text->unit_bytes == 1)
		return *unit;
	return unit[text->is_big_endian] | (unsigned)unit[!text->is_big_endian] << 8;
}

/* False if it is no text. A raw record may start with any byte, but has zeros in its flags. */
static bool find_characters(struct characters *text, const char *head, size_t bytes)
{
	bool is_big_endian = !head[0] || !memcmp(head, "\xfe\xff", 2);
	bool is_wide = is_big_endian || !head[1] || !memcmp(head, "\xff\xfe", 2);

	*text = (struct characters){ (const uint8_t *)head, bytes >> is_wide, 1u + is_wide,
				     is_big_endian };
	for (size_t i = 0; i < text->count; i++)
		if (!character_at(text, i))
			return false;
	return true;
}

static bool begins_an_object(const struct characters *text)
{
	size_t at = !memcmp(text->bytes, "\xef\xbb\xbf", 3) ? 3 : character_at(text, 0) == 0xfeff;

	while (at < text->count && character_at(text, at) <= ' ' &&
	       strchr(" \t\r\n", (int)character_at(text, at)))
		at++;
	return at < text->count && character_at(text, at) == '{';
}

static const char *name_other_format(const char *head)
{
	static const char *const formats[][2] = {
		{ ELFMAG, "a program, a library or a core dump" },
		{ "PERFILE2", "perf's recording, for 'perf report'" },
		{ "\x1f\x8b\x08", "compressed by gzip" },
		{ "\x28\xb5\x2f\xfd", "compressed by zstd" },
	};

	for (size_t i = 0; i < ARRAY_COUNT(formats); i++)
		if (!strncmp(head, formats[i][0], strlen(formats[i][0])))
			return formats[i][1];
	return NULL;
}

int input_identify(struct input *input, const char *head, size_t bytes)
{
	struct characters text;
	bool is_text = find_characters(&text, head, bytes);
	const char *other = is_text ? "text" : name_other_format(head);
	struct bts_record first;

	memcpy(&first, head, sizeof(first));
	if (!bytes)
		return fail(TARE_EINVAL, "'%s' is empty; record it again", input->name);
	if (recording_has_magic(head, bytes))
		input->kind = INPUT_RECORDING;
	else if (is_text && begins_an_object(&text))
		input->kind = INPUT_JSON;
	else if (bytes >= sizeof(first) && bts_has_addresses(&first) &&
		 (!other || input->is_said_to_be_bts))
		input->kind = INPUT_BTS;
	else
		return fail(TARE_EINVAL,
			    "'%s' is not a recording%s%s; give a file from 'tare record', 'tare "
			    "trace' or 'tare stat --format json', or raw BTS records",
			    input->name, other ? ": it seems to be " : ", or its start is damaged",
			    other ? other : "");
	return 0;
}

/* With five levels of page tables, the top 8 bits of an address are all alike. */
static bool is_address(uint64_t value)
{
	return value >> 56 == 0 || value >> 56 == 0xff;
}

bool bts_has_addresses(const struct bts_record *record)
{
	return is_address(record->from) && is_address(record->to);
}

/* Any number past 32 bits is no count. A lower one must lie near a branch, as code does. */
static bool leads_to_code(const struct bts_record *records, size_t count, size_t index)
{
	const struct bts_record *record = &records[index];

	if (record->from < FIRST_CODE_ADDRESS || record->to < FIRST_CODE_ADDRESS)
		return false;
	for (size_t i = 0; i < count; i++)
		if (records[i].from - record->to + MAX_STRETCH_BYTES <= 2 * MAX_STRETCH_BYTES)
			return true;
	return record->to > UINT32_MAX;
}

struct survey {
	size_t with_sound_flags, into_code, sources, targets;
};

static struct survey survey_records(const struct bts_record *records, size_t count)
{
	struct survey survey = { 0 };

	for (size_t i = 0; i < count; i++) {
		bool is_new_source = true, is_new_target = true;

		for (size_t earlier = 0; earlier < i; earlier++) {
			is_new_source &= records[earlier].from != records[i].from;
			is_new_target &= records[earlier].to != records[i].to;
		}
		survey.with_sound_flags += records[i].flags <= MAX_FLAGS;
		survey.into_code += leads_to_code(records, count, i);
		survey.sources += is_new_source;
		/* Many branches may lead to one place, such as the kernel's entry. */
		survey.targets += is_new_target || records[i].to > UINT32_MAX;
	}
	return survey;
}

int bts_check_first(const struct input *input, const struct bts_record *records, size_t count)
{
	if (input->is_said_to_be_bts)
		return 0;
	count = count < MAX_JUDGED_RECORDS ? count : MAX_JUDGED_RECORDS;

	struct survey survey = survey_records(records, count);
	bool has_few_targets = survey.sources > FEW_SOURCES &&
			       survey.sources > MAX_SOURCES_PER_TARGET * survey.targets;
	const char *doubt =
		2 * survey.with_sound_flags <= count ? "their third words are not flags"
		: 2 * survey.into_code < count || has_few_targets
			? "their second words are more like counts than targets, as in the ring-0 "
			  "core's samples"
			: NULL;

	if (!doubt)
		return 0;
	return fail(TARE_EINVAL,
		    "'%s' is not a recording, and does not seem to hold BTS records of 24 bytes: "
		    "%s; if it does, give --bts",
		    input->name, doubt);
}
