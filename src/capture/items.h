/*
 * The items that every backend writes alike. A failure sticks to the writer, and from then on the
 * numbers that these give are 0.
 */
#pragma once

#include "base/notes.h"
#include "recording/writer/writer.h"

static inline uint32_t write_space(struct recording_writer *writer, struct recording_space space)
{
	struct recording_item item = { ITEM_SPACE, .space = space };

	return recording_write(writer, &item) ? 0 : item.space.number;
}

static inline uint32_t write_thread(struct recording_writer *writer, uint32_t space, int32_t id,
				    const char *name)
{
	struct recording_item item = { ITEM_THREAD, .thread = { 0, space, id, name } };

	return recording_write(writer, &item) ? 0 : item.thread.number;
}

static inline void write_thread_name(struct recording_writer *writer, uint32_t thread,
				     const char *name)
{
	recording_write(writer, &(struct recording_item){ ITEM_THREAD_NAME,
							  .thread = { thread, .name = name } });
}

/* Its path is the kernel's name for it, which tells its kind and leads to its file. */
static inline void write_mapping(struct recording_writer *writer, struct recording_mapping mapping)
{
	mapping.kind = recording_mapping_kind(mapping.path);
	if (mapping.kind != MAPPING_FILE)
		mapping.file_offset = 0;
	recording_identify_mapping(&mapping);
	recording_write(writer, &(struct recording_item){ ITEM_MAPPING, .mapping = mapping });
}

static inline void write_loss(struct recording_writer *writer, uint32_t thread, enum loss_kind kind,
			      uint64_t count)
{
	recording_write(writer,
			&(struct recording_item){ ITEM_LOSS, .loss = { thread, kind, count } });
}

static inline void write_notes(struct recording_writer *writer, const struct notes *notes)
{
	foreach (sentence, notes->sentences)
		recording_write(writer, &(struct recording_item){ ITEM_NOTE, .note = *sentence });
}
