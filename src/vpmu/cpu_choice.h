/* The CPU that a --cpu flag names. */
#ifndef VPMU_CPU_CHOICE_H
#define VPMU_CPU_CHOICE_H

#include "model/model.h"

#define CPU_CHOICE_HELP                                                                            \
	"  --cpu CPU           a profile, such as skylake (see 'tare doctor --cpu list'), or a "   \
	"file\n"                                                                                   \
	"                      with a CPUID dump; FILE@N picks its logical CPU N\n"

/*
 * `choice` is a profile, a dump's path (with "@N" after it for another logical CPU than the first),
 * or NULL or "host" for this machine. Gives 0 or a TARE_E* code, with the error set.
 */
int cpu_choose(struct model_cpu *cpu, const char *choice);

#endif
