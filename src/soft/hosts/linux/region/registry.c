#include "registry.h"

#include "entries.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define EXCHANGE_IF(place, expected, value)                                                        \
	__atomic_compare_exchange_n(&(place), expected, value, false, __ATOMIC_ACQ_REL,            \
				    __ATOMIC_ACQUIRE)

_Static_assert(offsetof(struct registration, next) == REGISTRATION_NEXT &&
		       offsetof(struct registration, start) == REGISTRATION_START &&
		       offsetof(struct registration, bytes) == REGISTRATION_BYTES &&
		       offsetof(struct registration, clone_stubs) == REGISTRATION_CLONE_STUBS,
	       "entries.S walks the list");

struct registration *registry_first;

static bool add_free_entries(void)
{
	const size_t count = PAGE_BYTES / sizeof(struct registration);
	struct registration *entries = host_allocate(PAGE_BYTES);

	if (!entries)
		return false;
	for (size_t i = 0; i + 1 < count; i++)
		entries[i].next = &entries[i + 1];
	while (!EXCHANGE_IF(registry_first, &entries[count - 1].next, entries))
		continue;
	return true;
}

struct registration *registry_add(struct soft_region *region, uint64_t start, uint64_t bytes)
{
	do {
		for (struct registration *entry = LOAD(registry_first); entry;
		     entry = entry->next) {
			struct soft_region *none = NULL;

			if (LOAD(entry->region) || !EXCHANGE_IF(entry->region, &none, region))
				continue;
			STORE(entry->bytes, bytes);
			STORE(entry->start, start);
			return entry;
		}
	} while (add_free_entries());
	return NULL;
}

void registry_remove(struct registration *registration)
{
	STORE(registration->bytes, 0);
	STORE(registration->start, 0);
	STORE(registration->region, NULL);
}

struct soft_region *registry_find(uint64_t address)
{
	for (struct registration *entry = LOAD(registry_first); entry; entry = entry->next) {
		uint64_t start = LOAD(entry->start);
		uint64_t stubs = LOAD(entry->clone_stubs);

		/* The second look is for an entry that another thread was changing. */
		if ((start && address - start < LOAD(entry->bytes) &&
		     start == LOAD(entry->start)) ||
		    (stubs && stubs == page_floor(address)))
			return entry->region;
	}
	return NULL;
}

bool registry_has_owner(uint64_t fs_base)
{
	for (struct registration *entry = LOAD(registry_first); entry && fs_base;
	     entry = entry->next)
		if (LOAD(entry->owner) == fs_base)
			return true;
	return false;
}

static bool take_frame(struct registration *entry, uint64_t frame)
{
	return LOAD(entry->frame) == frame && EXCHANGE_IF(entry->frame, &frame, 0);
}

void registry_suspend(struct registration *registration, uint64_t frame)
{
	/* An earlier handler that had its frame there has jumped away. */
	for (struct registration *entry = LOAD(registry_first); entry; entry = entry->next)
		take_frame(entry, frame);
	registration->thread_id = KERNEL(__NR_gettid);
	STORE(registration->frame, frame);
}

struct soft_region *registry_resume(uint64_t frame)
{
	/* A handler may fork, or switch contexts and be resumed by another thread. */
	for (struct registration *entry = LOAD(registry_first); entry; entry = entry->next)
		if (LOAD(entry->frame) == frame && entry->thread_id == KERNEL(__NR_gettid) &&
		    take_frame(entry, frame))
			return entry->region;
	return NULL;
}
