/* A system call with no libc on the way, and so no errno and no vector registers. */
#ifndef OS_LINUX_SYSTEM_CALL_H
#define OS_LINUX_SYSTEM_CALL_H

static inline long linux_call(long number, long first, void *second, long third)
{
	long result;

#ifdef __i386__
	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "a"(number), "b"(first), "c"(second), "d"(third)
			 : "memory");
#else
	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
#endif
	return result;
}

#endif
