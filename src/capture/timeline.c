/* The pages are in the program's memory, so nothing in them is trusted. */
#include "timeline.h"

#include <fcntl.h>
#include <unistd.h>

struct marked_thread {
	uint64_t file_id, thread_id;
	uint32_t number;
	uint32_t next_sequence;
};

int marks_start(struct mark_collector *collector, struct recording_writer *writer,
		struct launch *launch, const char *event, uint32_t quality)
{
	collector->writer = writer;
	collector->axis = event ? event : "time";
	collector->quality = quality;
	collector->threads.row_bytes = sizeof(struct marked_thread);

	int error = launch_open_mailbox(launch, TIMELINE_FOLDER_VARIABLE);
	if (error)
		return error;
	collector->mailbox = &launch->mailbox;
	return launch_put_variable(launch, TIMELINE_AXIS_VARIABLE "=%s", event ? event : "");
}

static uint32_t region_number(struct mark_collector *collector, const char *text, size_t bytes)
{
	char name[TARE_MAX_NAME_BYTES + 1] = "";
	struct recording_item item = { ITEM_REGION, .region.name = name };

	memcpy(name, text, bytes < TARE_MAX_NAME_BYTES ? bytes : TARE_MAX_NAME_BYTES);

	struct map_entry *region = map_entry(&collector->regions, map_hash(name, strlen(name)), 0);
	if (!region->link && !recording_write(collector->writer, &item))
		region->link = item.region.number;
	return region->link;
}

static uint32_t space_number(struct mark_collector *collector, uint32_t process_id)
{
	struct map_entry *space = map_entry(&collector->spaces, process_id, 0);

	if (!space->link)
		space->link =
			write_space(collector->writer,
				    (struct recording_space){ .process_id = (int32_t)process_id });
	return space->link;
}

static void write_spoilt_page(struct mark_collector *collector, uint32_t thread)
{
	write_loss(collector->writer, thread, LOSS_MARKS, 0);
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

	write_loss(collector->writer, thread, LOSS_MARKS, is_counted);
	collector->gaps += is_counted;
	collector->has_spoilt_pages |= !is_counted;
}

/* Gives the thread's number. A first page begins a new thread, even under a known id. */
static uint32_t take_thread(struct mark_collector *collector, uint64_t file_id,
			    struct timeline_page *page, bool *follows_gap)
{
	struct marked_thread *thread = map_get(&collector->threads, file_id, page->thread_id);

	*follows_gap = page->sequence && page->sequence != thread->next_sequence;
	thread->next_sequence = page->sequence + 1;
	page->thread_name[sizeof(page->thread_name) - 1] = '\0';
	if (!page->sequence || !thread->number)
		thread->number =
			write_thread(collector->writer, space_number(collector, page->process_id),
				     (int32_t)page->thread_id, page->thread_name);
	return thread->number;
}

static void write_lost_marks(struct mark_collector *collector)
{
	const struct lifeline_losses *losses = collector->mailbox->losses;

	if (count_lost_marks(collector) > collector->gaps)
		write_loss(collector->writer, 0, LOSS_MARKS,
			   count_lost_marks(collector) - collector->gaps);
	if (collector->threads.has_failed || collector->spaces.has_failed ||
	    collector->regions.has_failed)
		write_spoilt_page(collector, 0);
	if (losses && losses->has_unmarked_thread)
		write_loss(collector->writer, 0, LOSS_MARKS, 0);
	collector->has_lost_marks |= losses && (losses->marks || losses->has_unmarked_thread);
}

/* Gives how many marks the page has, or -1 if it makes no sense. */
static long read_marks(struct mark_collector *collector, const struct timeline_page *page,
		       struct recording_mark *marks)
{
	static const uint32_t kinds[] = { [TIMELINE_BEGIN] = MARK_BEGIN,
					  [TIMELINE_END] = MARK_END,
					  [TIMELINE_FRAME] = MARK_FRAME,
					  [TIMELINE_TAKEN_BACK] = MARK_TAKEN_BACK };
	static uint32_t regions[TIMELINE_PAGE_ENTRIES]; /* by the position of the name */
	long count = 0;

	memset(regions, 0, page->count * sizeof(*regions));
	for (uint32_t i = 0; i < page->count; i++) {
		const struct timeline_entry *entry = &page->entries[i];
		uint32_t region = entry->region < i ? regions[entry->region] : 0;

		if (entry->kind == TIMELINE_NAME && (uint64_t)entry->position < page->count - i) {
			regions[i] = region_number(collector, (const char *)(entry + 1),
						   (size_t)entry->position * sizeof(*entry));
			i += (uint32_t)entry->position;
			continue;
		}

		bool has_region =
			entry->kind == TIMELINE_BEGIN || entry->kind == TIMELINE_TAKEN_BACK;
		if (entry->kind >= ARRAY_COUNT(kinds) || !kinds[entry->kind] ||
		    (has_region && !region))
			return -1;
		marks[count++] =
			(struct recording_mark){ kinds[entry->kind], has_region ? region : 0,
						 entry->position };
	}
	return count;
}

static void write_page(struct mark_collector *collector, uint64_t file_id,
		       struct timeline_page *page)
{
	static struct recording_mark marks[TIMELINE_PAGE_ENTRIES];
	bool follows_gap;
	uint32_t thread = take_thread(collector, file_id, page, &follows_gap);
	long count = page->count <= TIMELINE_PAGE_ENTRIES ? read_marks(collector, page, marks) : -1;
	uint32_t flaw = page->flaw < FLAWS ? page->flaw : FLAW_READ_FAILED;

	if (count < 0)
		write_spoilt_page(collector, thread);
	else if (follows_gap)
		write_gap(collector, thread);
	collector->left_out += page->left_out;
	if (count <= 0)
		return;
	if (flaw_invalidates(flaw) || flaw == FLAW_MISSED)
		collector->flaw = flaw_worse(collector->flaw, flaw);
	if (flaw_invalidates(flaw)) {
		write_loss(collector->writer, thread, LOSS_MARKS, (uint64_t)count);
		return;
	}

	struct recording_item item = { .kind = ITEM_MARKS };
	item.marks = (struct recording_marks){ thread, collector->axis,
					       flaw_quality(flaw, collector->quality),
					       (size_t)count, marks };
	recording_write(collector->writer, &item);
}

static int collect_file(void *context, const char *name)
{
	static uint64_t words[TIMELINE_PAGE_BYTES / sizeof(uint64_t)];
	struct timeline_page *page = (struct timeline_page *)words;
	struct mark_collector *collector = context;
	int fd = openat(collector->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0)
		return 0;

	/* The header is read apart and first, since a thread may still be adding to the page. */
	bool has_header = read(fd, page, sizeof(*page)) == sizeof(*page);
	if (!collector->has_ended && !(has_header && page->is_finished)) {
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
	unlinkat(collector->folder, name, 0);
	return 0;
}

void marks_collect(struct mark_collector *collector, bool has_ended)
{
	if (!collector->mailbox)
		return;
	if (has_ended && mailbox_gather(collector->mailbox))
		collector->has_lost_marks = true;
	collector->has_ended = has_ended;
	collector->folder = open(collector->mailbox->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if ((collector->folder < 0 || mailbox_visit(collector->mailbox, collect_file, collector)) &&
	    has_ended)
		write_spoilt_page(collector, 0);
	if (collector->folder >= 0)
		close(collector->folder);
	if (has_ended)
		write_lost_marks(collector);
}

bool marks_note_fault(const struct mark_collector *collector, struct notes *notes)
{
	struct text note = { 0 };
	char reason[REASON_BYTES];
	char number[NUMBER_BYTES];

	if (collector->has_lost_marks || collector->has_spoilt_pages) {
		text_add(&note, "Part of the timeline was lost");
		if (count_lost_marks(collector))
			text_printf(&note, ": %s marks",
				    text_number(number, (int64_t)count_lost_marks(collector)));
		text_add(&note,
			 "; set TMPDIR to a folder with room, which the program can reach and "
			 "leaves alone.");
	} else if (collector->flaw) {
		flaw_describe(collector->flaw, 0, reason);
		text_printf(&note, "Part of the timeline is left out: %s.", reason);
	} else if (collector->left_out) {
		text_printf(&note, "Regions whose set does not count '%s' are not on the timeline.",
			    collector->axis);
	}

	bool has_fault = note.length;
	notes_take(notes, &note);
	return has_fault;
}

void marks_free(struct mark_collector *collector)
{
	map_clear(&collector->threads);
	map_clear(&collector->spaces);
	map_clear(&collector->regions);
}
