/* Breaks the totals of a run down by thread, by process and by CPU. */
#ifndef STAT_PARTS_H
#define STAT_PARTS_H

#include "launch/launch.h"

/* Once the result has the totals. Gives 0 or a TARE_E* code, with the error set. */
int parts_add(struct result *result, const struct launch *launch);

#endif
