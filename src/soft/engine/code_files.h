/*
 * The files that code has been translated from, in memory that all the processes of a run share.
 * These are filters: several files have one bit. A file goes by its inode alone, since on btrfs and
 * overlayfs, stat and the maps differ on the device.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CODE_FILE_BITS 8192u

struct file_filter {
	uint64_t words[CODE_FILE_BITS / 64];
};

struct code_files {
	struct file_filter current;
	/* By other bits. A log that passed for a library would have it translated at each write. */
	struct file_filter ever;
	struct file_filter viewed; /* programs and libraries with a shared, writable view */
};

static inline uint32_t code_file_bit(uint64_t inode)
{
	return inode % CODE_FILE_BITS;
}

static inline uint32_t code_file_other_bit(uint64_t inode)
{
	return (inode * UINT64_C(0x9e3779b97f4a7c15) >> 40) % CODE_FILE_BITS;
}

static inline void file_filter_add(struct file_filter *filter, uint32_t bit)
{
	__atomic_fetch_or(&filter->words[bit / 64], UINT64_C(1) << bit % 64, __ATOMIC_SEQ_CST);
}

static inline bool file_filter_has(const struct file_filter *filter, uint32_t bit)
{
	return __atomic_load_n(&filter->words[bit / 64], __ATOMIC_SEQ_CST) >> bit % 64 & 1;
}

static inline void code_files_add(struct code_files *files, uint64_t inode)
{
	file_filter_add(&files->ever, code_file_other_bit(inode));
	file_filter_add(&files->current, code_file_bit(inode));
}

/* Tells if it may have been there. If so, every process must drop the code that has this bit. */
static inline bool code_files_take(struct code_files *files, uint64_t inode)
{
	uint32_t bit = code_file_bit(inode);
	uint64_t mask = UINT64_C(1) << bit % 64;

	return file_filter_has(&files->current, bit) &&
	       file_filter_has(&files->ever, code_file_other_bit(inode)) &&
	       __atomic_fetch_and(&files->current.words[bit / 64], ~mask, __ATOMIC_SEQ_CST) & mask;
}
