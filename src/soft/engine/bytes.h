/* Addresses and pages, and the few things from libc that the translator needs but may not call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAGE_BYTES UINT64_C(4096)
#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))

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

static inline uint64_t lesser(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t greater(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline bool is_between(uint64_t address, const void *start, const void *end)
{
	return address >= (uint64_t)start && address < (uint64_t)end;
}

static inline bool fits_int32(int64_t value)
{
	return value == (int32_t)value;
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

static inline size_t string_length(const char *string)
{
	size_t length = 0;

	while (string[length])
		length++;
	return length;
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
