/* Seeded recordings with every kind of item, and a way to compare items that is not the codec's. */
#ifndef TESTS_RECORDING_EXAMPLES_H
#define TESTS_RECORDING_EXAMPLES_H

#include "base/text.h"
#undef fail /* cmocka has its own */

#include "counting.h"
#include "recording/reader/reader.h"
#include "recording/writer/writer.h"

/* A file in memory, which is emptied by each call. */
const char *example_path(void);
/* Writes the run, a space and so many threads. */
struct recording_writer *example_begin(const char *path, uint64_t last, uint32_t threads);
void example_end(struct recording_writer *writer);
/* Writes a whole recording, in many chunks, and describes it. Arrays have up to `rows` rows. */
void example_write(const char *path, uint64_t seed, uint32_t rows, struct text *description);
/* Describes what can be read. Gives 1 if that is all, 0 if it is cut short, or an error. */
int example_read(const char *path, struct text *description);

#endif
