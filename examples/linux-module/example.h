/* The parts of the module. All that takes a port runs on one CPU, with interrupts off. */
#ifndef TARE_EXAMPLE_H
#define TARE_EXAMPLE_H

#include "pmu.h"

/* Gives 0 or a negative errno. */
int example_make_port(struct pmu_port *port);

/* Keeps perf and the NMI watchdog off the counters. Gives 0, or -EBUSY with nothing reserved. */
int example_reserve(const struct pmu_caps *caps);
void example_release(const struct pmu_caps *caps);

/* The code to measure. It may not sleep. `passes` points to an unsigned int. */
void example_region(void *passes);

#endif
