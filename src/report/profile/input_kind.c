/* Tells from its first bytes what a file is. Raw records have no header, so must look right. */
#include "input.h"

#include "os/text_input.h"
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
#define UNMARKED_HINT ". JSON in UTF-16 with no byte order mark is not read; save it as UTF-8"

/* A raw record may start with any bytes, but has zeros in its flags. */
static bool look_at_text(const char *head, size_t bytes, bool *begins_an_object)
{
	struct text text = { 0 };

	text_add_bytes(&text, head, bytes);

	/* If it cannot be converted, the reader of JSON says why. */
	bool is_decoded = text_input_decode(&text);
	bool is_text = !is_decoded || strlen(text.data) == text.length;
	*begins_an_object = !is_decoded || text.data[strspn(text.data, " \t\r\n")] == '{';
	text_free(&text);
	return is_text;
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
	bool begins_an_object;
	bool is_text = look_at_text(head, bytes, &begins_an_object);
	const char *other = is_text ? "text" : name_other_format(head);
	struct bts_record first;

	memcpy(&first, head, sizeof(first));
	if (!bytes)
		return fail(TARE_EINVAL, "'%s' is empty; record it again", input->name);
	if (recording_has_magic(head, bytes))
		input->kind = INPUT_RECORDING;
	else if (is_text && begins_an_object)
		input->kind = INPUT_JSON;
	else if (bytes >= sizeof(first) && bts_has_addresses(&first) &&
		 (!other || input->is_said_to_be_bts))
		input->kind = INPUT_BTS;
	else
		return fail(TARE_EINVAL,
			    "'%s' is not a recording%s%s; give a file from 'tare record', 'tare "
			    "trace' or 'tare stat --format json', or raw BTS records%s",
			    input->name, other ? ": it seems to be " : ", or its start is damaged",
			    other ? other : "", other ? "" : UNMARKED_HINT);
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
		    "%s; if it does, give --bts" UNMARKED_HINT,
		    input->name, doubt);
}
