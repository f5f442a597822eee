/* A system call with no libc on the way: no errno, thread-local storage or vector registers. */
#pragma once

/* Gives the result, or a negative errno. */
static inline long linux_call(long number, long first, long second, long third, long fourth)
{
	long result;

#ifdef __i386__
	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "a"(number), "b"(first), "c"(second), "d"(third), "S"(fourth)
			 : "memory");
#else
	register long r10 __asm__("r10") = fourth;

	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(first), "S"(second), "d"(third), "r"(r10)
			 : "rcx", "r11", "memory");
#endif
	return result;
}
