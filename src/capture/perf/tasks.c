#include "sampler.h"

#include <stdio.h>

#define MAX_TASK_ID (1u << 22) /* the kernel's PID_MAX_LIMIT */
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

/* These take memory only where they are used. */
bool sampler_tasks_create(struct sampler *sampler)
{
	sampler->space_by_process = calloc(MAX_TASK_ID, sizeof(uint32_t));
	sampler->thread_by_id = calloc(MAX_TASK_ID, sizeof(uint32_t));
	return sampler->space_by_process && sampler->thread_by_id;
}

void sampler_tasks_destroy(struct sampler *sampler)
{
	free(sampler->space_by_process);
	free(sampler->thread_by_id);
	free(sampler->threads.items);
}

static bool are_known(uint32_t process_id, uint32_t thread_id)
{
	return process_id < MAX_TASK_ID && thread_id < MAX_TASK_ID;
}

static uint32_t add_space(struct sampler *sampler, uint32_t process_id, uint32_t parent)
{
	struct recording_item item = { ITEM_SPACE, .space = { 0, (int32_t)process_id, parent,
							      sampler->stamp, NULL } };

	recording_write(sampler->writer, &item);
	return sampler->space_by_process[process_id] = item.space.number;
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
	struct recording_item item = { ITEM_THREAD, .thread = { 0, thread.space, (int32_t)thread_id,
								thread.name } };

	snprintf(thread.name, sizeof(thread.name), "%s", name);
	if (recording_write(sampler->writer, &item))
		return 0;
	if (!ARRAY_RESERVE(sampler->threads, item.thread.number + 1)) {
		sampler->lacks_memory = true;
		return 0;
	}
	sampler->threads.items[item.thread.number] = thread;
	sampler->thread_count++;
	return sampler->thread_by_id[thread_id] = item.thread.number;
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
	recording_write(
		sampler->writer,
		&(struct recording_item){ ITEM_THREAD_NAME,
					  .thread = { .number = thread, .name = record->name } });
}

static void take_mapping(struct sampler *sampler, const struct mapping_record *record)
{
	struct recording_item item = { .kind = ITEM_MAPPING };
	struct recording_mapping *mapping = &item.mapping;

	if (!are_known(record->process_id, 0) || record->start + record->bytes <= record->start)
		return;
	*mapping = (struct recording_mapping){
		.space = space_of(sampler, record->process_id),
		.kind = recording_mapping_kind(record->path),
		.stamp = ++sampler->stamp,
		.start = record->start,
		.end = record->start + record->bytes,
	};
	if (mapping->kind != MAPPING_ANONYMOUS)
		mapping->path = record->path;
	if (mapping->kind == MAPPING_FILE)
		mapping->file_offset = record->file_offset;
	/* This one is of the very file that was mapped, whatever has its name by now. */
	if (record->header.misc & MISC_HAS_BUILD_ID &&
	    record->build_id_bytes <= sizeof(record->build_id)) {
		mapping->build_id_bytes = record->build_id_bytes;
		memcpy(mapping->build_id, record->build_id, record->build_id_bytes);
	}
	recording_identify_mapping(mapping);
	recording_write(sampler->writer, &item);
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
