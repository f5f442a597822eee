/* A machine of models, kept in the file $MSR_STAND_IN so that every process sees the same one. */
#ifndef TESTS_MSR_STAND_IN_H
#define TESTS_MSR_STAND_IN_H

#include "model/model.h"

#define STAND_IN_VARIABLE "MSR_STAND_IN"

struct stand_in {
	int open_errno;	       /* what opening the device fails with, or 0 */
	int write_errno;       /* likewise for a write */
	uint32_t read_cost;    /* how many user-mode instructions and branches each read retires */
	struct model at_reset; /* what every CPU starts as */
	bool is_booted[1024];
	struct model cpus[1024];
};

/* Makes the file. The machine's CPUs are of that profile. */
struct stand_in *stand_in_create(const char *profile);
/* Sets CPUID's bit for a hypervisor. No CPU may have been used yet. */
void stand_in_become_guest(void);
struct stand_in *stand_in_find(void);
struct model *stand_in_cpu(uint32_t cpu);
/* On the CPU that this thread is on. */
void stand_in_retire(enum model_event event, uint64_t amount, uint32_t ring);
/* Whether every CPU's registers are as after a reset. */
bool stand_in_is_untouched(void);

#endif
