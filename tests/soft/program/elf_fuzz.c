/* The loader's parsers give a verdict on any bytes, and what they accept is safe to map. */
#include "counting.h"

#include "soft/hosts/linux/program/launcher/image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADER_BYTES 1024u
#define ROUNDS 50000u

struct file {
	uint8_t *bytes;
	size_t size;
};

static struct image image;

static size_t read_memory(void *context, void *to, size_t bytes, uint64_t offset)
{
	const struct file *file = context;

	if (offset >= file->size)
		return 0;
	bytes = bytes < file->size - offset ? bytes : file->size - offset;
	memcpy(to, file->bytes + offset, bytes);
	return bytes;
}

static struct file read_own_executable(void)
{
	FILE *stream = fopen("/proc/self/exe", "rb");
	struct file file;

	assert_non_null(stream);
	fseek(stream, 0, SEEK_END);
	file.size = (size_t)ftell(stream);
	file.bytes = malloc(file.size);
	fseek(stream, 0, SEEK_SET);
	assert_int_equal(fread(file.bytes, 1, file.size, stream), file.size);
	fclose(stream);
	return file;
}

static void damage(uint8_t *bytes)
{
	static const uint64_t awkward[] = { 0,
					    1,
					    4095,
					    4096,
					    INT32_MAX,
					    UINT32_MAX,
					    UINT64_C(1) << 47,
					    INT64_MAX,
					    UINT64_MAX - 4095,
					    UINT64_MAX };

	if (pick(2))
		bytes[pick(HEADER_BYTES)] = (uint8_t)pick(256);
	else
		memcpy(bytes + (size_t)pick(HEADER_BYTES / 8) * 8,
		       &awkward[pick(COUNT_OF(awkward))], 8);
}

static void assert_safe_to_map(uint64_t file_bytes)
{
	assert_true(image.start < image.end && image.end <= UINT64_C(1) << 47);
	assert_non_null(memchr(image.interpreter, 0, sizeof(image.interpreter)));
	for (uint32_t i = 0; i < image.header.e_phnum; i++) {
		const Elf64_Phdr *segment = &image.segments[i];

		if (segment->p_type != PT_LOAD)
			continue;
		assert_in_range(segment->p_vaddr, image.start, image.end);
		assert_in_range(segment->p_memsz, segment->p_filesz, image.end - segment->p_vaddr);
		if (segment->p_filesz)
			assert_in_range(segment->p_offset + segment->p_filesz, segment->p_filesz,
					file_bytes);
	}
}

static void damaged_elf_files(void **state)
{
	struct file whole = read_own_executable();
	uint32_t verdicts[SOFT_NO_LAUNCHER + 1] = { 0 };
	uint8_t original[HEADER_BYTES];

	(void)state;
	assert_int_equal(image_parse(&image, read_memory, &whole, whole.size), SOFT_LOADABLE);
	assert_non_null(strstr(image.interpreter, "ld-"));
	memcpy(original, whole.bytes, sizeof(original));
	for (uint32_t round = 0; round < ROUNDS; round++) {
		struct file file = { whole.bytes,
				     pick(8) ? whole.size : pick(pick(2) ? 200 : whole.size) };

		memcpy(file.bytes, original, sizeof(original));
		for (uint32_t changes = pick(6); changes; changes--)
			damage(file.bytes);

		enum soft_verdict verdict = image_parse(&image, read_memory, &file, file.size);
		verdicts[verdict]++;
		if (verdict == SOFT_LOADABLE)
			assert_safe_to_map(file.size);
	}
	assert_true(verdicts[SOFT_LOADABLE] && verdicts[SOFT_TRUNCATED] &&
		    verdicts[SOFT_MALFORMED] && verdicts[SOFT_FOREIGN] &&
		    verdicts[SOFT_UNKNOWN_FORMAT]);
	free(whole.bytes);
}

static void random_script_lines(void **state)
{
	static const char common[] = "  \t\n\r/a#!";
	uint32_t accepted = 0;

	(void)state;
	for (uint32_t round = 0; round < ROUNDS; round++) {
		struct script_line line = { .text = "#!" };
		uint32_t length = pick(2) ? pick(12) : SCRIPT_LINE_BYTES - pick(4);
		uint32_t rarity = 1 + pick(200);

		for (uint32_t i = 2; i < length; i++)
			line.text[i] = (char)(pick(rarity) ? 'x' : common[pick(sizeof(common))]);
		if (!script_line_parse(&line))
			continue;
		accepted++;
		assert_in_range(strlen(line.interpreter), 1, SCRIPT_LINE_BYTES - 3);
		assert_null(strpbrk(line.interpreter, " \t\n"));
		if (line.argument)
			assert_true(*line.argument && !strchr(line.argument, '\n'));
	}
	assert_in_range(accepted, 1, ROUNDS - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_elf_files),
		cmocka_unit_test(random_script_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
