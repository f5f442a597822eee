#include "decode.h"

#include <stdio.h>

#define ALWAYS true

struct layout {
	uint8_t low, high;
	const char *name, *meaning;
	bool is_shown_when_zero;
};

static const struct layout select_fields[] = {
	{ 16, 16, "USR", "count in rings 1 to 3", ALWAYS },
	{ 17, 17, "OS", "count in ring 0", ALWAYS },
	{ 18, 18, "E", "count edges", false },
	{ 19, 19, "PC", "pin control", false },
	{ 20, 20, "INT", "interrupt on overflow", false },
	{ 21, 21, "ANY", "count the sibling thread too", false },
	{ 22, 22, "EN", "enable", ALWAYS },
	{ 23, 23, "INV", "invert the threshold", false },
	{ 24, 31, "CMASK", "count cycles with at least this many events", false },
	{ 0 },
};
static const struct layout intel_select_fields[] = {
	{ 32, 32, "IN_TX", "count only in transactions", false },
	{ 33, 33, "IN_TXCP", "leave out aborted transactions", false },
	{ 34, 34, "Adaptive", "adaptive PEBS records", false },
	{ 35, 35, "LBR_LOG", "log events in the LBRs", false },
	{ 36, 36, "EQ", "count cycles that equal the threshold", false },
	{ 40, 47, "UMASK2", "second unit mask", false },
	{ 0 },
};
static const struct layout amd_select_fields[] = {
	{ 32, 35, "event[11:8]", "the event's high bits", false },
	{ 40, 40, "GuestOnly", "count in guests", false },
	{ 41, 41, "HostOnly", "count in the host", false },
	{ 0 },
};
static const struct layout status_fields[] = {
	{ 48, 48, "PERF_METRICS", "top-down metrics", false },
	{ 55, 55, "TraceToPAPMI", "Processor Trace", false },
	{ 58, 58, "LBR_Frz", "the LBRs are frozen", false },
	{ 59, 59, "CTR_Frz", "the counters are frozen", false },
	{ 60, 60, "ASCI", "SGX interfered", false },
	{ 61, 61, "OvfUncore", "an uncore counter", false },
	{ 62, 62, "OvfDSBuffer", "the debug store's threshold", false },
	{ 63, 63, "CondChgd", "condition changed", false },
	{ 0 },
};
static const struct layout debugctl_fields[] = {
	{ 0, 0, "LBR", "record last branches", false },
	{ 1, 1, "BTF", "single-step on branches", false },
	{ 11, 11, "FREEZE_LBRS_ON_PMI", "stop the LBRs at an interrupt", false },
	{ 12, 12, "FREEZE_PERFMON_ON_PMI", "stop the counters at an interrupt", false },
	{ 13, 13, "ENABLE_UNCORE_PMI", "take the uncore's interrupts", false },
	{ 14, 14, "FREEZE_WHILE_SMM", "do not count firmware's work", false },
	{ 15, 15, "RTM_DEBUG", "debug transactions", false },
	{ 0 },
};
/* From TR's bit, which is 2 on the Pentium 4 and 6 on the rest. */
static const struct layout trace_fields[] = {
	{ 0, 0, "TR", "trace branches", false },
	{ 1, 1, "BTS", "store the trace in memory", false },
	{ 2, 2, "BTINT", "interrupt instead of wrapping", false },
	{ 3, 3, "BTS_OFF_OS", "leave out ring 0", false },
	{ 4, 4, "BTS_OFF_USR", "leave out rings 1 to 3", false },
	{ 0 },
};
static const struct layout cesr_fields[] = {
	{ 6, 6, "CPL012", "count in rings 0 to 2", false },
	{ 7, 7, "CPL3", "count in ring 3", false },
	{ 8, 8, "clocks", "count clocks, not events", false },
	{ 9, 9, "PC", "signal overflow on the pin", false },
	{ 0 },
};
static const struct layout escr_fields[] = {
	{ 0, 0, "T1_USR", "thread 1, rings 1 to 3", false },
	{ 1, 1, "T1_OS", "thread 1, ring 0", false },
	{ 2, 2, "T0_USR", "thread 0, rings 1 to 3", ALWAYS },
	{ 3, 3, "T0_OS", "thread 0, ring 0", ALWAYS },
	{ 4, 4, "TagEnable", "tag the event's micro-operations", false },
	{ 5, 8, "Tag", "the tag", false },
	{ 9, 24, "mask", "event mask", ALWAYS },
	{ 0 },
};
static const struct layout cccr_fields[] = {
	{ 12, 12, "Enable", "enable", ALWAYS },
	{ 13, 15, "ESCR", "which of the counter's ESCRs", ALWAYS },
	{ 16, 17, "ActiveThread", "3 counts while either thread runs", ALWAYS },
	{ 18, 18, "Compare", "use the threshold", false },
	{ 19, 19, "Complement", "invert the threshold", false },
	{ 20, 23, "Threshold", "events in a cycle", false },
	{ 24, 24, "Edge", "count edges", false },
	{ 25, 25, "FORCE_OVF", "overflow on every event", false },
	{ 26, 26, "OVF_PMI_T0", "interrupt thread 0", false },
	{ 27, 27, "OVF_PMI_T1", "interrupt thread 1", false },
	{ 30, 30, "Cascade", "start when its partner overflows", false },
	{ 31, 31, "OVF", "overflowed", false },
	{ 0 },
};
static const struct layout lbr_select_fields[] = {
	{ 0, 0, "CPL_EQ_0", "leave out ring 0", false },
	{ 1, 1, "CPL_NEQ_0", "leave out rings 1 to 3", false },
	{ 2, 2, "JCC", "leave out conditional branches", false },
	{ 3, 3, "NEAR_REL_CALL", "leave out relative calls", false },
	{ 4, 4, "NEAR_IND_CALL", "leave out indirect calls", false },
	{ 5, 5, "NEAR_RET", "leave out returns", false },
	{ 6, 6, "NEAR_IND_JMP", "leave out indirect jumps", false },
	{ 7, 7, "NEAR_REL_JMP", "leave out relative jumps", false },
	{ 8, 8, "FAR_BRANCH", "leave out far branches", false },
	{ 9, 9, "EN_CALLSTACK", "keep a call stack", false },
	{ 0 },
};
static const struct layout lbr_ctl_fields[] = {
	{ 0, 0, "LBREn", "record", ALWAYS },
	{ 1, 1, "OS", "in ring 0", ALWAYS },
	{ 2, 2, "USR", "in rings 1 to 3", ALWAYS },
	{ 3, 3, "CALL_STACK", "keep a call stack", false },
	{ 16, 22, "types", "a bit for each kind of branch to record", ALWAYS },
	{ 0 },
};
static const struct layout lvt_fields[] = {
	{ 0, 7, "vector", "used only by fixed delivery", ALWAYS },
	{ 8, 10, "delivery", "0 is fixed and 4 is NMI", ALWAYS },
	{ 16, 16, "mask", "interrupts are lost while it is set", ALWAYS },
	{ 0 },
};

struct decoding {
	struct decoder *decoder;
	field_list *fields;
	uint32_t msr;
	uint64_t value;
	uint64_t shown; /* the bits that have a field */
};

static void add_field(struct decoding *decoding, uint32_t low, uint32_t high, const char *name,
		      const char *meaning)
{
	struct field field = { .name = name,
			       .low_bit = low,
			       .high_bit = high,
			       .value = decoding->value >> low & mask_of(high - low + 1),
			       .meaning = strdup(meaning ? meaning : "") };

	decoding->shown |= mask_of(high - low + 1) << low;
	if (!field.meaning || !ARRAY_ADD(*decoding->fields, field)) {
		free(field.meaning);
		decoding->decoder->has_failed = true;
	}
}

static void add_layout(struct decoding *decoding, const struct layout *layout, uint32_t shift)
{
	for (; layout->name; layout++) {
		uint32_t low = layout->low + shift, high = layout->high + shift;

		if (layout->is_shown_when_zero ||
		    (decoding->value >> low & mask_of(high - low + 1)))
			add_field(decoding, low, high, layout->name, layout->meaning);
	}
}

static void add_select(struct decoding *decoding, bool is_own)
{
	struct decoder *decoder = decoding->decoder;
	struct text name = { 0 };

	if (is_own) {
		name_event(&decoder->names, &decoder->model->cpu, decoding->value, &name);
	} else {
		struct model_cpu other;

		model_cpu_from_profile(&other, decoding->msr >> 31 ? "zen3" : "skylake");
		name_event(&decoder->other_vendors_names, &other, decoding->value, &name);
		if (name.length)
			text_printf(&name, " on %s", other.profile);
	}
	add_field(decoding, 0, 7, "event", name.data);
	add_field(decoding, 8, 15, "umask", "unit mask");
	add_layout(decoding, select_fields, 0);
	add_layout(decoding, decoding->msr >> 31 ? amd_select_fields : intel_select_fields, 0);
	decoder->has_failed |= name.has_failed;
	text_free(&name);
}

static void add_fixed_ctrl(struct decoding *decoding)
{
	static const char *const events[] = { "instructions", "cycles",		 "ref-cycles",
					      "slots",	      "bad speculation", "front-end bound",
					      "retiring" };

	for (uint32_t i = 0; i < ARRAY_COUNT(events); i++) {
		uint32_t field = decoding->value >> 4 * i & 0xf;
		char meaning[96];

		snprintf(meaning, sizeof(meaning), "%s in %s%s%s", events[i],
			 name_rings((field & 1 ? MODEL_RING_KERNEL : 0) |
				    (field & 2 ? MODEL_RING_USER : 0)),
			 field & 4 ? ", both threads" : "",
			 field & 8 ? ", interrupt on overflow" : "");
		if (field)
			add_field(decoding, 4 * i, 4 * i + 3, name_counter(MODEL_FIXED + i),
				  meaning);
	}
}

static void add_counter_bits(struct decoding *decoding, enum model_register_kind kind)
{
	const char *verb = kind == MODEL_REG_GLOBAL_CTRL    ? "enable"
			   : kind == MODEL_REG_STATUS_CLEAR ? "clear its overflow"
							    : "overflow";
	struct model_counter counter;

	for (uint32_t number = 0; number < MODEL_COUNTERS; number++)
		if ((decoding->value & BIT(number)) &&
		    model_find_counter(decoding->decoder->model, number, &counter))
			add_field(decoding, number, number, name_counter(number), verb);
	add_layout(decoding, status_fields, 0);
}

static void add_count(struct decoding *decoding, const struct model_register *reg)
{
	const struct model_cpu *cpu = &decoding->decoder->model->cpu;
	uint32_t width = reg->kind == MODEL_REG_FIXED_COUNTER ? cpu->fixed_width_bits
							      : cpu->general_width_bits;
	bool is_signed = reg->kind == MODEL_REG_COUNTER_SIGNED;
	uint64_t value = decoding->value;
	uint64_t count = (is_signed ? (uint64_t)(int64_t)(int32_t)value : value) & mask_of(width);
	char meaning[96], number[NUMBER_BYTES];

	if (!width || !reg->kept_bits)
		return;
	snprintf(meaning, sizeof(meaning), "%soverflows after %s events",
		 is_signed && count >> 31 ? "sign-extended; " : "",
		 text_number(number, (int64_t)(BIT(width) - count)));
	add_field(decoding, 0, is_signed ? 31 : width - 1, "count", meaning);
}

static void add_pentium_event(struct decoding *decoding, uint32_t low, uint32_t high, uint64_t code)
{
	add_field(decoding, low, high, "event",
		  model_event_name(model_code_event(&decoding->decoder->model->cpu, code)));
}

/* Returns whether every bit that means something has a field. */
static bool add_fields(struct decoding *decoding, const struct model_register *reg)
{
	const struct model_cpu *cpu = &decoding->decoder->model->cpu;
	uint64_t value = decoding->value;

	switch (reg->kind) {
	case MODEL_REG_SELECT:
		add_select(decoding, cpu->select_bits && is_amd_like(cpu) == reg->msr >> 31);
		return true;
	case MODEL_REG_COUNTER:
	case MODEL_REG_COUNTER_SIGNED:
	case MODEL_REG_FIXED_COUNTER:
		add_count(decoding, reg);
		return false;
	case MODEL_REG_FIXED_CTRL:
		add_fixed_ctrl(decoding);
		return true;
	case MODEL_REG_GLOBAL_CTRL:
	case MODEL_REG_GLOBAL_STATUS:
	case MODEL_REG_STATUS_CLEAR:
	case MODEL_REG_STATUS_SET:
		add_counter_bits(decoding, reg->kind);
		return true;
	case MODEL_REG_DEBUGCTL:
		add_layout(decoding, debugctl_fields, 0);
		add_layout(decoding, trace_fields, cpu->pmu == MODEL_PMU_PENTIUM4 ? 2 : 6);
		return true;
	case MODEL_REG_CESR:
		for (uint32_t shift = 0; shift <= 16; shift += 16) {
			if (value >> shift & 0xffff)
				add_pentium_event(decoding, shift, shift + 5,
						  value >> shift & 0x3f);
			add_layout(decoding, cesr_fields, shift);
		}
		return true;
	case MODEL_REG_ESCR:
		add_layout(decoding, escr_fields, 0);
		add_pentium_event(decoding, 25, 30, value & 0x7ffffe00);
		return true;
	case MODEL_REG_CCCR:
	case MODEL_REG_LBR_SELECT:
		add_layout(decoding, reg->kind == MODEL_REG_CCCR ? cccr_fields : lbr_select_fields,
			   0);
		return true;
	case MODEL_REG_LBR_CTL:
	case MODEL_REG_LVT:
		add_layout(decoding, reg->kind == MODEL_REG_LVT ? lvt_fields : lbr_ctl_fields, 0);
		return true;
	default:
		return false;
	}
}

static int compare_fields(const void *a, const void *b)
{
	return (int)((const struct field *)a)->low_bit - (int)((const struct field *)b)->low_bit;
}

void decode_fields(struct decoder *decoder, field_list *fields, const struct model_register *reg,
		   uint64_t value)
{
	struct decoding decoding = { decoder, fields, reg->msr, value, 0 };

	/* Zero needs no decoding, and other CPUs have other things at the Pentium 4's addresses. */
	if (!value || (reg->kind == MODEL_REG_ESCR && !reg->kept_bits) ||
	    !add_fields(&decoding, reg))
		return;
	for (uint64_t rest = value & ~decoding.shown; rest;) {
		uint32_t low = (uint32_t)__builtin_ctzll(rest), high = low;

		while (high < 63 && (rest & BIT(high + 1)))
			high++;
		add_field(&decoding, low, high, reg->kept_bits & BIT(low) ? "other" : "reserved",
			  NULL);
		rest &= ~mask_of(high + 1);
	}
	ARRAY_SORT(*fields, compare_fields);
}

void fields_free(field_list *fields)
{
	foreach (field, *fields)
		free(field->meaning);
	free(fields->items);
}

int decoder_finish(struct decoder *decoder)
{
	event_names_free(&decoder->names);
	event_names_free(&decoder->other_vendors_names);
	if (decoder->has_failed || decoder->names.has_failed ||
	    decoder->other_vendors_names.has_failed)
		return fail_out_of_memory();
	return 0;
}

const char *name_counter(uint32_t number)
{
	static char names[MODEL_COUNTERS][sizeof("FIXED_CTR99")];

	snprintf(names[number], sizeof(*names), number < MODEL_FIXED ? "PMC%u" : "FIXED_CTR%u",
		 number % MODEL_FIXED);
	return names[number];
}

const char *name_rings(uint32_t rings)
{
	bool user = rings & MODEL_RING_USER, kernel = rings & MODEL_RING_KERNEL;

	return user && kernel ? "all rings"
	       : user	      ? "user mode"
	       : kernel	      ? "kernel mode"
			      : "no ring";
}
