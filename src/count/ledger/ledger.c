#include "ledger.h"

#include "lifeline.h"
#include "os/clock.h"
#include "os/memory.h"
#include "os/process.h"
#include "timeline_page.h"

#include <inttypes.h>
#include <stdio.h>

/* NOLINTBEGIN(misc-redundant-expression) */
_Static_assert(SPARE_PAGE_BYTES == LEDGER_CHUNK_BYTES, "a spare page stands in for a chunk");
_Static_assert(SPARE_PAGE_BYTES == TIMELINE_PAGE_BYTES, "and for a timeline's page");
/* NOLINTEND(misc-redundant-expression) */

void *shared_page_map(const char *directory, uint64_t *file_id, uint32_t owner, uint32_t number,
		      bool *is_lost)
{
	bool is_file_made = false;
	char name[SPARE_NAME_BYTES];

	/* By name, the files are in the order of their making, with each series together. */
	if (!number)
		*file_id = (uint64_t)os_time_ns();
	snprintf(name, sizeof(name), "%016" PRIx64 "-%08x.%08x", *file_id, owner, number);

	void *page =
		directory ? os_map_file(SPARE_PAGE_BYTES, directory, name, &is_file_made) : NULL;
	if (!page && directory && !is_file_made)
		page = lifeline_take_page(directory, name);
	*is_lost = !page;
	return page ? page : os_map(SPARE_PAGE_BYTES);
}

static struct chunk *add_chunk(struct ledger *ledger)
{
	/* The command could not make sense of a chunk that came after a missing one. */
	struct chunk *chunk =
		shared_page_map(ledger->is_cut_off ? NULL : ledger->directory, &ledger->file_id,
				os_process_id(), ledger->chunk_count, &ledger->is_cut_off);

	if (!chunk)
		return NULL;
	chunk->version = LEDGER_VERSION_WITH_LISTS;
	chunk->used_bytes = sizeof(*chunk);
	chunk->magic = LEDGER_MAGIC;
	if (ledger->last)
		ledger->last->next = chunk;
	else
		ledger->first = chunk;
	ledger->chunk_count++;
	return ledger->last = chunk;
}

void *ledger_append(struct ledger *ledger, size_t bytes)
{
	struct chunk *chunk = ledger->last;

	if (!chunk || chunk->used_bytes + bytes > LEDGER_CHUNK_BYTES)
		chunk = add_chunk(ledger);
	if (!chunk)
		return NULL;

	struct record *record = (void *)((char *)chunk + chunk->used_bytes);
	record->bytes = (uint32_t)bytes;
	__atomic_store_n(&chunk->used_bytes, chunk->used_bytes + record->bytes, __ATOMIC_RELEASE);
	return record;
}

void ledger_tell_of_loss(void)
{
	static bool has_told;
	const char *directory = os_environment(LEDGER_DIRECTORY_VARIABLE);
	bool is_made = false;

	if (__atomic_exchange_n(&has_told, true, __ATOMIC_RELAXED))
		return;

	void *byte = directory ? os_map_file(1, directory, "0", &is_made) : NULL;
	if (byte)
		os_unmap(byte, 1);
	if (!is_made)
		lifeline_tell_lost_region(NULL);
}

void ledger_clear(struct ledger *ledger)
{
	while (ledger->first) {
		struct chunk *chunk = ledger->first;

		/* After a fork, the last chunk's link is the parent's to write. */
		ledger->first = chunk == ledger->last ? NULL : chunk->next;
		os_unmap(chunk, LEDGER_CHUNK_BYTES);
	}
	*ledger = (struct ledger){ .directory = ledger->directory };
}
