/* A plan's writes in words. */
#include "internal.h"

struct line {
	char *text;
	uint32_t length;
};

/*
 * A register's fields, lowest first and with a comma after each. A name stands for one bit, and
 * "name:N" for N of them. An unnamed field is skipped.
 */
#define SELECT_FIELDS "event:8,umask:8,USR,OS,E,PC,INT,ANY,EN,INV,cmask:8,"
#define INTEL_SELECT_FIELDS SELECT_FIELDS "IN_TX,IN_TXCP,:2,EQ,:3,umask2:8,"
#define AMD_SELECT_FIELDS SELECT_FIELDS "event[11..8]:4,"
#define FIXED_FIELDS "OS,USR,ANY,PMI,"
#define CESR_FIELDS "ES0:6,OS0,USR0,CLOCKS0,:7,ES1:6,OS1,USR1,CLOCKS1,"
#define TRACE_FIELDS "TR,BTS,BTINT,BTS_OFF_OS,BTS_OFF_USR,"
#define DEBUGCTL_FIELDS "LBR,:5," TRACE_FIELDS "FREEZE_LBRS_ON_PMI,"

/* A role with no name has one that depends on the CPU. */
static const struct {
	const char *name;
	const char *fields;
	const char *reason;
} roles[PMU_ROLES] = {
	[PMU_ROLE_HALT] = { NULL, "", "hold these counters while they are set up" },
	[PMU_ROLE_LOAD] = { NULL, "", "start from zero" },
	[PMU_ROLE_SELECT] = { NULL, NULL, "choose the event" },
	[PMU_ROLE_MERGE] = { NULL, NULL, "lend this counter to the one before it" },
	[PMU_ROLE_IDLE] = { NULL, NULL, "keep this counter still" },
	[PMU_ROLE_SHARED_ENABLE] = { NULL, NULL, "this EN also runs counter 1" },
	[PMU_ROLE_ERRATUM_SELECT] = { NULL, NULL,
				      "erratum AAK100: an event that resets the counter" },
	[PMU_ROLE_ERRATUM_PULSE] = { NULL, "", "erratum AAK100: run those events briefly" },
	[PMU_ROLE_FIXED_CONTROL] = { "IA32_FIXED_CTR_CTRL", "",
				     "choose the fixed counters' rings" },
	[PMU_ROLE_ACKNOWLEDGE] = { NULL, "", "clear old overflows, by writing 1" },
	[PMU_ROLE_RUN] = { NULL, "", "start them together" },
	[PMU_ROLE_CESR] = { "CESR", CESR_FIELDS, "choose the events, and start" },
	[PMU_ROLE_ESCR] = { "ESCR", "T1_USR,T1_OS,T0_USR,T0_OS,:5,mask:16,event:6,",
			    "choose the event" },
	[PMU_ROLE_CCCR] = { NULL, ":12,ENABLE,escr:3,threads:2,", "connect the ESCR, and start" },
	[PMU_ROLE_CR4] = { "CR4", ":2,TSD,:5,PCE,", "let user mode read" },
	[PMU_ROLE_LVT] = { "LVT_PERFMON", "vector:8,:2,NMI,", "deliver the interrupt, unmasked" },
	[PMU_ROLE_DS_AREA] = { "IA32_DS_AREA", "", "point at the debug-store area" },
	[PMU_ROLE_BTS] = { "IA32_DEBUGCTL", DEBUGCTL_FIELDS, "store every taken branch" },
	[PMU_ROLE_LBR_SELECT] = { "LBR_SELECT",
				  "CPL_EQ_0,CPL_NEQ_0,JCC,NEAR_REL_CALL,NEAR_IND_CALL,NEAR_RET,"
				  "NEAR_IND_JMP,NEAR_REL_JMP,FAR_BRANCH,",
				  "keep out the branches whose bit is set" },
	[PMU_ROLE_LBR_DEPTH] = { "IA32_LBR_DEPTH", "", "use every entry, and clear them" },
	[PMU_ROLE_LBR_FREEZE] = { "IA32_DEBUGCTL", DEBUGCTL_FIELDS,
				  "keep the handler's branches out" },
	[PMU_ROLE_LBR_DEBUGCTL] = { "IA32_DEBUGCTL", DEBUGCTL_FIELDS, "record the last branches" },
	[PMU_ROLE_LBR_CONTROL] = { "IA32_LBR_CTL",
				   "LBREn,OS,USR,:13,COND,NEAR_REL_JMP,NEAR_IND_JMP,NEAR_REL_CALL,"
				   "NEAR_IND_CALL,NEAR_RET,OTHER_BRANCH,",
				   "record the last branches" },
	[PMU_ROLE_LBR_AMD] = { "DBG_EXTN_CFG", ":6,LBRV2EN,", "record the last branches" },
};

static void put_letter(struct line *line, char letter)
{
	if (line->length < PMU_DESCRIPTION_BYTES - 1)
		line->text[line->length++] = letter;
}

static void put(struct line *line, const char *string)
{
	while (*string)
		put_letter(line, *string++);
}

static void put_index(struct line *line, uint32_t index)
{
	if (index >= 10)
		put_letter(line, (char)('0' + index / 10));
	put_letter(line, (char)('0' + index % 10));
}

static void put_hex(struct line *line, uint64_t value)
{
	uint32_t shift = 60;

	put(line, "0x");
	while (shift && !(value >> shift))
		shift -= 4;
	for (; shift < 64; shift -= 4)
		put_letter(line, "0123456789abcdef"[value >> shift & 0xf]);
}

static void put_fields(struct line *line, const char *fields, uint64_t value)
{
	while (*fields) {
		const char *name = fields;
		uint32_t width_bits = 0;

		while (*fields != ',' && *fields != ':')
			fields++;

		const char *name_end = fields;
		for (; *fields != ','; fields++)
			if (*fields != ':')
				width_bits = 10 * width_bits + (uint32_t)(*fields - '0');
		fields++;
		width_bits = width_bits ? width_bits : 1;
		if (name != name_end && value & R_LOW_BITS(width_bits)) {
			put_letter(line, ' ');
			while (name != name_end)
				put_letter(line, *name++);
			if (width_bits > 1) {
				put_letter(line, '=');
				put_hex(line, value & R_LOW_BITS(width_bits));
			}
		}
		value >>= width_bits;
	}
}

static void put_counter(struct line *line, uint32_t counter)
{
	put(line, pmu_is_fixed(counter) ? " FIXED_CTR" : " PMC");
	put_index(line, counter % PMU_FIRST_FIXED);
}

static void put_counters(struct line *line, uint64_t counters)
{
	for (uint32_t counter = 0; counter < PMU_FIRST_FIXED + R_MAX_FIXED; counter++)
		if (counters >> counter & 1)
			put_counter(line, counter);
	put_fields(line, ":58,LBR_FRZ,:3,DS_BUFFER,", counters);
}

static void put_fixed_control(struct line *line, const struct pmu_write *write)
{
	for (uint32_t i = 0; i < R_MAX_FIXED; i++) {
		if (!(write->mask >> R_FIXED_FIELD_BITS * i & 1))
			continue;
		put_counter(line, PMU_FIRST_FIXED + i);
		put_fields(line, FIXED_FIELDS, write->value >> R_FIXED_FIELD_BITS * i);
	}
}

static const char *counter_register(const struct pmu_caps *caps, const struct pmu_write *write)
{
	bool is_count = write->role == PMU_ROLE_LOAD;

	if (caps->kind == PMU_KIND_AMD)
		return is_count ? "PERF_CTR" : "PERF_CTL";
	if (caps->kind == PMU_KIND_PENTIUM4 || caps->kind == PMU_KIND_PENTIUM)
		return is_count ? "CTR" : "CCCR";
	if (pmu_is_fixed(write->counter))
		return caps->version >= 6 ? "IA32_PMC_FX_CTR" : "IA32_FIXED_CTR";
	if (caps->version >= 6)
		return is_count ? "IA32_PMC_GP_CTR" : "IA32_PMC_GP_CFG_A";
	if (!is_count)
		return "IA32_PERFEVTSEL";
	return pmu_has(caps, PMU_HAS_FULL_WIDTH_WRITES) ? "IA32_A_PMC" : "IA32_PMC";
}

static void put_register(struct line *line, const struct pmu_caps *caps,
			 const struct pmu_write *write)
{
	bool is_amd = caps->kind == PMU_KIND_AMD;
	const char *fields = roles[write->role].fields;

	if (roles[write->role].name) {
		put(line, roles[write->role].name);
	} else if (write->role == PMU_ROLE_ACKNOWLEDGE) {
		put(line, is_amd ? "PerfCntrGlobalStatusClr" : "IA32_PERF_GLOBAL_OVF_CTRL");
		put_counters(line, write->value);
	} else if (write->mask != PMU_WHOLE_REGISTER) {
		put(line, is_amd ? "PerfCntrGlobalCtl" : "IA32_PERF_GLOBAL_CTRL");
		put_counters(line, write->mask);
	} else {
		put(line, counter_register(caps, write));
		put_index(line, write->counter % PMU_FIRST_FIXED);
	}
	if (!fields)
		fields = is_amd ? AMD_SELECT_FIELDS : INTEL_SELECT_FIELDS;
	if (write->role == PMU_ROLE_BTS && caps->kind == PMU_KIND_PENTIUM4)
		fields = ":2," TRACE_FIELDS;
	put_fields(line, fields, write->value);
	if (write->role == PMU_ROLE_FIXED_CONTROL)
		put_fixed_control(line, write);
}

const char *pmu_describe_write(const struct pmu_plan *plan, uint32_t index,
			       char text[PMU_DESCRIPTION_BYTES])
{
	const struct pmu_write *write = &plan->writes[index];
	struct line line = { text, 0 };

	put_register(&line, plan->caps, write);
	put(&line, ": ");
	put(&line, write->role == PMU_ROLE_LOAD && write->value ? "start one period below zero"
								: roles[write->role].reason);
	if (write->event != PMU_NO_EVENT) {
		const struct pmu_event *event = &plan->request->events[write->event];

		put(&line, " (");
		if (event->id == PMU_RAW)
			put_hex(&line, event->code);
		else
			put(&line, pmu_event_name(event->id));
		put_letter(&line, ')');
	}
	text[line.length] = '\0';
	return text;
}
