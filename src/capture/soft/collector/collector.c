/* Goes round the pool's journals, and frees those whose writers are gone. */
#include "stream.h"

#include "base/units.h"
#include "os/clock.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LONGEST_DRAIN_NS (20 * NS_PER_MS)
#define LONGEST_SLEEP_NS (4 * NS_PER_MS)
#define ROLL_CALL_NS (20 * NS_PER_MS)
/* A profile is written at growing intervals, so that a kill of the collector leaves most of it. */
#define FIRST_SETTLING_NS (1000 * NS_PER_MS)
#define LONGEST_SETTLING_NS (64000 * NS_PER_MS)
/* A stream's tables are written out and emptied at this size. */
#define MAX_PAIRS (1u << 20)
/* So that a drain ends, however busily the threads switch stacks. */
#define MAX_TURNS 4096u
/* A record takes four bytes or more, so no count of visits wraps. */
#define MAX_UNSETTLED_BYTES (UINT64_C(1) << 33)

void collector_choose_events(struct collector_settings *settings, const struct event_list *list)
{
	settings->event_count = list->count;
	for (uint32_t i = 0; i < list->count; i++)
		settings->events[i] =
			event_is_traceable(&list->events[i]) ? list->events[i].id : SOFT_EVENTS;
}

struct journal_pool *collector_map_pool(void *address, int fd, uint32_t capacity)
{
	void *pool = mmap(address, journal_pool_bytes(capacity), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_NORESERVE | (address ? MAP_FIXED : 0) |
				  (fd < 0 ? MAP_ANONYMOUS : 0),
			  fd, 0);

	if (pool == MAP_FAILED)
		return NULL;
	/* A core dump would fill in every page. */
	madvise(pool, journal_pool_bytes(capacity), MADV_DONTDUMP);
	return pool;
}

/* Has the kernel clear the thread's id from the word when it dies. NULL takes that back. */
static void set_robust_word(uint32_t *word)
{
	static struct robust_list_head head;
	static struct robust_list entry;
	static struct robust_list_head *former;
	size_t bytes;

	if (!word) {
		syscall(SYS_set_robust_list, former, sizeof(head));
		return;
	}
	syscall(SYS_get_robust_list, 0, &former, &bytes);
	entry.next = &head.list;
	head = (struct robust_list_head){ .list.next = &entry,
					  .futex_offset = (intptr_t)word - (intptr_t)&entry };
	*word = (uint32_t)gettid();
	syscall(SYS_set_robust_list, &head, sizeof(head));
}

int collector_create(struct collector **out, const struct collector_settings *settings,
		     struct journal_pool *pool, uint32_t capacity, struct recording_writer *writer)
{
	struct collector *collector = calloc(1, sizeof(*collector));
	struct stream **streams = collector ? calloc(capacity, sizeof(struct stream *)) : NULL;

	if (!streams) {
		free(collector);
		return fail_out_of_memory();
	}
	collector->settings = *settings;
	collector->writer = writer;
	collector->pool = pool;
	collector->capacity = capacity;
	collector->streams = streams;
	collector->own_namespace = journal_own_namespace();
	collector->settling_interval_ns = FIRST_SETTLING_NS;
	collector->next_settling_ns = os_time_ns() + FIRST_SETTLING_NS;
	for (uint32_t i = 0; i < settings->event_count; i++)
		pool->events |=
			settings->events[i] < SOFT_EVENTS ? SOFT_BIT(settings->events[i]) : 0;
	pool->magic = JOURNAL_MAGIC;
	pool->identity = (uint64_t)os_time_ns();
	pool->detail = settings->wants_call_paths ? JOURNAL_CALLS : 0;
	if (settings->mode == RECORDING_EXACT && settings->is_of_whole_programs)
		pool->detail |= JOURNAL_PAIRS | (settings->wants_call_paths ? 0 : JOURNAL_COUNTERS);
	if (settings->mode == RECORDING_TRACE && !settings->is_of_whole_programs)
		pool->detail |= JOURNAL_EACH_BRANCH;
	pool->capacity = capacity;
	set_robust_word(&pool->reader_id);
	*out = collector;
	return 0;
}

static uint32_t used_journals(const struct collector *collector)
{
	uint32_t used = __atomic_load_n(&collector->pool->used, __ATOMIC_ACQUIRE);

	return used < collector->capacity ? used : collector->capacity;
}

static void wake_writer(struct journal *journal)
{
	if (__atomic_exchange_n(&journal->writer_sleeps, 0, __ATOMIC_SEQ_CST))
		syscall(SYS_futex, &journal->consumed, FUTEX_WAKE, 1);
}

/* No segment has this offset, so the writer never waits again. */
static void let_go(struct journal *journal)
{
	__atomic_store_n(&journal->consumed, UINT32_MAX, __ATOMIC_SEQ_CST);
	wake_writer(journal);
}

/* NULL unless the journal is open. */
static struct stream *stream_at(struct collector *collector, uint32_t index)
{
	if (collector->streams[index] ||
	    __atomic_load_n(&collector->pool->states[index], __ATOMIC_ACQUIRE) != JOURNAL_OPEN)
		return collector->streams[index];
	collector->streams[index] = stream_create(collector, index);
	if (!collector->streams[index]) {
		collector->is_out_of_memory = true;
		let_go(journal_at(collector->pool, index));
	}
	return collector->streams[index];
}

static uint32_t distance(uint32_t from, uint32_t to)
{
	return (to + JOURNAL_RING_BYTES - from) % JOURNAL_RING_BYTES;
}

/* Gives how many bytes it read. */
static uint32_t read_journal(struct stream *stream, bool is_whole)
{
	struct journal *journal = stream->journal;
	uint32_t start = stream->position;
	uint64_t limit = is_whole ? __atomic_load_n(&journal->cursor, __ATOMIC_ACQUIRE) -
					    journal->ring_address
				  : __atomic_load_n(&journal->published, __ATOMIC_ACQUIRE);

	if (limit >= JOURNAL_RING_BYTES || limit % sizeof(uint32_t))
		stream_break(stream);
	while (stream->position != limit && !stream->is_broken) {
		decode_records(stream, (uint32_t)limit);
		__atomic_store_n(&journal->consumed, stream->position, __ATOMIC_SEQ_CST);
		/* Waking it for each segment would cost more than it gains. */
		if (journal->writer_sleeps &&
		    distance(stream->position, (uint32_t)limit) < JOURNAL_RING_BYTES * 2 / 3)
			wake_writer(journal);
		if (stream->targets.count + stream->visits.earlier.count + stream->extras.count >
			    MAX_PAIRS ||
		    stream->unsettled_bytes > MAX_UNSETTLED_BYTES)
			stream_settle(stream);
		if (stream->is_stalled)
			break;
	}
	if (stream->is_broken)
		let_go(journal);
	stream->unsettled_bytes += distance(start, stream->position);
	return distance(start, stream->position);
}

static bool has_died(const struct stream *stream)
{
	const struct journal_process *process = &stream->owner;

	return !stream->journal->is_lent && process->namespace_inode &&
	       process->namespace_inode == stream->collector->own_namespace && process->id > 0 &&
	       kill(process->id, 0) && errno == ESRCH;
}

static bool has_stopped(const struct collector *collector, const struct stream *stream)
{
	return collector->writers_have_stopped ||
	       __atomic_load_n(&stream->journal->is_closed, __ATOMIC_ACQUIRE);
}

/* Reads each journal of the address space as far as it can, and lists those that then wait. */
static uint64_t gather_waiting(struct collector *collector, uint32_t space)
{
	uint64_t bytes = 0;

	collector->waiting.count = 0;
	for (uint32_t i = 0; i < used_journals(collector); i++) {
		struct stream *other = stream_at(collector, i);

		if (!other || other->owner.space != space)
			continue;
		if (!other->awaited_ticket)
			bytes += read_journal(other, has_stopped(collector, other));
		if (other->awaited_ticket && !ARRAY_ADD(collector->waiting, other))
			stream_run_out_of_memory(other);
	}
	return bytes;
}

static struct stream *first_in_turn(const struct collector *collector)
{
	struct stream *first = NULL;

	foreach (each, collector->waiting)
		if ((*each)->awaited_ticket && !(*each)->is_broken &&
		    (!first || (*each)->awaited_ticket < first->awaited_ticket))
			first = *each;
	return first;
}

/*
 * Takes the switches of an address space in the order of their tickets. Whatever led up to one was
 * published before its ticket was drawn. So a lower ticket that is missing once all the journals
 * have been read is of no concern to it, and its thread may never get to write it.
 */
static uint64_t read_in_order(struct collector *collector, struct stream *stream, bool is_whole)
{
	uint64_t bytes = read_journal(stream, is_whole);
	uint64_t seen = stream->awaited_ticket;

	if (!seen)
		return bytes;
	bytes += gather_waiting(collector, stream->owner.space);
	for (uint32_t turns = 0; turns < MAX_TURNS; turns++) {
		struct stream *next = first_in_turn(collector);

		if (!next)
			break;

		uint64_t *latest = &next->space->latest_ticket;
		if (next->awaited_ticket - 1 > *latest && next->awaited_ticket > seen)
			break;
		*latest = next->awaited_ticket - 1 > *latest ? next->awaited_ticket - 1 : *latest;
		bytes += read_journal(next, has_stopped(collector, next));
	}
	return bytes;
}

static void free_journal(struct collector *collector, uint32_t index)
{
	stream_destroy(collector->streams[index]);
	collector->streams[index] = NULL;
	madvise(journal_at(collector->pool, index), JOURNAL_BYTES, MADV_REMOVE);
	__atomic_store_n(&collector->pool->states[index], JOURNAL_FREE, __ATOMIC_RELEASE);
}

/* Gives how many bytes it read. */
static uint64_t visit(struct collector *collector, uint32_t index, int64_t now_ns)
{
	struct stream *stream = stream_at(collector, index);

	if (!stream)
		return 0;

	bool is_whole = has_stopped(collector, stream);
	if (!is_whole && now_ns >= stream->next_roll_call_ns) {
		stream->next_roll_call_ns = now_ns + ROLL_CALL_NS;
		is_whole = has_died(stream);
	}
	if (is_whole)
		stream->journal->is_closed = true;

	uint64_t bytes = read_in_order(collector, stream, is_whole);
	if (is_whole && !stream->is_stalled)
		free_journal(collector, index);
	return bytes;
}

static void settle_all(struct collector *collector, int64_t now_ns)
{
	for (uint32_t i = 0; i < collector->capacity; i++)
		if (collector->streams[i])
			stream_settle(collector->streams[i]);
	recording_flush(collector->writer);
	if (collector->settling_interval_ns < LONGEST_SETTLING_NS)
		collector->settling_interval_ns *= 2;
	collector->next_settling_ns = now_ns + collector->settling_interval_ns;
}

static void sleep_briefly(struct collector *collector)
{
	collector->sleep_ns = collector->sleep_ns ? collector->sleep_ns : NS_PER_MS / 2;

	const struct timespec limit = { 0, collector->sleep_ns };
	syscall(SYS_futex, &collector->pool->reader_sleeps, FUTEX_WAIT, 1, &limit);
	if (collector->sleep_ns < LONGEST_SLEEP_NS)
		collector->sleep_ns *= 2;
}

void collector_drain(struct collector *collector)
{
	int64_t start_ns = os_time_ns();
	uint32_t used = used_journals(collector);
	uint64_t bytes = 0;

	if (start_ns >= collector->next_settling_ns)
		settle_all(collector, start_ns);
	/* Said before the round, so that no writer's call can fall between that and the sleep. */
	if (collector->is_idle)
		__atomic_store_n(&collector->pool->reader_sleeps, 1, __ATOMIC_SEQ_CST);
	for (uint32_t visits = 0; visits < used; visits++) {
		collector->next_index = (collector->next_index + 1) % used;

		uint64_t read = visit(collector, collector->next_index, start_ns);
		bytes += read;
		if (read && os_time_ns() - start_ns > LONGEST_DRAIN_NS)
			break;
	}
	if (bytes >= JOURNAL_SEGMENT_BYTES)
		collector->sleep_ns = 0;
	else if (collector->is_idle)
		sleep_briefly(collector);
	collector->is_idle = bytes < JOURNAL_SEGMENT_BYTES;
}

static void read_the_rest(struct collector *collector)
{
	bool has_progressed = true;

	/* A child's journal may come before its parent's. The others get one turn. */
	for (bool is_first = true; has_progressed; is_first = false) {
		has_progressed = false;
		for (uint32_t i = 0; i < used_journals(collector); i++) {
			struct stream *stream =
				is_first ? stream_at(collector, i) : collector->streams[i];

			if (!stream || !(is_first || stream->is_stalled))
				continue;
			if (has_died(stream))
				stream->journal->is_closed = true;
			has_progressed |= read_in_order(collector, stream,
							has_stopped(collector, stream)) != 0;
		}
	}
}

static void stop_reading(struct collector *collector)
{
	if (collector->has_finished)
		return;
	collector->has_finished = true;
	__atomic_store_n(&collector->pool->reader_id, 0, __ATOMIC_SEQ_CST);
	set_robust_word(NULL);
	for (uint32_t i = 0; i < collector->capacity; i++) {
		if (!collector->streams[i])
			continue;
		let_go(collector->streams[i]->journal);
		stream_destroy(collector->streams[i]);
		collector->streams[i] = NULL;
	}
}

int collector_finish(struct collector *collector, bool writers_have_stopped)
{
	struct collector_result *result = &collector->result;

	collector->writers_have_stopped = writers_have_stopped;
	read_the_rest(collector);
	stop_reading(collector);
	if (collector->pool->refused && !result->fault[0])
		snprintf(result->fault, REASON_BYTES,
			 "there was no room to record some threads (%u at once, or fewer under "
			 "ulimit -v); record a smaller part of the job",
			 collector->capacity);
	if (collector->has_folded)
		notes_add(&result->notes,
			  "Deep or branching recursion was folded, so some call paths are shorter "
			  "than they were. Each function's self and total are still exact.");
	if (collector->has_overflowed)
		notes_add(&result->notes,
			  "A thread had over 4,194,304 call paths. What ran on later ones is under "
			  "[unknown caller], so other functions' totals may lack it.");
	else if (collector->has_unknown_paths)
		notes_add(
			&result->notes,
			"After a switch of stacks, the callers of some code could not be told. It "
			"is under [unknown caller], so other functions' totals may lack it.");
	return collector->is_out_of_memory ? fail_out_of_memory() : 0;
}

const struct collector_result *collector_result(const struct collector *collector)
{
	return &collector->result;
}

struct recording_total collector_total(const struct collector_result *result,
				       const struct event *event, uint32_t quality)
{
	if (!event_is_traceable(event))
		return (struct recording_total){ TARE_NO_VALUE, TARE_INVALID,
						 "the soft backend cannot record it; sample it "
						 "with 'tare record --backend perf'" };
	if (result->fault[0])
		return (struct recording_total){ TARE_NO_VALUE, TARE_INVALID, result->fault };
	return (struct recording_total){ (int64_t)result->totals[event->id], quality, NULL };
}

void collector_destroy(struct collector *collector)
{
	if (!collector)
		return;
	stop_reading(collector);
	foreach (unclaimed, collector->inheritances)
		calls_free_snapshot(&unclaimed->calls);
	free(collector->inheritances.items);
	free((void *)collector->waiting.items);
	free(collector->ancestors.items);
	notes_free(&collector->result.notes);
	free((void *)collector->streams);
	free(collector);
}
