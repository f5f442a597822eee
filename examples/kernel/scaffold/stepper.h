/*
 * Stands in for a PMU where there is none. The trap flag stops the kernel after each instruction,
 * the model is told what retired, and its interrupts are sent through the real APIC and IDT.
 * A gate clears the trap flag, so the model never sees an interrupt handler's own instructions.
 */
#ifndef KERNEL_STEPPER_H
#define KERNEL_STEPPER_H

#include "pmu.h"

/* Fills in the port and probes it, then starts stepping. If it cannot, it says why. */
bool stepper_start(struct pmu_port *port, struct pmu_caps *caps, const char *profile);
/* Stops stepping, and tells whether the model saw nothing go wrong. */
bool stepper_finish(void);

#endif
