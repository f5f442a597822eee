/* Which system calls can change the code at an address. */
#pragma once

#include "soft/engine/code_map.h"
#include "soft/soft.h"

#define MAX_CHANGED_RANGES 2u
#define ELF_MAGIC 0x464c457fu
#define PE_MAGIC 0x5a4du

/* Whether a file that begins so is a program or a library. */
static inline bool is_image_magic(uint32_t start)
{
	return start == ELF_MAGIC || (uint16_t)start == PE_MAGIC;
}

/* `cpu` is as it was before the call. Fills in the ranges' bounds and gives their number. */
uint32_t mappings_changed_by(const struct soft_cpu *cpu, int64_t result,
			     struct code_range changed[MAX_CHANGED_RANGES]);
/* For mmap: whether a file can be written through the mapping, now or after an mprotect. */
bool mappings_gives_writable_view(const struct soft_cpu *cpu);
/* For mmap: whether the file is a program or a library. */
bool mappings_is_of_image(const struct soft_cpu *cpu);
