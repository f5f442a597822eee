/*
 * Counts a loop whose answer is known, and then zlib compressing a file, in named regions.
 * Usage: demo [FILE]. $TARE_EVENTS chooses the events of the table.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tare.h>
#include <zlib.h>

#define BLOCK_BYTES 16384u

struct sizes {
	uint64_t read;
	uint64_t packed;
};

static void stop(const char *what, const char *why)
{
	fprintf(stderr, "demo: %s: %s\n", what, why);
	exit(EXIT_FAILURE);
}

static void print_last_call(const char *label, tare *set)
{
	printf("%-24s", label);
	for (uint32_t event = 0; event < tare_event_count(set); event++) {
		int64_t value;
		uint32_t quality;

		if (tare_read(set, TARE_LAST, event, &value, &quality))
			stop(label, tare_last_error());
		printf("  %4" PRId64 " %s (%s)", value, tare_event_name(set, event),
		       tare_quality_name(quality));
	}
	putchar('\n');
}

static void count_known_code(void)
{
	tare *set;

	if (tare_open(&set, "instructions,branches", NULL))
		stop("tare_open", tare_last_error());
	printf("Counting with the %s backend.\n\n", tare_backend(set));

	tare_begin(set);
	tare_end();
	print_last_call("An empty region:", set);

	/* In assembly, because a compiler would unroll or remove a loop in C. */
	tare_begin(set);
	__asm__ volatile("mov $1000, %%ecx\n1: dec %%ecx\njnz 1b" : : : "ecx", "cc");
	tare_end();
	print_last_call("A loop of 1000 passes:", set);
	tare_close(set);
}

static size_t read_block(FILE *file, Bytef *block)
{
	TARE_REGION("read");
	return fread(block, 1, BLOCK_BYTES, file);
}

static uLong checksum_block(uLong checksum, const Bytef *block, size_t length)
{
	TARE_REGION("crc32");
	return crc32_z(checksum, block, length);
}

static uLong compress_block(const Bytef *block, size_t length)
{
	static Bytef packed[2 * BLOCK_BYTES];
	uLongf packed_length = sizeof(packed);

	TARE_REGION("compress");
	if (compress(packed, &packed_length, block, length) != Z_OK)
		stop("zlib", "a block could not be compressed");
	return packed_length;
}

static void compress_file(const char *path)
{
	static Bytef block[BLOCK_BYTES];
	FILE *file = fopen(path, "rb");
	struct sizes sizes = { 0 };
	uLong checksum = 0;

	if (!file)
		stop(path, "cannot be opened");
	for (size_t length; (length = read_block(file, block));) {
		checksum = checksum_block(checksum, block, length);
		sizes.read += length;
		sizes.packed += compress_block(block, length);
	}
	if (ferror(file))
		stop(path, "cannot be read");
	fclose(file);
	printf("\nzlib compressed %s from %" PRIu64 " to %" PRIu64 " bytes (CRC %08lx):\n\n", path,
	       sizes.read, sizes.packed, checksum);
}

int main(int argc, char **argv)
{
	static char table[1 << 16];

	count_known_code();
	compress_file(argc > 1 ? argv[1] : "/bin/bash");
	if (tare_report(NULL, "text", table, sizeof(table), NULL))
		stop("tare_report", tare_last_error());
	fputs(table, stdout);
	return 0;
}
