/* The bases of FS and GS, by instruction where the kernel allows it and else by system call. */
#pragma once

#include "kernel.h"

#include <asm/prctl.h>

static inline uint64_t segment_read_fs(bool has_wrfsbase)
{
	uint64_t base = 0;

	if (has_wrfsbase)
		__asm__ volatile("rdfsbase %0" : "=r"(base));
	else
		KERNEL(__NR_arch_prctl, ARCH_GET_FS, &base);
	return base;
}

static inline uint64_t segment_read_gs(bool has_wrfsbase)
{
	uint64_t base = 0;

	if (has_wrfsbase)
		__asm__ volatile("rdgsbase %0" : "=r"(base));
	else
		KERNEL(__NR_arch_prctl, ARCH_GET_GS, &base);
	return base;
}

static inline void segment_write_fs(bool has_wrfsbase, uint64_t base)
{
	if (has_wrfsbase)
		__asm__ volatile("wrfsbase %0" : : "r"(base) : "memory");
	else
		KERNEL(__NR_arch_prctl, ARCH_SET_FS, base);
}
