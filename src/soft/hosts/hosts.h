/*
 * What a system must supply for the engine and its observers, which make no system call themselves.
 *
 * A build links one system's folder, such as linux/, so these are plain calls. They keep the
 * engine's rules: no libc and no vector register. An int is 0 or a negative errno. The journal's
 * format, journal/journal.h, asks for two more.
 *
 * A host also owns the threads and their signals, and for those it calls the engine: it makes one
 * with a struct engine_mode, runs it by gates.h, and gets a thread out of it by interrupt.h.
 */
#pragma once

#include "soft/engine/bytes.h"

#define HOST_NO_MEMORY (-12) /* -ENOMEM */

struct code_map;
struct journal_mapping;

/* Zeroed memory that costs nothing until it is touched, or NULL. */
void *host_allocate(size_t bytes);
/* The same for an engine: near the program's own memory, and with a first page that faults. */
void *host_allocate_engine(size_t bytes);
/* `memory` may be NULL. */
void host_free(void *memory, size_t bytes);
/* Gives whole pages back; they read as zero afterwards. */
void host_discard(void *memory, size_t bytes);
/* A hint that every page is about to be written. */
void host_populate(const void *memory, size_t bytes);
/* How much this process may allocate; all ones if there is no limit. */
uint64_t host_memory_limit(void);
/* Makes memory executable as well. */
int host_allow_code(void *memory, size_t bytes);
/* Where that is refused: renews the memory, with an executable view of it in the next `bytes`. */
int host_map_two_views(uint8_t *memory, size_t bytes);
/* Puts a second view of shared memory at `place`. */
bool host_share(void *place, const void *shared, size_t bytes);
/* Puts zeroed memory of its own there again. */
void host_unshare(void *place, size_t bytes);

/* Whether the 8 bytes at `address` can be read. */
bool host_can_read(uint64_t address);
/* The mapping around `address`, or else its page. `inode` tells files apart, and is 0 for none. */
struct code_range host_find_code(struct code_map *map, uint64_t address, uint64_t *inode);
/* False if nothing is mapped at `address`, or if the system cannot be asked. */
bool host_describe_mapping(uint64_t address, struct journal_mapping *mapping);

int32_t host_process_id(void);
int32_t host_thread_id(void);
void host_yield(void);
/* Sleeps while the word has this value, for less than a second. Another process may wake it. */
void host_wait(uint32_t *word, uint32_t value, uint32_t nanoseconds);
void host_wake(uint32_t *word);

/* For short sections that other threads rarely want. */
struct spin_lock {
	uint32_t held;
};

static inline void spin_acquire(struct spin_lock *lock)
{
	while (__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE))
		host_yield();
}

static inline void spin_release(struct spin_lock *lock)
{
	__atomic_store_n(&lock->held, 0, __ATOMIC_RELEASE);
}
