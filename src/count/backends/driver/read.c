/* The driver backend's reads, which run within markers. */
#include "driver.h"

#include "count/markers/platform.h"

/* RDPMC cannot tell that a counter was taken, so the driver is asked about every 20 ms. */
#define VERIFY_TICKS (1u << 26)
#define RDPMC_BYTES 2u

extern const char the_rdpmc[] __asm__("driver_the_rdpmc");

struct reading {
	const struct lease *lease;
	struct driver_counts reply;
};

/* There may be only one copy of it, for the handler to know. */
static __attribute__((noinline, used)) bool read_pmc(uint32_t index, uint64_t *value)
{
	uint32_t low = 0, high = 0;

	__asm__ volatile("driver_the_rdpmc: rdpmc"
			 : "+a"(low), "+d"(high), "+c"(index)
			 :
			 : "memory");
	*value = (uint64_t)high << 32 | low;
	return index != PMU_NO_RDPMC;
}

LONG CALLBACK driver_forgive_rdpmc(EXCEPTION_POINTERS *exception)
{
	if (exception->ExceptionRecord->ExceptionAddress != the_rdpmc ||
	    (exception->ExceptionRecord->ExceptionCode != EXCEPTION_PRIV_INSTRUCTION &&
	     exception->ExceptionRecord->ExceptionCode != EXCEPTION_ACCESS_VIOLATION))
		return EXCEPTION_CONTINUE_SEARCH;
	exception->ContextRecord->CX = PMU_NO_RDPMC;
	exception->ContextRecord->IP += RDPMC_BYTES;
	return EXCEPTION_CONTINUE_EXECUTION;
}

static void ask_for_counts(void *argument)
{
	struct reading *reading = argument;

	if (!link_ask(&reading->lease->link, DRIVER_READ, NULL, 0, &reading->reply,
		      sizeof(reading->reply), sizeof(reading->reply)))
		reading->reply.error = PMU_EPORT;
}

static enum flaw read_by_request(struct reading *reading, const struct lease *lease)
{
	reading->lease = lease;
	marker_call_preserving(ask_for_counts, reading);
	return core_flaw(reading->reply.error);
}

static bool reads_directly(const struct driver_source *source)
{
	return source->uses_rdpmc && source->lease->link.placement.has_rdpmc;
}

static const struct driver_slot *slot_of(const struct driver_source *source, uint32_t event)
{
	return &source->lease->link.placement.slots[source->slots[event]];
}

static void read_counters(struct driver_source *source, uint64_t values[PMU_MAX_EVENTS])
{
	uint32_t count = source->events.request.event_count;

	if (reads_directly(source)) {
		bool is_read = true;

		__asm__ volatile("lfence" : : : "memory");
		for (uint32_t i = 0; i < count; i++)
			is_read &= read_pmc(slot_of(source, i)->rdpmc_index, &values[i]);
		__asm__ volatile("lfence" : : : "memory");
		if (!is_read)
			source->flaw = flaw_worse(source->flaw, FLAW_READ_FAILED);
		return;
	}

	struct reading reading;
	enum flaw flaw = read_by_request(&reading, source->lease);
	source->flaw = flaw_worse(source->flaw, flaw);
	for (uint32_t i = 0; i < count; i++)
		values[i] = flaw ? 0 : reading.reply.counts[source->slots[i]];
}

void driver_reader_start(struct source *reader)
{
	struct driver_source *source = (struct driver_source *)reader;

	read_counters(source, source->before);
}

void driver_reader_stop(struct source *reader, struct meter *meter)
{
	struct driver_source *source = (struct driver_source *)reader;
	uint64_t after[PMU_MAX_EVENTS];

	read_counters(source, after);
	for (uint32_t i = 0; i < source->events.request.event_count; i++) {
		uint64_t mask = UINT64_MAX >> (-slot_of(source, i)->width_bits & 63);

		meter->segment[source->events.positions[i]] =
			(int64_t)((after[i] - source->before[i]) & mask);
	}
}

static void note_processor(void *processor)
{
	GetCurrentProcessorNumberEx(processor);
}

static bool has_left(const struct lease *lease)
{
	PROCESSOR_NUMBER processor;

	marker_call_preserving(note_processor, &processor);
	return processor.Group != lease->processor.Group ||
	       processor.Number != lease->processor.Number;
}

void driver_judge_start(struct source *judge)
{
	struct driver_source *source = ((struct driver_judge *)judge)->judged;

	source->flaw = has_left(source->lease) ? FLAW_LEFT_CPU : FLAW_NONE;
	source->starts = source->lease->starts;
	source->start_ticks = __builtin_ia32_rdtsc();
}

static enum flaw judge_segment(struct driver_source *source, uint64_t now)
{
	struct lease *lease = source->lease;
	struct reading reading;

	if (has_left(lease))
		return FLAW_LEFT_CPU;
	if (source->flaw == FLAW_COUNTER_TAKEN)
		lease->flaw = FLAW_COUNTER_TAKEN;
	if (reads_directly(source) && !lease->flaw &&
	    (source->flaw || now - lease->verified_ticks >= VERIFY_TICKS)) {
		lease->flaw = (uint8_t)read_by_request(&reading, lease);
		lease->verified_ticks = now;
	}
	if (source->starts != lease->starts)
		return FLAW_COUNTER_TAKEN;
	return lease->flaw ? lease->flaw : source->flaw;
}

void driver_judge_stop(struct source *judge, struct meter *meter)
{
	struct driver_source *source = ((struct driver_judge *)judge)->judged;
	uint64_t now = __builtin_ia32_rdtsc();
	enum flaw shared = judge_segment(source, now);

	for (uint32_t i = 0; i < source->events.request.event_count; i++) {
		const struct driver_slot *slot = slot_of(source, i);
		enum flaw flaw = shared;

		if (!flaw && core_may_have_wrapped(now - source->start_ticks, slot->width_bits))
			flaw = FLAW_MAY_HAVE_WRAPPED;
		else if (!flaw && slot->notes & PMU_NOTE_APPROXIMATE)
			flaw = FLAW_APPROXIMATE;
		meter->segment_flaws[source->events.positions[i]] = (uint8_t)flaw;
	}
}
