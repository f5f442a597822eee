/*
 * A thread may map a library on one CPU and run it on another, so the rings' records are merged by
 * time. The rings are read one after another, and a record may reach one that has just been read.
 * So only those no newer than the previous round's newest are sure to have nothing before them.
 */
#include "sampler.h"

#define WORD_BYTES sizeof(uint64_t)
#define NO_RECORD UINT64_MAX
#define SAMPLE_BYTES_BESIDE_STACK 4096u

/* The most that the kernel writes at once. */
static size_t largest_write(const struct sampler *sampler)
{
	if (is_trace(sampler))
		return STORE_BATCH_BRANCHES * (sizeof(struct sample_start) + WORD_BYTES);
	return sampler->stack_bytes + SAMPLE_BYTES_BESIDE_STACK;
}

static void copy_out(struct sampler *sampler, struct ring *ring)
{
	const char *data = (const char *)ring->control + PAGE_BYTES;
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	size_t bytes = head - ring->control->data_tail;
	size_t start = ring->control->data_tail % sampler->ring_bytes;
	size_t first = bytes < sampler->ring_bytes - start ? bytes : sampler->ring_bytes - start;

	if (!bytes)
		return;
	if (ARRAY_RESERVE(ring->queue, ring->queue.count + bytes / WORD_BYTES)) {
		char *end = (char *)(ring->queue.items + ring->queue.count);

		memcpy(end, data + start, first);
		memcpy(end + first, data, bytes - first);
		ring->queue.count += bytes / WORD_BYTES;
	} else {
		sampler->lacks_memory = true;
	}
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_SEQ_CST);

	/* The kernel may have gone on filling it meanwhile. */
	uint64_t later_head = __atomic_load_n(&ring->control->data_head, __ATOMIC_SEQ_CST);
	if (later_head - head + bytes + largest_write(sampler) >= sampler->ring_bytes)
		ring->full_head = later_head;
}

/* NULL at the end of the queue. */
static const struct perf_event_header *record_at(const struct ring *ring, size_t word)
{
	if (word >= ring->queue.count)
		return NULL;

	const struct perf_event_header *record = (const void *)&ring->queue.items[word];
	bool is_whole = record->size >= sizeof(*record) &&
			record->size / WORD_BYTES <= ring->queue.count - word;
	return is_whole ? record : NULL;
}

/* A loss is reported late, but happened right after the record before it. */
static uint64_t time_of(const struct perf_event_header *record)
{
	if (!record)
		return NO_RECORD;
	if (record->type == PERF_RECORD_SAMPLE && record->size >= sizeof(struct sample_start))
		return ((const struct sample_start *)record)->time_ns;
	if (record->type == PERF_RECORD_LOST ||
	    record->size < sizeof(*record) + sizeof(struct record_trailer))
		return 0;
	return trailer_of(record)->time_ns;
}

/* Takes records from the ring with the oldest, for as long as it has the oldest. */
static bool take_oldest(struct sampler *sampler, uint64_t limit_ns)
{
	const struct perf_event_header *record;
	struct ring *oldest = NULL;
	uint64_t oldest_ns = NO_RECORD, next_ns = NO_RECORD;

	foreach (ring, sampler->rings) {
		uint64_t time_ns = time_of(record_at(ring, ring->queue_start));

		if (time_ns < oldest_ns) {
			next_ns = oldest_ns;
			oldest_ns = time_ns;
			oldest = ring;
		} else if (time_ns < next_ns) {
			next_ns = time_ns;
		}
	}
	if (!oldest || oldest_ns > limit_ns)
		return false;
	if (next_ns < limit_ns)
		limit_ns = next_ns;
	while ((record = record_at(oldest, oldest->queue_start)) && time_of(record) <= limit_ns) {
		sampler_take_record(sampler, oldest, record);
		oldest->queue_start += record->size / WORD_BYTES;
	}
	return true;
}

static void keep_rest(struct sampler *sampler, struct ring *ring)
{
	const struct perf_event_header *record;

	ring->queue.count -= ring->queue_start;
	if (ring->queue_start)
		memmove(ring->queue.items, ring->queue.items + ring->queue_start,
			ring->queue.count * WORD_BYTES);
	ring->queue_start = 0;
	for (size_t word = 0; (record = record_at(ring, word)); word += record->size / WORD_BYTES)
		if (time_of(record) > sampler->settled_ns)
			sampler->settled_ns = time_of(record);
}

void sampler_empty_rings(struct sampler *sampler, bool is_last)
{
	foreach (ring, sampler->rings)
		copy_out(sampler, ring);
	while (take_oldest(sampler, is_last ? NO_RECORD : sampler->settled_ns))
		continue;
	sampler_write_batch(sampler);
	foreach (ring, sampler->rings)
		keep_rest(sampler, ring);
}
