/* Raw system calls, and the few things from libc that the translator needs but may not call. */
#ifndef SOFT_LINUX_KERNEL_H
#define SOFT_LINUX_KERNEL_H

#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/mman.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAGE_BYTES UINT64_C(4096)
#define SYSCALL_BYTES 2u
#define USER_CODE_SEGMENT 0x33u
#define ARCH_SHSTK_ENABLE 0x5001 /* newer than the kernel headers that we build with */
#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))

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

static inline void *pointer_to(uint64_t address)
{
	return (void *)address;
}

static inline uint64_t page_floor(uint64_t address)
{
	return address & ~(PAGE_BYTES - 1);
}

static inline uint64_t page_ceiling(uint64_t address)
{
	return page_floor(address + PAGE_BYTES - 1);
}

static inline bool fits_int32(int64_t value)
{
	return value == (int32_t)value;
}

/* Zeroed memory that costs nothing until it is touched, or NULL. It lies among the program's. */
void *kernel_allocate_near(size_t bytes);
/* The same, away from the program's once kernel_allocate_below has been called. */
void *kernel_allocate(size_t bytes);
/* So that what tare is asked to count cannot move the addresses that a program is given. */
void kernel_allocate_below(uint64_t address);

static inline void kernel_free(void *memory, size_t bytes)
{
	if (memory)
		KERNEL(__NR_munmap, memory, bytes);
}

static inline void copy_bytes(void *to, const void *from, size_t count)
{
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

static inline __attribute__((always_inline)) void zero_bytes(void *to, size_t count)
{
	/* A string instruction takes some 30 cycles to start. */
	if (__builtin_constant_p(count) && count >= 8 && count <= 64) {
#pragma GCC unroll 8
		for (size_t at = 0; at < count; at += 8)
			__builtin_memset((char *)to + (at + 8 > count ? count - 8 : at), 0, 8);
		return;
	}
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
}

/* Gives whole pages back to the kernel; they read as zero afterwards. */
static inline void kernel_discard(void *memory, size_t bytes)
{
	/* Locked memory cannot be discarded. */
	if (KERNEL(__NR_madvise, memory, bytes, MADV_DONTNEED))
		zero_bytes(memory, bytes);
}

static inline uint64_t load64(const void *from)
{
	uint64_t value;

	__builtin_memcpy(&value, from, sizeof(value));
	return value;
}

static inline int32_t load32(const void *from)
{
	int32_t value;

	__builtin_memcpy(&value, from, sizeof(value));
	return value;
}

/*
 * Whether the 8 bytes at `address` can be read. The kernel fetches a signal mask before it looks at
 * how to apply it, so an impossible `how` tells the two apart and changes nothing.
 */
static inline bool kernel_can_read(uint64_t address)
{
	return address && KERNEL(__NR_rt_sigprocmask, -1, address, 0, 8) == -EINVAL;
}

/* The soft limit on a resource; all ones if there is none. */
static inline uint64_t kernel_limit(uint32_t resource)
{
	uint64_t limits[2] = { UINT64_MAX, UINT64_MAX };

	KERNEL(__NR_prlimit64, 0, resource, 0, limits);
	return limits[0];
}

/* For short sections that other threads rarely want. */
struct spin_lock {
	uint32_t held;
};

static inline void spin_acquire(struct spin_lock *lock)
{
	while (__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE))
		KERNEL(__NR_sched_yield);
}

static inline void spin_release(struct spin_lock *lock)
{
	__atomic_store_n(&lock->held, 0, __ATOMIC_RELEASE);
}

#endif
