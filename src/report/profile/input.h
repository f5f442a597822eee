/* A file given to `tare report`. It can be read again and again, even if it came through a pipe. */
#pragma once

#include "recording/recording.h"

#include <stdio.h>

#define INPUT_HEAD_BYTES 256u
#define BTS_PREDICTED 0x10u

/* As the CPU stores it in 64-bit mode. */
struct bts_record {
	uint64_t from, to, flags;
};

enum input_kind {
	INPUT_RECORDING,
	INPUT_BTS,
	INPUT_JSON
};

struct input {
	const char *name; /* as the user wrote it; "-" is standard input */
	enum input_kind kind;
	bool is_said_to_be_bts; /* so its records need not look like branches */
	FILE *copy;		/* of what came through a pipe, or NULL */
	char copy_path[32];
};

/* What gives an int gives 0 or a TARE_E* code, with the error set. */
int input_open(struct input *input, const char *name, bool is_said_to_be_bts);
void input_close(struct input *input);
/* What to open. */
const char *input_path(const struct input *input);
int input_fail_to_read(const struct input *input, int cause);

/* input_kind.c. `head` has INPUT_HEAD_BYTES, with zeros after those that were read. */
int input_identify(struct input *input, const char *head, size_t bytes);
bool bts_has_addresses(const struct bts_record *record);
/* Fails unless a file's first records look like branches. */
int bts_check_first(const struct input *input, const struct bts_record *records, size_t count);

#define BTS_BATCH 1024u

/* Start with `input` and `file` set. */
struct bts_reader {
	const struct input *input;
	FILE *file;
	uint64_t offset;
	size_t stray_bytes; /* after the last whole record */
	bool has_given_any;
	struct recording_branch branches[BTS_BATCH];
};

/* Gives how many `branches` it filled in, which is 0 only at the end; or an error. */
int bts_read(struct bts_reader *reader);
