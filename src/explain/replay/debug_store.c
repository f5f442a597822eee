/* The Branch Trace Store: DEBUGCTL's bits, and the management area in the paste's memory. */
#include "explain/checks/checks.h"

#include <string.h>

#define TR 0x1u
#define BTS 0x2u
#define BTINT 0x4u
#define BTS_OFF_OS 0x8u
#define BTS_OFF_BOTH 0x18u
#define DS_AREA 0x600u
#define MAX_BRANCHES 1000000u

enum {
	BASE,
	INDEX,
	MAXIMUM,
	THRESHOLD,
	FIELDS
};

static uint32_t trace_shift(const struct replay *replay)
{
	return replay->model.cpu.pmu == MODEL_PMU_PENTIUM4 ? 2 : 6;
}

static uint64_t trace_bits(const struct replay *replay, const struct written *debugctl)
{
	return debugctl->value >> trace_shift(replay) & 0x1f;
}

static bool is_in_memory(const struct replay *replay, uint64_t address, size_t size)
{
	return replay->memory.line && address - replay->memory.start <= MEMORY_BYTES - size;
}

void replay_set_memory(struct replay *replay, uint32_t line, struct value address,
		       struct value value, uint32_t bytes)
{
	if (!value_is_known(address) || !value_is_known(value)) {
		mark_gap(report_unknown(replay, line, DS_AREA, "what this stores",
					value_is_known(address) ? value : address));
		replay->said |= TOPIC_BTS;
		return;
	}
	if (!replay->memory.line) {
		replay->memory.start = address.bits - MEMORY_BYTES / 2;
		replay->memory.line = line;
	}
	if (is_in_memory(replay, address.bits, bytes)) {
		memcpy(&replay->memory.bytes[address.bits - replay->memory.start], &value.bits,
		       bytes);
		memset(&replay->memory.is_set[address.bits - replay->memory.start], true, bytes);
	} else if (is_first_mention(replay, TOPIC_MEMORY)) {
		report(replay, EXPLAIN_NOTE, line, DS_AREA,
		       "ignored this: memory holds only the %u bytes either side of the first "
		       "address",
		       MEMORY_BYTES / 2);
	}
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct replay *replay = context;
	uint64_t offset = address - replay->memory.start;

	if (!is_in_memory(replay, address, size))
		return false;
	memcpy(bytes, &replay->memory.bytes[offset], size);
	return !memchr(&replay->memory.is_set[offset], false, size);
}

/* Only the area's own fields are kept. */
static bool write_memory(void *context, uint64_t address, const void *bytes, size_t size)
{
	struct replay *replay = context;

	if (size <= sizeof(uint64_t) && is_in_memory(replay, address, size))
		memcpy(&replay->memory.bytes[address - replay->memory.start], bytes, size);
	return true;
}

static bool read_area(struct replay *replay, uint32_t field_bytes, uint64_t area[FIELDS])
{
	uint64_t address = replay->written[MODEL_REG_DS_AREA][0].value;
	bool is_whole = true;

	for (size_t i = 0; i < FIELDS; i++) {
		area[i] = 0;
		is_whole &= read_memory(replay, address + i * field_bytes, &area[i], field_bytes);
	}
	return is_whole;
}

static bool describes_a_buffer(const uint64_t area[FIELDS])
{
	return area[BASE] && area[BASE] <= area[INDEX] && area[INDEX] <= area[MAXIMUM] &&
	       area[BASE] < area[MAXIMUM] && area[MAXIMUM] - area[BASE] <= UINT32_MAX;
}

#define REPORT(severity, ...) report(replay, severity, replay->memory.line, DS_AREA, __VA_ARGS__)

static void check_limits(struct replay *replay, const uint64_t area[FIELDS], uint64_t record_bytes)
{
	uint64_t size = area[MAXIMUM] - area[BASE], margin = area[THRESHOLD] - area[BASE];
	bool interrupts = trace_bits(replay, &replay->storing_debugctl) & BTINT;
	bool is_inside = area[THRESHOLD] <= area[MAXIMUM];

	/* The manual also allows one byte more than the records. */
	if (size % record_bytes > 1 || size < record_bytes)
		correct(REPORT(EXPLAIN_WRONG,
			       "the buffer's %" PRIu64
			       " bytes are not a whole number of this CPU's %" PRIu64
			       "-byte records. For its maximum",
			       size, record_bytes),
			area[BASE] + (size / record_bytes + 1) * record_bytes);
	if (interrupts && (!is_inside || area[THRESHOLD] <= area[BASE]))
		correct(REPORT(EXPLAIN_WRONG,
			       "BTINT is set, but the threshold is outside the buffer, so the "
			       "interrupt never comes in time. For the threshold"),
			area[BASE] + size / record_bytes * 15 / 16 * record_bytes);
	else if (interrupts && margin % record_bytes)
		correct(REPORT(EXPLAIN_WRONG,
			       "the threshold is not a whole number of %" PRIu64
			       "-byte records past the base. For the threshold",
			       record_bytes),
			area[THRESHOLD] - margin % record_bytes);
	else if (!interrupts && is_inside)
		correct(REPORT(EXPLAIN_NOTE,
			       "the manual says that a threshold inside the buffer interrupts even "
			       "with BTINT clear. For a circular buffer's threshold"),
			area[MAXIMUM] + record_bytes);
}

static void check_area(struct replay *replay)
{
	uint32_t bytes = model_ds_field_bytes(&replay->model);
	uint64_t area[FIELDS], other[FIELDS];
	bool is_whole = read_area(replay, bytes, area);

	if (is_whole && describes_a_buffer(area))
		check_limits(replay, area, 3 * bytes);
	else if (read_area(replay, 12 - bytes, other) && describes_a_buffer(other))
		REPORT(EXPLAIN_WRONG,
		       "the debug store is laid out with %u-byte fields, but this CPU %s, so it "
		       "reads %u-byte fields (base " HEX ", index " HEX
		       ") and writes %u-byte records; use that layout",
		       12 - bytes,
		       bytes == 4 ? "lacks DTES64" : "has DTES64, which holds in 32-bit mode too",
		       bytes, area[BASE], area[INDEX], 3 * bytes);
	else if (!is_whole)
		REPORT(EXPLAIN_WRONG,
		       "the CPU reads the BTS base, index, maximum and threshold as four %u-byte "
		       "fields at " HEX ", and some of those bytes are never set; set them all",
		       bytes, replay->written[MODEL_REG_DS_AREA][0].value);
	else
		REPORT(EXPLAIN_WRONG,
		       "the BTS base " HEX ", index " HEX " and maximum " HEX
		       " describe no buffer; start the index at the base, and put the maximum past "
		       "the last record",
		       area[BASE], area[INDEX], area[MAXIMUM]);
}

static void check_storing(struct replay *replay)
{
	const struct written *area = &replay->written[MODEL_REG_DS_AREA][0];
	const struct written *debugctl = &replay->storing_debugctl;
	uint32_t bytes = model_ds_field_bytes(&replay->model);

	if (!debugctl->line || debugctl->is_unknown || !is_first_mention(replay, TOPIC_BTS))
		return;
	if (area->line && !area->is_unknown && !area->value && !area->is_from_reset)
		report(replay, EXPLAIN_WRONG, area->line, DS_AREA,
		       "BTS is on while IA32_DS_AREA is 0; give it the linear address of the "
		       "management area");
	else if (area->line && !area->is_unknown && replay->memory.line)
		check_area(replay);
	else
		report(replay, EXPLAIN_NOTE, debugctl->line, debugctl->msr,
		       "the excerpt does not show %sthe debug store's memory. On this CPU its "
		       "fields have %u bytes and its records %u%s; its pages must be resident, "
		       "dirty, free of code and mapped in every address space; a handler needs an "
		       "interrupt gate, not a trap gate",
		       area->line ? "" : "IA32_DS_AREA (0x600) being set, nor ", bytes, 3 * bytes,
		       replay->model.cpu.has_dtes64 ? ", even in 32-bit mode" : "");
}

void note_debugctl(struct replay *replay)
{
	const struct written *debugctl = &replay->written[MODEL_REG_DEBUGCTL][0];
	uint64_t bits = trace_bits(replay, debugctl);

	if (!replay->model.cpu.has_bts)
		return;
	if (debugctl->is_unknown ||
	    ((bits & (TR | BTS)) == (TR | BTS) && (bits & BTS_OFF_BOTH) != BTS_OFF_BOTH))
		replay->storing_debugctl = *debugctl;
	else if (bits)
		replay->useless_debugctl = *debugctl;
	/* Now, if all is there, since tear-down may clear it. */
	if (replay->written[MODEL_REG_DS_AREA][0].value && replay->memory.line)
		check_storing(replay);
}

void take_branches(struct replay *replay, uint32_t line, uint64_t count)
{
	const struct written *debugctl = &replay->written[MODEL_REG_DEBUGCTL][0];
	bool is_kernel = replay->ring == UINT32_MAX
				 ? (trace_bits(replay, debugctl) & BTS_OFF_BOTH) > BTS_OFF_OS
				 : replay->ring == 0;
	uint8_t ring = is_kernel ? 0 : 3;
	const struct model_branch branch = { 0x401010, 0x401000, MODEL_BRANCH_CONDITIONAL,
					     false,    ring,	 ring,
					     1 };
	uint64_t dropped = replay->model.totals.bts_dropped;

	check_storing(replay);
	replay->model.memory = (struct model_memory){ read_memory, write_memory, replay };
	for (; count && replay->branches_taken < MAX_BRANCHES; count--, replay->branches_taken++)
		model_take_branch(&replay->model, &branch);
	dropped = replay->model.totals.bts_dropped - dropped;
	if (dropped && replay->model.totals.bts_records)
		report(replay, EXPLAIN_WRONG, line, DS_AREA,
		       "%" PRIu64 " branches are lost, since the buffer is full; at each interrupt "
		       "the handler must drain it and set the index back to the base",
		       dropped);
}

void finish_debug_store(struct replay *replay)
{
	const struct written *debugctl = &replay->useless_debugctl;
	uint64_t bits = trace_bits(replay, debugctl), shift = trace_shift(replay);
	bool skips_all = (bits & BTS_OFF_BOTH) == BTS_OFF_BOTH;

	check_storing(replay);
	if (!debugctl->line || replay->storing_debugctl.line)
		return;
	correct(report(replay, replay->has_missed_writes ? EXPLAIN_NOTE : EXPLAIN_WRONG,
		       debugctl->line, debugctl->msr, "no branch will be stored: %s",
		       skips_all    ? "BTS_OFF_OS and BTS_OFF_USR together leave out every ring"
		       : bits & TR  ? "TR without BTS only sends messages to the bus"
		       : bits & BTS ? "BTS does nothing without TR"
				    : "that needs both TR and BTS"),
		(debugctl->value | (uint64_t)(TR | BTS) << shift) &
			~(skips_all ? BIT(4 + shift) : 0));
}
