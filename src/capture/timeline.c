/* The pages are in the program's memory, so nothing in them is trusted. */
#include "timeline.h"

#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <unistd.h>

struct marked_region {
	uint32_t number;
	char name[TARE_MAX_NAME_BYTES + 1];
};

struct page_buffers {
	uint64_t page[TIMELINE_PAGE_BYTES / sizeof(uint64_t)];
	uint32_t regions[TIMELINE_PAGE_ENTRIES]; /* by the position of the name */
	struct recording_mark marks[TIMELINE_PAGE_ENTRIES];
};

int marks_start(struct mark_collector *collector, struct recording_writer *writer,
		struct launch *launch, const char *event, uint32_t quality)
{
	collector->writer = writer;
	collector->axis = event ? event : "time";
	collector->quality = quality;
	collector->buffers = malloc(sizeof(*collector->buffers));

	int error = collector->buffers ? launch_open_mailbox(launch, TIMELINE_FOLDER_VARIABLE)
				       : fail_out_of_memory();
	if (error)
		return error;
	collector->mailbox = &launch->mailbox;
	return launch_put_variable(launch, TIMELINE_AXIS_VARIABLE "=%s", event ? event : "");
}

static int compare_regions(const void *a, const void *b)
{
	return strcmp(((const struct marked_region *)a)->name,
		      ((const struct marked_region *)b)->name);
}

/* 0 if there is no memory. */
static uint32_t region_number(struct mark_collector *collector, const char *name, size_t bytes)
{
	struct marked_region *region = calloc(1, sizeof(*region));

	if (!region)
		return 0;
	memcpy(region->name, name, bytes < TARE_MAX_NAME_BYTES ? bytes : TARE_MAX_NAME_BYTES);

	struct marked_region **found = tsearch(region, &collector->regions, compare_regions);
	if (!found || *found != region) {
		free(region);
		return found ? (*found)->number : 0;
	}

	struct recording_item item = { ITEM_REGION, .region.name = region->name };
	recording_write(collector->writer, &item);
	return region->number = item.region.number;
}

static uint32_t space_number(struct mark_collector *collector, uint32_t process_id)
{
	struct recording_item item = { ITEM_SPACE, .space.process_id = (int32_t)process_id };

	for (size_t i = collector->processes.count; i-- > 0;)
		if (collector->processes.items[i].process_id == process_id)
			return collector->processes.items[i].space;
	recording_write(collector->writer, &item);
	(void)ARRAY_ADD(collector->processes,
			(struct marked_process){ process_id, item.space.number });
	return item.space.number;
}

/* NULL if there is no memory. */
static struct marked_thread *thread_of(struct mark_collector *collector, uint64_t file_id,
				       struct timeline_page *page)
{
	struct marked_thread thread = { file_id, page->thread_id, 0, 0 };

	/* Pages come in the order of their threads' beginnings, so it is most likely the last. */
	for (size_t i = collector->threads.count; page->sequence && i-- > 0;)
		if (collector->threads.items[i].file_id == file_id &&
		    collector->threads.items[i].thread_id == page->thread_id)
			return &collector->threads.items[i];
	page->thread_name[sizeof(page->thread_name) - 1] = '\0';

	struct recording_item item = { ITEM_THREAD,
				       .thread = { 0, space_number(collector, page->process_id),
						   (int32_t)page->thread_id, page->thread_name } };
	recording_write(collector->writer, &item);
	thread.number = item.thread.number;
	if (!ARRAY_ADD(collector->threads, thread))
		return NULL;
	return &collector->threads.items[collector->threads.count - 1];
}

static void write_loss(struct mark_collector *collector, uint32_t thread, uint64_t count)
{
	recording_write(
		collector->writer,
		&(struct recording_item){ ITEM_LOSS, .loss = { thread, LOSS_MARKS, count } });
}

static void write_spoilt_page(struct mark_collector *collector, uint32_t thread)
{
	write_loss(collector, thread, 0);
	collector->has_spoilt_pages = true;
}

static uint64_t count_lost_marks(const struct mark_collector *collector)
{
	return collector->mailbox->losses ? collector->mailbox->losses->marks : 0;
}

/* The program counts what it loses, but not by thread. So the rest is written at the end. */
static void write_gap(struct mark_collector *collector, uint32_t thread)
{
	bool is_counted = collector->gaps < count_lost_marks(collector);

	write_loss(collector, thread, is_counted);
	collector->gaps += is_counted;
	collector->has_spoilt_pages |= !is_counted;
}

static void write_lost_marks(struct mark_collector *collector)
{
	const struct lifeline_losses *losses = collector->mailbox->losses;

	if (count_lost_marks(collector) > collector->gaps)
		write_loss(collector, 0, count_lost_marks(collector) - collector->gaps);
	if (losses && losses->has_unmarked_thread)
		write_loss(collector, 0, 0);
	collector->has_lost_marks |= losses && (losses->marks || losses->has_unmarked_thread);
}

/* Gives how many marks the page has, or -1 if it makes no sense. */
static long read_marks(struct mark_collector *collector, const struct timeline_page *page)
{
	static const uint32_t kinds[] = { [TIMELINE_BEGIN] = MARK_BEGIN,
					  [TIMELINE_END] = MARK_END,
					  [TIMELINE_FRAME] = MARK_FRAME,
					  [TIMELINE_TAKEN_BACK] = MARK_TAKEN_BACK };
	struct page_buffers *buffers = collector->buffers;
	long count = 0;

	memset(buffers->regions, 0, page->count * sizeof(*buffers->regions));
	for (uint32_t i = 0; i < page->count; i++) {
		const struct timeline_entry *entry = &page->entries[i];
		uint32_t region = entry->region < i ? buffers->regions[entry->region] : 0;

		if (entry->kind == TIMELINE_NAME && (uint64_t)entry->position < page->count - i) {
			buffers->regions[i] =
				region_number(collector, (const char *)(entry + 1),
					      (size_t)entry->position * sizeof(*entry));
			i += (uint32_t)entry->position;
			continue;
		}

		bool has_region =
			entry->kind == TIMELINE_BEGIN || entry->kind == TIMELINE_TAKEN_BACK;
		if (entry->kind >= ARRAY_COUNT(kinds) || !kinds[entry->kind] ||
		    (has_region && !region))
			return -1;
		buffers->marks[count++] =
			(struct recording_mark){ kinds[entry->kind], has_region ? region : 0,
						 entry->position };
	}
	return count;
}

static void write_page(struct mark_collector *collector, uint64_t file_id,
		       struct timeline_page *page)
{
	struct marked_thread *thread = thread_of(collector, file_id, page);
	long count = page->count <= TIMELINE_PAGE_ENTRIES ? read_marks(collector, page) : -1;
	uint32_t flaw = page->flaw < FLAWS ? page->flaw : FLAW_READ_FAILED;

	if (!thread || count < 0)
		write_spoilt_page(collector, thread ? thread->number : 0);
	else if (page->sequence != thread->next_sequence)
		write_gap(collector, thread->number);
	if (!thread)
		return;
	thread->next_sequence = page->sequence + 1;
	collector->left_out += page->left_out;
	if (count <= 0)
		return;
	if (flaw_invalidates(flaw) || flaw == FLAW_MISSED)
		collector->flaw = flaw_worse(collector->flaw, flaw);
	if (flaw_invalidates(flaw)) {
		write_loss(collector, thread->number, (uint64_t)count);
		return;
	}

	struct recording_item item = { .kind = ITEM_MARKS };
	item.marks = (struct recording_marks){ thread->number, collector->axis,
					       flaw_quality(flaw, collector->quality),
					       (size_t)count, collector->buffers->marks };
	recording_write(collector->writer, &item);
}

struct collection {
	struct mark_collector *collector;
	int folder;
	bool has_ended;
};

static int collect_file(void *context, const char *name)
{
	const struct collection *collection = context;
	struct mark_collector *collector = collection->collector;
	struct timeline_page *page = (struct timeline_page *)collector->buffers->page;
	int fd = openat(collection->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0)
		return 0;

	/* The header is read apart and first, since a thread may still be adding to the page. */
	bool has_header = read(fd, page, sizeof(*page)) == sizeof(*page);
	if (!collection->has_ended && !(has_header && page->is_finished)) {
		close(fd);
		return 0;
	}

	size_t rest = TIMELINE_PAGE_BYTES - sizeof(*page);
	bool is_whole = has_header && read(fd, page->entries, rest) == (ssize_t)rest;
	if (is_whole && page->magic == TIMELINE_MAGIC)
		write_page(collector, strtoull(name, NULL, 16), page);
	else if (is_whole ? page->magic : !count_lost_marks(collector))
		write_spoilt_page(collector, 0);
	/* A page for which there was no room is left empty. */
	collector->has_lost_marks |= !has_header;
	close(fd);
	unlinkat(collection->folder, name, 0);
	return 0;
}

void marks_collect(struct mark_collector *collector, bool has_ended)
{
	if (!collector->mailbox)
		return;
	if (has_ended && mailbox_gather(collector->mailbox))
		collector->has_lost_marks = true;

	int folder = open(collector->mailbox->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct collection collection = { collector, folder, has_ended };
	if ((folder < 0 || mailbox_visit(collector->mailbox, collect_file, &collection)) &&
	    has_ended)
		write_spoilt_page(collector, 0);
	if (folder >= 0)
		close(folder);
	if (has_ended)
		write_lost_marks(collector);
}

bool marks_find_fault(const struct mark_collector *collector, struct text *note)
{
	char reason[REASON_BYTES];
	char number[NUMBER_BYTES];

	if (collector->has_lost_marks || collector->has_spoilt_pages) {
		text_add(note, "Part of the timeline was lost");
		if (count_lost_marks(collector))
			text_printf(note, ": %s marks",
				    text_number(number, (int64_t)count_lost_marks(collector)));
		text_add(note,
			 "; set TMPDIR to a folder with room, which the program can reach and "
			 "leaves alone.");
	} else if (collector->flaw) {
		flaw_describe(collector->flaw, 0, reason);
		text_printf(note, "Part of the timeline is left out: %s.", reason);
	} else if (collector->left_out) {
		text_printf(note, "Regions whose set does not count '%s' are not on the timeline.",
			    collector->axis);
	}
	return note->length;
}

void marks_free(struct mark_collector *collector)
{
	tdestroy(collector->regions, free);
	free(collector->threads.items);
	free(collector->processes.items);
	free(collector->buffers);
}
