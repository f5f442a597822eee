/* Cuts, spoils and forges recordings. */
#include "examples.h"

#include "recording/chunk.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_BYTES (1u << 16)
#define FORGERIES 150u
#define MODULES 3000u

struct bytes {
	size_t count;
	uint8_t data[MOST_BYTES];
};

static void load(struct bytes *bytes, const char *path)
{
	FILE *file = fopen(path, "rb");

	assert_non_null(file);
	bytes->count = fread(bytes->data, 1, sizeof(bytes->data), file);
	assert_true(bytes->count < sizeof(bytes->data));
	fclose(file);
}

static const char *store(const void *data, size_t count)
{
	const char *path = example_path();
	int fd = open(path, O_WRONLY);

	assert_int_equal(write(fd, data, count), count);
	close(fd);
	return path;
}

static void make_file(struct bytes *file, uint64_t seed, uint32_t rows, struct text *description)
{
	const char *path = example_path();

	example_write(path, seed, rows, description);
	load(file, path);
}

static struct chunk_header header_at(const struct bytes *file, size_t offset)
{
	struct chunk_header header;

	memcpy(&header, file->data + offset, sizeof(header));
	return header;
}

static size_t chunk_end(const struct bytes *file, size_t offset)
{
	return offset + sizeof(struct chunk_header) + header_at(file, offset).stored_bytes;
}

static void a_cut_file_gives_its_whole_chunks_and_says_so(void **state)
{
	static struct bytes file;
	struct text whole = { 0 };
	size_t known = 0, chunks = 0;

	(void)state;
	make_file(&file, 5, 2, &whole);
	for (size_t cut = 0, end = chunk_end(&file, sizeof(struct file_header)); cut < file.count;
	     cut++) {
		struct text part = { 0 };
		int result = example_read(store(file.data, cut), &part);

		if (cut == end) {
			assert_true(part.length >= known);
			known = part.length;
			end = chunk_end(&file, end);
			chunks++;
		}
		assert_int_equal(result, chunks ? 0 : TARE_EINVAL);
		assert_non_null(strstr(tare_last_error(), cut ? "cut short" : "empty"));
		assert_int_equal(part.length, known);
		assert_memory_equal(part.data, whole.data, part.length);
		text_free(&part);
	}
	assert_true(chunks > 3 && known > whole.length / 2);
	text_free(&whole);
}

static void a_flipped_bit_anywhere_is_an_error(void **state)
{
	static struct bytes file;
	struct text whole = { 0 };

	(void)state;
	make_file(&file, 6, 2, &whole);
	for (size_t place = 0; place < file.count; place++) {
		struct text part = { 0 };

		file.data[place] ^= (uint8_t)(1 << place % 8);
		assert_int_equal(example_read(store(file.data, file.count), &part), TARE_EINVAL);
		assert_true(place < RECORDING_MAGIC_BYTES || strstr(tare_last_error(), "damaged"));
		assert_memory_equal(part.data, whole.data, part.length);
		file.data[place] ^= (uint8_t)(1 << place % 8);
		text_free(&part);
	}
	text_free(&whole);
}

static void gather_records(struct bytes *records, const struct bytes *file)
{
	ZSTD_DCtx *expander = ZSTD_createDCtx();

	records->count = 0;
	for (size_t at = sizeof(struct file_header); at < file->count; at = chunk_end(file, at)) {
		const struct chunk_header header = header_at(file, at);
		const uint8_t *stored = file->data + at + sizeof(header);
		uint8_t *plain = records->data + records->count;

		if (header.compression == CHUNK_PLAIN)
			memcpy(plain, stored, header.plain_bytes);
		else
			assert_int_equal(ZSTD_decompressDCtx(expander, plain, header.plain_bytes,
							     stored, header.stored_bytes),
					 header.plain_bytes);
		records->count += header.plain_bytes;
	}
	ZSTD_freeDCtx(expander);
}

static void mutate(uint8_t *data, size_t count, uint64_t *seed)
{
	static const uint8_t edges[] = { 0, 1, 2, 4, 0x7f, 0x80, 0xff, ITEM_ROUTE, ITEM_STEPS };

	if (!count)
		return;

	size_t place = random_below(seed, (uint32_t)count);
	size_t other = random_below(seed, (uint32_t)count);
	size_t length = random_below(seed, 12) % (count - (place > other ? place : other));

	switch (random_below(seed, 5)) {
	case 0:
		data[place] = edges[random_below(seed, COUNT_OF(edges))];
		break;
	case 1:
		data[place] = (uint8_t)(data[place] + random_below(seed, 3) - 1);
		break;
	case 2:
		memset(data + place, 0xff, length);
		break;
	case 3:
		memmove(data + place, data + other, length);
		break;
	default:
		data[place] = (uint8_t)random_next(seed);
	}
}

/* One chunk with right checksums, around spoilt records or a spoilt zstd frame. */
static const char *forge(const struct bytes *records, uint64_t *seed)
{
	static struct {
		struct file_header start;
		struct chunk_header header;
		uint8_t stored[MOST_BYTES];
	} file = { .start.version = RECORDING_VERSION };
	uint32_t count = (uint32_t)records->count;

	file.header = (struct chunk_header){ CHUNK_RECORDS, CHUNK_PLAIN, count, count, 0, 0 };
	memcpy(file.stored, records->data, count);
	if (!random_below(seed, 8)) {
		ZSTD_CCtx *compressor = ZSTD_createCCtx();

		file.header.compression = CHUNK_ZSTD;
		count = (uint32_t)ZSTD_compressCCtx(compressor, file.stored, count, records->data,
						    count, 1);
		file.header.stored_bytes = count;
		ZSTD_freeCCtx(compressor);
		assert_true(count < records->count);
	}
	for (uint32_t changes = random_below(seed, 3) + 1; changes; changes--)
		mutate(file.stored, count, seed);
	if (!random_below(seed, 16))
		mutate((uint8_t *)&file.header, sizeof(file.header), seed);
	memcpy(file.start.magic, FILE_MAGIC, sizeof(file.start.magic));
	file.start.checksum = file_header_checksum(&file.start);
	file.header.stored_checksum = chunk_checksum(0, file.stored, count);
	file.header.checksum = chunk_header_checksum(&file.header, file.start.checksum);
	return store(&file, sizeof(file.start) + sizeof(file.header) + count);
}

static void forgeries_are_read_or_refused(void **state)
{
	static struct bytes file, records;
	uint64_t accepted = 0, refused = 0;

	(void)state;
	for (uint64_t base = 0, seed = first_seed(); base < 20; base++) {
		struct text text = { 0 };

		make_file(&file, first_seed() + base, 1 + base % 4, &text);
		gather_records(&records, &file);
		for (uint32_t i = 0; i < FORGERIES; i++) {
			text_free(&text);

			int result = example_read(forge(&records, &seed), &text);
			assert_true(result > 0 || strstr(tare_last_error(), "/proc/self/fd/"));
			accepted += result >= 0;
			refused += result < 0;
		}
		text_free(&text);
	}
	/* Both ways were really taken. */
	assert_true(accepted > refused / 10 && refused > accepted / 10);
}

static void spoilt_modules_give_a_build_id_or_none(void **state)
{
	static uint8_t start[4096], copy[sizeof(start)];
	int fd = open("/proc/self/exe", O_RDONLY);
	uint64_t seed = first_seed(), with_id = 0;

	(void)state;
	assert_int_equal(read(fd, start, sizeof(start)), sizeof(start));
	close(fd);
	for (uint64_t i = 0; i < MODULES; i++) {
		struct recording_mapping mapping = { .kind = MAPPING_FILE };

		memcpy(copy, start, sizeof(start));
		for (uint32_t changes = 0; changes < 8; changes++)
			mutate(copy, 1024, &seed);
		mapping.path = store(copy, i % 8 ? sizeof(copy) : i % sizeof(copy));
		recording_identify_mapping(&mapping);
		assert_in_range(mapping.build_id_bytes, 0, RECORDING_MAX_BUILD_ID_BYTES);
		with_id += mapping.build_id_bytes > 0;
	}
	assert_in_range(with_id, 1, MODULES - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_file_gives_its_whole_chunks_and_says_so),
		cmocka_unit_test(a_flipped_bit_anywhere_is_an_error),
		cmocka_unit_test(forgeries_are_read_or_refused),
		cmocka_unit_test(spoilt_modules_give_a_build_id_or_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
