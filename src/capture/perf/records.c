#include "sampler.h"

/* In the last word of a perf_branch_entry. Headers before Linux 6.1 have no names for these. */
#define SPECULATION_SHIFT 24
#define SPECULATION_MASK 3u
#define SPECULATION_WRONG_PATH 1u

/* The part of a sample that comes after its start. Past the end it gives zeros. */
struct fields {
	const uint64_t *next;
	const uint64_t *end;
};

static uint64_t take(struct fields *fields)
{
	return fields->next < fields->end ? *fields->next++ : 0;
}

/* The length of an array that follows, as far as the record holds it. */
static size_t take_count(struct fields *fields, size_t words_each)
{
	uint64_t count = take(fields);
	size_t most = (size_t)(fields->end - fields->next) / words_each;

	return count < most ? count : most;
}

static bool is_kernel_address(uint64_t address)
{
	return (int64_t)address < 0;
}

/* The kernel's chain has markers of context, and begins with where user mode was. */
static void take_chain(struct sampler *sampler, struct fields *fields,
		       struct recording_sample *sample)
{
	bool is_callee = !(sample->flags & SAMPLE_IN_KERNEL);

	sample->chain = sampler->chain;
	for (size_t left = take_count(fields, 1); left; left--) {
		uint64_t address = take(fields);

		if (is_kernel_address(address) || !address)
			continue;
		if (!is_callee && sample->chain_count < RECORDING_MAX_CHAIN)
			sampler->chain[sample->chain_count++] = address;
		is_callee = false;
	}
}

static uint8_t kind_of(const struct perf_branch_entry *entry)
{
	static const uint8_t kinds[] = {
		[PERF_BR_COND] = BRANCH_CONDITIONAL,	   [PERF_BR_UNCOND] = BRANCH_JUMP,
		[PERF_BR_IND] = BRANCH_INDIRECT_JUMP,	   [PERF_BR_CALL] = BRANCH_CALL,
		[PERF_BR_IND_CALL] = BRANCH_INDIRECT_CALL, [PERF_BR_RET] = BRANCH_RETURN,
	};

	return entry->type < sizeof(kinds) ? kinds[entry->type] : BRANCH_UNKNOWN;
}

/* AMD's LBR also has branches that were taken in speculation, and never retired. */
static bool is_wrong_path(const struct perf_branch_entry *entry)
{
	uint64_t flags;

	memcpy(&flags, (const char *)(entry + 1) - sizeof(flags), sizeof(flags));
	return (flags >> SPECULATION_SHIFT & SPECULATION_MASK) == SPECULATION_WRONG_PATH;
}

static void take_branch_stack(struct sampler *sampler, struct fields *fields,
			      struct recording_sample *sample)
{
	size_t count = take_count(fields, sizeof(struct perf_branch_entry) / sizeof(uint64_t));
	const struct perf_branch_entry *entry = (const void *)fields->next;

	fields->next = (const void *)(entry + count);
	sample->branches = sampler->branches;
	for (; count-- && sample->branch_count < SAMPLER_BATCH; entry++) {
		/* A return from an interrupt or a system call is none of the program's. */
		if (is_kernel_address(entry->from) || is_kernel_address(entry->to) ||
		    !entry->from || is_wrong_path(entry))
			continue;
		sampler->branches[sample->branch_count++] = (struct recording_branch){
			.from = entry->from,
			.to = entry->to,
			.kind = kind_of(entry),
			.flags = (uint8_t)((entry->mispred ? BRANCH_MISPREDICTED : 0) |
					   (entry->predicted ? BRANCH_PREDICTED : 0)),
			.cycles = entry->cycles,
		};
	}
}

/* The kernel gives no registers for a thread that has left user mode for good. */
static void take_stack(struct sampler *sampler, struct fields *fields,
		       struct recording_sample *sample)
{
	static const uint8_t first_registers[] = { UNWIND_RAX, UNWIND_RBX, UNWIND_RCX,
						   UNWIND_RDX, UNWIND_RSI, UNWIND_RDI,
						   UNWIND_RBP, UNWIND_RSP, UNWIND_RIP };
	struct user_stack stack;

	if (take(fields) != PERF_SAMPLE_REGS_ABI_64)
		return;
	for (size_t i = 0; i < sizeof(first_registers); i++)
		stack.registers[first_registers[i]] = take(fields);
	for (size_t i = UNWIND_R8; i < UNWIND_RIP; i++)
		stack.registers[i] = take(fields);

	/* The room for the copy, the copy, and then how much of the room it took. */
	uint64_t words = take(fields) / sizeof(uint64_t);
	if (words >= (size_t)(fields->end - fields->next) ||
	    fields->next[words] > words * sizeof(uint64_t))
		return;
	stack.bytes = fields->next;
	stack.byte_count = fields->next[words];
	unwind_sample(sampler->unwinder, &stack, sample);
}

static void write_sample(struct sampler *sampler, const struct sample_start *start,
			 struct fields *fields, struct recording_sample sample)
{
	const struct sampled_event *event = &sampler->events[sample.event];
	uint32_t mode = start->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	sample.address = start->address;
	sample.flags = (mode == PERF_RECORD_MISC_USER ? 0 : SAMPLE_IN_KERNEL) |
		       (start->header.misc & PERF_RECORD_MISC_EXACT_IP ? SAMPLE_NO_SKID : 0);
	sample.period = event->period ? event->period : take(fields);
	if (event->sample_type & PERF_SAMPLE_CALLCHAIN)
		take_chain(sampler, fields, &sample);
	if (event->has_branch_stack)
		take_branch_stack(sampler, fields, &sample);
	sample.origin.space = sampler->threads.items[sample.origin.thread].space;
	if (sampler->unwinder)
		take_stack(sampler, fields, &sample);
	recording_write(sampler->writer, &(struct recording_item){ ITEM_SAMPLE, .sample = sample });
}

void sampler_write_batch(struct sampler *sampler)
{
	if (!sampler->batch.count)
		return;
	sampler->batch.branches = sampler->branches;
	recording_write(sampler->writer,
			&(struct recording_item){ ITEM_BRANCHES, .branches = sampler->batch });
	sampler->batch.count = 0;
}

static void take_branch(struct sampler *sampler, struct ring *ring, struct recording_origin origin,
			const struct sample_start *start, uint64_t to)
{
	uint64_t from = start->address;

	if (is_kernel_address(from) || is_kernel_address(to))
		return;
	sampler->branch_count++;
	if (sampler_store_is_mixed(sampler, &ring->store, start))
		return;
	if (sampler->batch.origin.thread != origin.thread || sampler->batch.count == SAMPLER_BATCH)
		sampler_write_batch(sampler);
	sampler->batch.origin = origin;
	sampler->branches[sampler->batch.count++] =
		(struct recording_branch){ .from = from, .to = to };
}

void sampler_write_loss(struct sampler *sampler, uint32_t thread, uint64_t count)
{
	sampler->has_losses = true;
	sampler_write_batch(sampler);
	if (is_trace(sampler))
		write_loss(sampler->writer, thread, LOSS_BRANCHES, count);
	else
		write_loss(sampler->writer, 0, LOSS_SAMPLES, count);
}

void sampler_write_drops(struct sampler *sampler, uint32_t thread, uint64_t count)
{
	sampler->reported_losses += count;
	sampler_write_loss(sampler, thread, is_trace(sampler) ? 0 : count);
}

static void take_sample(struct sampler *sampler, struct ring *ring,
			const struct sample_start *start)
{
	struct fields fields = { (const uint64_t *)(start + 1),
				 (const uint64_t *)start + start->header.size / sizeof(uint64_t) };
	uint32_t event_count = sampler->plan->events.count;
	struct recording_sample sample = { .origin.stamp = sampler->stamp };

	while (sample.event < event_count && ring->event_ids[sample.event] != start->id)
		sample.event++;
	sample.origin.thread = sampler_thread(sampler, start->process_id, start->thread_id);
	if (sample.event == event_count || !sample.origin.thread) {
		sampler_write_loss(sampler, 0, 1);
		return;
	}
	ring->latest_thread = sample.origin.thread;
	if (is_trace(sampler))
		take_branch(sampler, ring, sample.origin, start, take(&fields));
	else
		write_sample(sampler, start, &fields, sample);
}

/* The kernel does not say whose they were. Most likely are the threads on each side of the gap. */
static void take_overflow(struct sampler *sampler, const struct ring *ring,
			  const struct perf_event_header *record, uint64_t count)
{
	const struct record_trailer *trailer = trailer_of(record);
	uint32_t after = sampler_thread(sampler, trailer->process_id, trailer->thread_id);
	uint32_t before = ring->latest_thread ? ring->latest_thread : after;

	sampler_write_drops(sampler, before, count);
	if (is_trace(sampler) && after && after != before)
		sampler_write_loss(sampler, after, 0);
}

void sampler_take_record(struct sampler *sampler, struct ring *ring,
			 const struct perf_event_header *record)
{
	const uint64_t *words = (const uint64_t *)(record + 1);

	exec_tally_take(&sampler->execs, record);
	if (is_trace(sampler) && record->type != PERF_RECORD_SAMPLE &&
	    record->size >= sizeof(*record) + sizeof(struct record_trailer))
		sampler_store_notice(sampler, &ring->store, record);
	/* No record of any other use is shorter. */
	if (record->size < sizeof(struct sample_start))
		return;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(sampler, ring, (const struct sample_start *)record);
		break;
	case PERF_RECORD_LOST:
		take_overflow(sampler, ring, record, words[1]);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		sampler_write_loss(sampler, 0, words[0]);
		break;
	case PERF_RECORD_THROTTLE:
		sampler->was_throttled = true;
		write_loss(sampler->writer, 0, LOSS_THROTTLED, 1);
		break;
	default:
		sampler_write_batch(sampler);
		sampler_take_task_record(sampler, record);
	}
}
