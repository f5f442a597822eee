/*
 * The files that code has been translated from, in memory that all the processes of a run share.
 * It is a filter: several files have one bit.
 */
#ifndef SOFT_CODE_FILES_H
#define SOFT_CODE_FILES_H

#include <stdbool.h>
#include <stdint.h>

#define CODE_FILE_BITS 16384u

struct code_files {
	uint64_t bits[CODE_FILE_BITS / 64];
};

/* A file goes by its inode alone: on btrfs and overlayfs, stat and the maps differ on the device.
 */
static inline uint32_t code_file_bit(uint64_t inode)
{
	return inode % CODE_FILE_BITS;
}

static inline void code_files_add(struct code_files *files, uint64_t inode)
{
	uint32_t bit = code_file_bit(inode);

	__atomic_fetch_or(&files->bits[bit / 64], UINT64_C(1) << bit % 64, __ATOMIC_SEQ_CST);
}

/* Tells if it may have been there. If so, every process must drop the code that has this bit. */
static inline bool code_files_take(struct code_files *files, uint64_t inode)
{
	uint64_t *word = &files->bits[code_file_bit(inode) / 64];
	uint64_t mask = UINT64_C(1) << code_file_bit(inode) % 64;

	return __atomic_load_n(word, __ATOMIC_SEQ_CST) & mask &&
	       __atomic_fetch_and(word, ~mask, __ATOMIC_SEQ_CST) & mask;
}

#endif
