/*
 * gcc for Windows turns each use of a thread-local variable into a call of this function. libgcc's
 * allocates and locks, which neither a marker nor a trap's handler may do. This one hands out parts
 * of the block that the loader gives every thread. All such variables start as zeros.
 */
#include "thread_block.h"

#include <stdbool.h>
#include <stdint.h>

#define BLOCK_BYTES 2688u
#define ALIGNMENT 8u
#define BEING_PLACED 1u
#define TEB_BLOCKS_SLOT 11u /* ThreadLocalStoragePointer, in pointers */

struct variable {
	uintptr_t bytes;
	uintptr_t alignment;
	uintptr_t offset; /* in the block; 0 until its first use */
	const void *initial_value;
};

/* From the C runtime's start-up code. */
extern unsigned long _tls_index;
extern char _tls_start;

/* The linker sorts by name, and the C runtime ends the block with .tls$ZZZ. */
static _Alignas(ALIGNMENT) char block[BLOCK_BYTES] __attribute__((section(".tls$TARE")));

/* No lock for all of them, since a trap's handler may come here while its thread is here too. */
static uintptr_t place(struct variable *variable)
{
	static uintptr_t used = ALIGNMENT;
	uintptr_t bytes = (variable->bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	uintptr_t offset = 0;

	if (__atomic_compare_exchange_n(&variable->offset, &offset, BEING_PLACED, false,
					__ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
		offset = __atomic_fetch_add(&used, bytes, __ATOMIC_RELAXED);
		if (offset + bytes > BLOCK_BYTES || variable->initial_value)
			__builtin_trap();
		__atomic_store_n(&variable->offset, offset, __ATOMIC_RELAXED);
	}
	while (offset == BEING_PLACED)
		offset = __atomic_load_n(&variable->offset, __ATOMIC_RELAXED);
	return offset;
}

void *__emutls_get_address(struct variable *variable);

void *__emutls_get_address(struct variable *variable)
{
	uintptr_t offset = __atomic_load_n(&variable->offset, __ATOMIC_RELAXED);
	char *const *blocks = ((char *const *const *)windows_thread_block())[TEB_BLOCKS_SLOT];

	return blocks[_tls_index] + ((uintptr_t)block - (uintptr_t)&_tls_start) +
	       (offset > BEING_PLACED ? offset : place(variable));
}
