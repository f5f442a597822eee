/*
 * Address spaces and their mappings. Each journal tells of the mappings that it uses, and may be
 * read well behind another, so each has its own stamp. That moves only when code takes other code's
 * place.
 */
#include "stream.h"

struct known_mapping {
	struct range range;
	uint64_t stamp;
	uint64_t content; /* equal for views of one file at one place, and for anonymous memory */
};

/* A later image of the same process means that the earlier one's threads are gone. */
static void close_former_images(const struct stream *stream)
{
	const struct collector *collector = stream->collector;

	for (uint32_t i = 0; i < collector->capacity && i < collector->pool->used; i++) {
		struct journal *other = journal_at(collector->pool, i);

		if (__atomic_load_n(&collector->pool->states[i], __ATOMIC_ACQUIRE) ==
			    JOURNAL_OPEN &&
		    other->owner.id == stream->owner.id && stream->owner.namespace_inode &&
		    other->owner.namespace_inode == stream->owner.namespace_inode &&
		    other->owner.space < stream->owner.space && !other->is_lent)
			other->is_closed = true;
	}
}

static struct space *add_space(const struct stream *stream, const struct recording_origin *parent)
{
	const struct recording_space described = { 0, stream->owner.id, parent ? parent->space : 0,
						   parent ? parent->stamp : 0, stream->executable };
	struct space *space = calloc(1, sizeof(*space));

	if (!space)
		return NULL;
	space->serial = stream->owner.space;
	space->number = write_space(stream->collector->writer, described);
	space->next = stream->collector->spaces;
	close_former_images(stream);
	return stream->collector->spaces = space;
}

bool spaces_join(struct stream *stream, const struct recording_origin *parent)
{
	struct space *space = stream->collector->spaces;

	while (space && space->serial != stream->owner.space)
		space = space->next;
	stream->space = space ? space : add_space(stream, parent);
	if (!stream->space)
		return stream_run_out_of_memory(stream);
	stream->space->users++;
	stream->origin.space = stream->space->number;
	return true;
}

void spaces_leave(struct stream *stream)
{
	struct space **link = &stream->collector->spaces;

	if (!stream->space || --stream->space->users)
		return;
	while (*link != stream->space)
		link = &(*link)->next;
	*link = stream->space->next;
	parked_free(&stream->space->parked);
	free(stream->space->mappings.items);
	free(stream->space);
}

static uint64_t content_of(const struct journal_mapping *mapping)
{
	uint64_t hash = (mapping->start - mapping->file_offset) * 31 + mapping->inode;

	if (recording_mapping_kind(mapping->path) == MAPPING_ANONYMOUS)
		return 0;
	return map_mix(map_hash(mapping->path, strlen(mapping->path)), hash) | 1;
}

static bool overlaps(struct range a, struct range b)
{
	return a.start < b.end && b.start < a.end;
}

static bool covers(struct range a, struct range b)
{
	return a.start <= b.start && a.end >= b.end;
}

/* Sets the stamp of `added`. False if the recording has this mapping in force already. */
static bool place(struct space *space, struct known_mapping *added)
{
	bool replaces = false;
	size_t kept = 0;

	for (size_t i = space->mappings.count; i-- > 0;) {
		const struct known_mapping *known = &space->mappings.items[i];

		if (!overlaps(known->range, added->range))
			continue;
		replaces |= known->content != added->content;
		added->stamp = known->stamp > added->stamp ? known->stamp : added->stamp;
		if (!replaces && covers(known->range, added->range))
			return false;
	}
	if (replaces)
		added->stamp = ++space->clock;
	foreach (known, space->mappings)
		if (!covers(added->range, known->range))
			space->mappings.items[kept++] = *known;
	space->mappings.items[kept] = *added;
	space->mappings.count = kept + 1;
	return true;
}

bool spaces_take_mapping(struct stream *stream, const struct journal_mapping *mapping)
{
	struct known_mapping added = { { mapping->start, mapping->end }, 0, content_of(mapping) };
	struct space *space = stream->space;
	bool was_in_use = false;
	bool was_told = false;

	if (mapping->start >= mapping->end)
		return stream_break(stream);
	if (!ARRAY_RESERVE(space->mappings, space->mappings.count + 1))
		return stream_run_out_of_memory(stream);
	if (place(space, &added))
		write_mapping(stream->collector->writer,
			      (struct recording_mapping){
				      space->number, .stamp = added.stamp, .start = mapping->start,
				      .end = mapping->end, .file_offset = mapping->file_offset,
				      .path = mapping->path });
	foreach (told, stream->told) {
		was_in_use |= overlaps(*told, added.range);
		was_told |= covers(*told, added.range);
	}
	if (!was_told && !ARRAY_ADD(stream->told, added.range))
		return stream_run_out_of_memory(stream);
	if (added.stamp <= stream->origin.stamp)
		return true;
	/* Otherwise the branch that led here, which has been read, gets the new stamp too. */
	if (was_in_use)
		stream_settle(stream);
	calls_forget_numbers(&stream->calls);
	stream->origin.stamp = added.stamp;
	return true;
}
