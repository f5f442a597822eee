/* Raw system calls, since the translator may not call libc. */
#pragma once

#include "soft/hosts/hosts.h"

#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/mman.h>

#define SYSCALL_BYTES 2u
#define USER_CODE_SEGMENT 0x33u
#define ARCH_SHSTK_ENABLE 0x5001 /* newer than the kernel headers that we build with */

/* Gives the result, or a negative errno. */
static inline int64_t kernel_call6(uint64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
				   uint64_t e, uint64_t f)
{
	register uint64_t r10 __asm__("r10") = d;
	register uint64_t r8 __asm__("r8") = e;
	register uint64_t r9 __asm__("r9") = f;
	int64_t result;

	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

#define KERNEL_CALL_(number, a, b, c, d, e, f, ...)                                                \
	kernel_call6(number, (uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d),           \
		     (uint64_t)(e), (uint64_t)(f))
/* KERNEL(__NR_name, up to six integers or pointers) */
#define KERNEL(...) KERNEL_CALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool kernel_failed(int64_t result)
{
	return result < 0 && result > -4096;
}

/* `fd` may be negative, for none. */
static inline void kernel_close(int64_t fd)
{
	if (fd >= 0)
		KERNEL(__NR_close, fd);
}

/* The soft limit on a resource; all ones if there is none. */
static inline uint64_t kernel_limit(uint32_t resource)
{
	uint64_t limits[2] = { UINT64_MAX, UINT64_MAX };

	KERNEL(__NR_prlimit64, 0, resource, 0, limits);
	return limits[0];
}

/* So that what tare is asked to count cannot move the addresses that a program is given. */
void kernel_allocate_below(uint64_t address);
