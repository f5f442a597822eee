/*
 * Finds a region's engine from an address, for signal handlers. They cannot use thread-local
 * storage, which a thread may lack or share with its vfork child, nor wait for a lock.
 */
#pragma once

#include "soft/hosts/linux/kernel.h"

struct soft_region;

/* It is never freed, only used again. */
struct registration {
	struct registration *next;
	struct soft_region *region; /* NULL while it is free */
	uint64_t start;		    /* of the engine's mapping, or 0 */
	uint64_t bytes;
	uint64_t clone_stubs; /* their page, or 0 */
	uint64_t frame;	      /* of the handler that last took the thread from it, or 0 */
	int64_t thread_id;    /* of that thread */
	uint64_t owner;	      /* the FS base of the thread that has acquired it, or 0 */
};

extern struct registration *registry_first __attribute__((visibility("hidden")));

/* NULL means out of memory. */
struct registration *registry_add(struct soft_region *region, uint64_t start, uint64_t bytes);
void registry_remove(struct registration *registration);
/* The one whose memory holds an address that this thread is using, or NULL. */
struct soft_region *registry_find(uint64_t address);
bool registry_has_owner(uint64_t fs_base);

/* Notes that this thread leaves the engine for the handler with this frame. */
void registry_suspend(struct registration *registration, uint64_t frame);
/* The one that this thread left for that handler, or NULL. It is given only once. */
struct soft_region *registry_resume(uint64_t frame);
