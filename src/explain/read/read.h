/* Reads a paste in any of the languages, and hands each access in it to the replay. */
#ifndef EXPLAIN_READ_H
#define EXPLAIN_READ_H

#include "explain/replay/replay.h"

/* Gives 0 or a TARE_E* code, with the error set. */
int reader_run(struct replay *replay, const char *text);

#endif
