/*
 * How a program keeps in touch with `tare stat --regions`, `record` or `trace` when it loses its
 * environment, its user or its root folder. A descriptor would change the program, so none is used.
 *
 * The command makes two segments of System V memory, and puts their ids in RLIMIT_LOCKS, which
 * Linux ignores but hands down through everything. One has the command's variables, for its own
 * user alone, and os_environment falls back on it. In the other, any process may say what it could
 * not hand over.
 *
 * Root's command also puts a file of spare pages beside its folder, for processes that give up
 * root.
 *
 * A program may be linked with an older library than the command, so these layouts must stay.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LIFELINE_MAGIC 0x316e6c74u
/* The limit is the tag, then the id of the variables, then that of the losses. */
#define LIFELINE_TAG UINT64_C(1)
#define LIFELINE_ID_BITS 31

#define LIFELINE_NAME_BITS 16384u

/* How 'tare trace --region' reaches the program: "PATH-OF-THE-POOL IDENTITY NAME". */
#define WATCH_VARIABLE "TARE_TRACE_REGION"

#define SPARE_FILE_ENDING ".spare"
#define SPARE_PAGE_BYTES (64u << 10)
#define SPARE_PAGES 2048u
#define SPARE_NAME_BYTES 48u

struct lifeline_variables {
	uint32_t magic;
	uint32_t bytes;
	char text[]; /* NAME=VALUE strings, of which the first leads to the command */
};

struct lifeline_losses {
	uint32_t magic;
	uint32_t has_unmarked_thread;	       /* it did not know of the timeline's folder */
	_Alignas(8) uint64_t marks;	       /* on i386 too, since it is added to atomically */
	uint8_t names[LIFELINE_NAME_BITS / 8]; /* a bit for each region_name_hash */
};

struct spare_file {
	uint32_t count; /* of the pages that were asked for, which may be too many */
	char names[SPARE_PAGES][SPARE_NAME_BYTES]; /* of the files that they stand in for */
	_Alignas(4096) char pages[SPARE_PAGES][SPARE_PAGE_BYTES];
};

/* The platform's. Without such a command, they give NULL or do nothing. */
void lifeline_search(void); /* before the first region: looks further than is done at load time */
/* SPARE_PAGE_BYTES of zeros, in place of a file that could not be made. os_unmap frees them. */
void *lifeline_take_page(const char *directory, const char *name);
/* The process has reached the command that set this variable, so it needs no ledger to lose. */
void lifeline_note_served(const char *variable);
/* NULL stands for any region. */
void lifeline_tell_lost_region(const char *name);
void lifeline_tell_lost_mark(void);
void lifeline_tell_unmarked_thread(void);
