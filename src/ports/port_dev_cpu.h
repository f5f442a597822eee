/*
 * The ring-0 core on Linux's /dev/cpu/N/msr. Its registers can be reached from any CPU, but CPUID
 * is that of the CPU that asks. The port's calls use no libc and no vector register.
 */
#ifndef PORT_DEV_CPU_H
#define PORT_DEV_CPU_H

#include "pmu/pmu.h"

#define DEV_CPU_PATH_FORMAT "/dev/cpu/%u/msr"

struct dev_cpu {
	struct pmu_port port;
	int fd;
	int write_errno; /* of the latest write that failed */
};

/* Gives 0 or an errno. The struct must then stay where it is. */
int dev_cpu_open(struct dev_cpu *device, uint32_t cpu);

/* A system call that leaves errno and thread-local storage alone. Gives a negative errno. */
static inline long dev_cpu_call(long number, long first, long second, long third, long fourth)
{
	register long r10 __asm__("r10") = fourth;
	long result;

	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(first), "S"(second), "d"(third), "r"(r10)
			 : "rcx", "r11", "memory");
	return result;
}

#endif
