/* What kind of code is at an address, for hosts.h, and which system calls can change it. */
#ifndef SOFT_LINUX_MAPPINGS_H
#define SOFT_LINUX_MAPPINGS_H

#include "soft/engine/code_map.h"
#include "soft/soft.h"

#define MAX_CHANGED_RANGES 2u

/* `cpu` is as it was before the call. Fills in the ranges' bounds and gives their number. */
uint32_t mappings_changed_by(const struct soft_cpu *cpu, int64_t result,
			     struct code_range changed[MAX_CHANGED_RANGES]);
/* For mmap: whether a file can be written through the mapping, now or after an mprotect. */
bool mappings_gives_writable_view(const struct soft_cpu *cpu);
/* For mmap: whether the file is a program or a library. */
bool mappings_is_of_image(const struct soft_cpu *cpu);

#endif
