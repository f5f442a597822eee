/*
 * The ring-0 core on Linux's /dev/cpu/N/msr. Its registers can be reached from any CPU, but CPUID
 * is that of the CPU that asks. The port's calls use no libc and no vector register.
 */
#pragma once

#include "os/linux/system_call.h"
#include "pmu/pmu.h"

#define DEV_CPU_PATH_FORMAT "/dev/cpu/%u/msr"

struct dev_cpu {
	struct pmu_port port;
	int fd;
	int write_errno; /* of the latest write that failed */
};

/* Gives 0 or an errno. The struct must then stay where it is. */
int dev_cpu_open(struct dev_cpu *device, uint32_t cpu);
