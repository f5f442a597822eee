#include "sampler.h"

#define MISC_HAS_BUILD_ID (1u << 14)

struct fork_record {
	struct perf_event_header header;
	uint32_t process_id, parent_process_id;
	uint32_t thread_id, parent_thread_id;
};

struct name_record {
	struct perf_event_header header;
	uint32_t process_id, thread_id;
	char name[];
};

struct mapping_record {
	struct perf_event_header header;
	uint32_t process_id, thread_id;
	uint64_t start, bytes, file_offset;
	uint8_t build_id_bytes, reserved[3];
	uint8_t build_id[20];
	uint32_t protection, flags;
	char path[];
};

static bool are_known(uint32_t process_id, uint32_t thread_id)
{
	return process_id < MAX_TASK_ID && thread_id < MAX_TASK_ID;
}

static uint32_t add_space(struct sampler *sampler, uint32_t process_id, uint32_t parent)
{
	const struct recording_space space = { 0, (int32_t)process_id, parent, sampler->stamp,
					       NULL };

	return sampler->space_by_process[process_id] = write_space(sampler->writer, space);
}

static uint32_t space_of(struct sampler *sampler, uint32_t process_id)
{
	uint32_t space = sampler->space_by_process[process_id];

	return space ? space : add_space(sampler, process_id, 0);
}

static uint32_t add_thread(struct sampler *sampler, uint32_t process_id, uint32_t thread_id,
			   const char *name)
{
	struct sampled_thread thread = { .space = space_of(sampler, process_id) };

	snprintf(thread.name, sizeof(thread.name), "%s", name);

	uint32_t number =
		write_thread(sampler->writer, thread.space, (int32_t)thread_id, thread.name);
	sampler->lacks_memory |= !ARRAY_RESERVE(sampler->threads, number + 1);
	if (!number || number >= sampler->threads.capacity)
		return 0;
	sampler->threads.items[number] = thread;
	sampler->thread_count++;
	return sampler->thread_by_id[thread_id] = number;
}

uint32_t sampler_find_thread(const struct sampler *sampler, uint32_t thread_id)
{
	return are_known(0, thread_id) ? sampler->thread_by_id[thread_id] : 0;
}

uint32_t sampler_thread(struct sampler *sampler, uint32_t process_id, uint32_t thread_id)
{
	if (!are_known(process_id, thread_id))
		return 0;

	uint32_t thread = sampler->thread_by_id[thread_id];
	if (thread && sampler->threads.items[thread].space == sampler->space_by_process[process_id])
		return thread;
	return add_thread(sampler, process_id, thread_id, "");
}

/* It keeps its number, since samples may still come while the kernel takes it down. */
static void end_thread(struct sampler *sampler, uint32_t thread_id)
{
	struct recording_item item = { ITEM_THREAD_END, .thread_end.origin.stamp = sampler->stamp };

	item.thread_end.origin.thread = sampler->thread_by_id[thread_id];
	if (item.thread_end.origin.thread)
		recording_write(sampler->writer, &item);
}

static void take_fork(struct sampler *sampler, const struct fork_record *record)
{
	uint32_t parent =
		sampler_thread(sampler, record->parent_process_id, record->parent_thread_id);

	if (!are_known(record->process_id, record->thread_id))
		return;
	if (record->process_id != record->parent_process_id)
		add_space(sampler, record->process_id,
			  parent ? sampler->threads.items[parent].space : 0);
	add_thread(sampler, record->process_id, record->thread_id,
		   parent ? sampler->threads.items[parent].name : "");
}

static void take_name(struct sampler *sampler, const struct name_record *record)
{
	if (!are_known(record->process_id, record->thread_id))
		return;
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		end_thread(sampler, record->thread_id);
		add_space(sampler, record->process_id, 0);
		add_thread(sampler, record->process_id, record->thread_id, record->name);
		return;
	}

	uint32_t thread = sampler_thread(sampler, record->process_id, record->thread_id);
	if (!thread)
		return;
	snprintf(sampler->threads.items[thread].name, TASK_NAME_BYTES, "%s", record->name);
	write_thread_name(sampler->writer, thread, record->name);
}

static void take_mapping(struct sampler *sampler, const struct mapping_record *record)
{
	struct recording_mapping mapping = { .start = record->start,
					     .end = record->start + record->bytes,
					     .file_offset = record->file_offset,
					     .path = record->path };

	if (!are_known(record->process_id, 0) || mapping.end <= mapping.start)
		return;
	mapping.space = space_of(sampler, record->process_id);
	mapping.stamp = ++sampler->stamp;
	/* This one is of the very file that was mapped, whatever has its name by now. */
	if (record->header.misc & MISC_HAS_BUILD_ID &&
	    record->build_id_bytes <= sizeof(record->build_id)) {
		mapping.build_id_bytes = record->build_id_bytes;
		memcpy(mapping.build_id, record->build_id, record->build_id_bytes);
	}
	write_mapping(sampler->writer, mapping);
}

static bool has_string_at(const struct perf_event_header *record, size_t offset)
{
	return record->size > offset &&
	       memchr((const char *)record + offset, '\0', record->size - offset);
}

void sampler_take_task_record(struct sampler *sampler, const struct perf_event_header *record)
{
	const struct fork_record *task = (const struct fork_record *)record;

	if (record->type == PERF_RECORD_FORK)
		take_fork(sampler, task);
	else if (record->type == PERF_RECORD_EXIT && are_known(0, task->thread_id))
		end_thread(sampler, task->thread_id);
	else if (record->type == PERF_RECORD_COMM &&
		 has_string_at(record, sizeof(struct name_record)))
		take_name(sampler, (const struct name_record *)record);
	else if (record->type == PERF_RECORD_MMAP2 &&
		 has_string_at(record, sizeof(struct mapping_record)))
		take_mapping(sampler, (const struct mapping_record *)record);
}
