/*
 * The Branch Trace Store. The request's memory holds the debug-store area and then the records.
 * Both are made of words of one size: 8 bytes with DTES64 or in long mode, and else 4.
 */
#include "internal.h"

/* The area's first words. */
enum {
	BTS_BASE,
	BTS_INDEX,
	BTS_MAXIMUM,
	BTS_THRESHOLD,
};

/* A record's. */
enum {
	RECORD_FROM,
	RECORD_TO,
	RECORD_FLAGS,
	RECORD_WORDS
};

/* Room for the branches between the threshold and the handler's halt. */
#define MIN_MARGIN_RECORDS 32u
#define MAX_MARGIN_RECORDS 512u

static uint32_t word_bytes(const struct pmu_plan *plan)
{
	return plan->bts_record_bytes / RECORD_WORDS;
}

/* The CPU writes this memory behind the compiler's back. */
static uint64_t load_word(const struct pmu_plan *plan, uint32_t offset, uint32_t word)
{
	const volatile uint32_t *half = (const volatile uint32_t *)plan->request->bts.memory +
					(offset + word * word_bytes(plan)) / sizeof(uint32_t);

	return half[0] | (word_bytes(plan) > sizeof(*half) ? (uint64_t)half[1] << 32 : 0);
}

static void store_word(const struct pmu_plan *plan, uint32_t offset, uint32_t word, uint64_t value)
{
	volatile uint32_t *half = (volatile uint32_t *)plan->request->bts.memory +
				  (offset + word * word_bytes(plan)) / sizeof(uint32_t);

	half[0] = (uint32_t)value;
	if (word_bytes(plan) > sizeof(*half))
		half[1] = (uint32_t)(value >> 32);
}

static uint32_t capacity(const struct pmu_plan *plan)
{
	return (plan->request->bts.bytes - PMU_DS_AREA_BYTES) / plan->bts_record_bytes;
}

static uint32_t offset_of(const struct pmu_plan *plan, uint32_t record)
{
	return PMU_DS_AREA_BYTES + record * plan->bts_record_bytes;
}

static uint64_t address_of(const struct pmu_plan *plan, uint32_t record)
{
	return (uint64_t)(uintptr_t)plan->request->bts.memory + offset_of(plan, record);
}

uint64_t pmu_debugctl_trace_bits(const struct pmu_caps *caps, uint64_t bits)
{
	return caps->kind == PMU_KIND_PENTIUM4 ? bits >> R_DEBUGCTL_P4_SHIFT : bits;
}

int pmu_bts_plan_setup(struct pmu_plan *plan)
{
	const struct pmu_bts_request *bts = &plan->request->bts;
	uint64_t address = (uintptr_t)bts->memory;
	bool is_wide = pmu_has(plan->caps, PMU_HAS_DTES64 | PMU_IN_LONG_MODE);

	if (!bts->mode)
		return 0;
	if (!pmu_has(plan->caps, PMU_HAS_BTS))
		return PMU_ENOBTS;
	if (pmu_rings_or_both(bts->rings) != PMU_BOTH_RINGS && !pmu_has(plan->caps, PMU_HAS_DS_CPL))
		return PMU_EFILTER;
	plan->bts_record_bytes = RECORD_WORDS * (is_wide ? 8 : 4);
	if (!address || address % PMU_BTS_ALIGNMENT || bts->bytes < PMU_BTS_MIN_BYTES ||
	    bts->bytes > R_LOW_BITS(31) || !bts->on_branch ||
	    (!is_wide && address_of(plan, capacity(plan) + 1) >> 32))
		return PMU_EBUFFER;
	plan->needs.debug_store = plan->needs.branch_recording = true;
	pmu_add_write(plan, PMU_ROLE_DS_AREA, R_IA32_DS_AREA, PMU_WHOLE_REGISTER, address);
	return 0;
}

void pmu_bts_plan_start(struct pmu_plan *plan)
{
	const struct pmu_caps *caps = plan->caps;
	const struct pmu_bts_request *bts = &plan->request->bts;
	uint64_t run_bits = R_DEBUGCTL_TR | R_DEBUGCTL_BTS;
	uint64_t mask = run_bits | R_DEBUGCTL_BTINT;
	uint64_t value = run_bits | pmu_ring_bits(~pmu_rings_or_both(bts->rings),
						  R_DEBUGCTL_BTS_OFF_USR, R_DEBUGCTL_BTS_OFF_OS);

	if (!bts->mode)
		return;
	if (pmu_has(caps, PMU_HAS_DS_CPL))
		mask |= R_DEBUGCTL_BTS_OFF_OS | R_DEBUGCTL_BTS_OFF_USR;
	if (bts->mode == PMU_BTS_INTERRUPT)
		value |= R_DEBUGCTL_BTINT;
	pmu_add_write(plan, PMU_ROLE_BTS, R_IA32_DEBUGCTL, pmu_debugctl_trace_bits(caps, mask),
		      pmu_debugctl_trace_bits(caps, value))
		->run_bits = pmu_debugctl_trace_bits(caps, run_bits);
}

static uint32_t threshold_record(const struct pmu_plan *plan)
{
	uint32_t margin = capacity(plan) / 8;

	/* Out of reach, so that a circular buffer never interrupts. */
	if (plan->request->bts.mode == PMU_BTS_CIRCULAR)
		return capacity(plan) + 1;
	if (margin < MIN_MARGIN_RECORDS)
		margin = MIN_MARGIN_RECORDS;
	return capacity(plan) - (margin > MAX_MARGIN_RECORDS ? MAX_MARGIN_RECORDS : margin);
}

/* Writing every byte also marks the pages accessed and dirty, which the CPU requires. */
void pmu_bts_prepare(const struct pmu_plan *plan)
{
	if (!plan->request->bts.mode)
		return;
	pmu_zero(plan->request->bts.memory, plan->request->bts.bytes);
	store_word(plan, 0, BTS_BASE, address_of(plan, 0));
	store_word(plan, 0, BTS_INDEX, address_of(plan, 0));
	store_word(plan, 0, BTS_MAXIMUM, address_of(plan, capacity(plan)));
	store_word(plan, 0, BTS_THRESHOLD, address_of(plan, threshold_record(plan)));
}

/* Where the CPU will write next: in the buffer or at its end, whatever the memory says. */
static uint32_t next_record(const struct pmu_plan *plan)
{
	uint64_t bytes = load_word(plan, 0, BTS_INDEX) - address_of(plan, 0);

	if (bytes > offset_of(plan, capacity(plan)) - PMU_DS_AREA_BYTES)
		return capacity(plan);
	return (uint32_t)bytes / plan->bts_record_bytes;
}

bool pmu_bts_is_due(const struct pmu_plan *plan)
{
	return plan->request->bts.mode == PMU_BTS_INTERRUPT &&
	       next_record(plan) >= threshold_record(plan);
}

static bool is_written(const struct pmu_plan *plan, uint32_t record)
{
	return load_word(plan, offset_of(plan, record), RECORD_FROM) ||
	       load_word(plan, offset_of(plan, record), RECORD_TO);
}

/* A record is wiped once it is taken, so one that is found past the index shows a wrap. */
static void hand_over(const struct pmu_plan *plan, uint32_t first, uint32_t end)
{
	for (uint32_t record = first; record < end; record++) {
		uint32_t offset = offset_of(plan, record);
		struct pmu_branch branch;

		branch.from = load_word(plan, offset, RECORD_FROM);
		branch.to = load_word(plan, offset, RECORD_TO);
		branch.flags = load_word(plan, offset, RECORD_FLAGS) & PMU_BRANCH_PREDICTED;
		store_word(plan, offset, RECORD_FROM, 0);
		store_word(plan, offset, RECORD_TO, 0);
		plan->request->bts.on_branch(plan->request->context, &branch);
	}
}

int pmu_bts_empty(struct pmu_session *session)
{
	const struct pmu_plan *plan = session->plan;

	if (!plan->request->bts.mode)
		return PMU_ENOBTS;
	session->is_draining = true;

	uint32_t next = next_record(plan);
	bool is_full = next == capacity(plan) || is_written(plan, next);
	if (is_full) {
		session->bts_overruns++;
		hand_over(plan, next, capacity(plan));
	}
	hand_over(plan, 0, next);
	store_word(plan, 0, BTS_INDEX, address_of(plan, 0));
	session->is_draining = false;
	return (int)(is_full ? capacity(plan) : next);
}

static int empty_paused(struct pmu_session *session, void *unused)
{
	(void)unused;
	return pmu_bts_empty(session);
}

int pmu_bts_drain(struct pmu_session *session)
{
	return pmu_while_paused(session, empty_paused, NULL);
}
