/*
 * Finds restartable sequences. The kernel aborts one by its address, so a translated copy would
 * lose the protection and corrupt the data that it guards.
 */
#ifndef SOFT_REGION_RSEQ_H
#define SOFT_REGION_RSEQ_H

#include "soft/engine/path.h"

/* Whether the step takes the address of a descriptor for a critical section close by. */
bool rseq_is_entered_by(const struct step *step);

#endif
