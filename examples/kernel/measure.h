/* Counts, samples and traces a loop with the core, and prints what it finds. */
#ifndef KERNEL_MEASURE_H
#define KERNEL_MEASURE_H

#include "pmu.h"

/* The port of this kernel. */
void measure_make_port(struct pmu_port *port);
/*
 * What the CPU lacks is said and left out; false means that something else went wrong.
 * `dumps_trace` also prints the circular trace's memory, word by word.
 */
bool measure_all(const struct pmu_port *port, const struct pmu_caps *caps, bool dumps_trace);

#endif
