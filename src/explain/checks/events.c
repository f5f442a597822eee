/* Whether an event select's code is the one that was meant, and the errata that it meets. */
#include "checks.h"

#define MSR_OFFCORE_RSP_0 0x1a6u

struct choice {
	struct replay *replay;
	const struct written *select;
	const struct model_cpu *cpu;
	uint64_t code;
};

#define REPORT(choice, severity, ...)                                                              \
	report((choice)->replay, severity, (choice)->select->line, (choice)->select->msr,          \
	       __VA_ARGS__)

static uint64_t with_code(const struct choice *choice, uint64_t code)
{
	return (choice->select->value & ~(CODE_BITS | choice->code)) | code;
}

static bool check_swapped(const struct choice *choice, enum event_match match)
{
	struct event_names *names = &choice->replay->decoder.names;
	uint64_t swapped = (choice->code >> 8 & 0xff) | (choice->code & 0xff) << 8;
	bool is_common = model_code_event(choice->cpu, swapped) != MODEL_NO_EVENT;
	struct text name = { 0 };
	bool is_swapped = name_event(names, choice->cpu, swapped, &name) == MATCH_EXACT &&
			  !(choice->code & AMD_EVENT_BITS) && name.length &&
			  (is_common || (names->is_exact && match == MATCH_NONE));

	if (is_swapped)
		correct(REPORT(choice, EXPLAIN_WRONG,
			       "event and umask look swapped: the event goes in bits 7:0 and the "
			       "umask in 15:8, and %s is 0x%04" PRIx64,
			       name.data, swapped),
			with_code(choice, swapped));
	end_text(choice->replay, &name);
	return is_swapped;
}

/* A basic event's code from another family's table. */
static bool check_borrowed(const struct choice *choice, enum event_match match)
{
	static const struct {
		const char *profile, *family;
	} others[] = { { "core-duo", "Intel's architectural PMU" },
		       { "zen3", "AMD" },
		       { "p6", "the P6" } };
	static const uint16_t telling_codes[] = { 0x003c, 0x013c, 0x412e, 0x4f2e, 0x0076,
						  0x0079, 0x0964, 0xff60, 0x00c2, 0x00c3 };
	bool is_telling = false;

	for (size_t i = 0; i < ARRAY_COUNT(telling_codes); i++)
		is_telling |= choice->code == telling_codes[i];
	for (size_t i = 0; is_telling && i < ARRAY_COUNT(others); i++) {
		struct model_cpu other;
		uint64_t own;

		model_cpu_from_profile(&other, others[i].profile);

		enum model_event event = model_code_event(&other, choice->code);
		if (!model_event_code(choice->cpu, event, &own))
			continue;
		/* Intel has uses for these two numbers that libpfm4 does not always list. */
		bool is_doubtful = (choice->code | 1) == 0xc3 &&
				   (match == MATCH_NONE || !choice->replay->decoder.names.is_exact);
		correct(REPORT(choice, is_doubtful ? EXPLAIN_NOTE : EXPLAIN_WRONG,
			       "0x%04" PRIx64
			       " is %s on %s, but not on this CPU, where that is 0x%04" PRIx64,
			       choice->code, model_event_name(event), others[i].family, own),
			with_code(choice, own));
		return true;
	}
	return false;
}

static bool check_pseudo_code(const struct choice *choice)
{
	if (is_amd_like(choice->cpu) || (choice->code != 0x0300 && choice->code != 0x0400))
		return false;
	REPORT(choice, EXPLAIN_WRONG,
	       "0x%04" PRIx64 " is perf's name for fixed counter %d, and no event of the "
	       "hardware's; use that counter, through IA32_FIXED_CTR_CTRL (0x38d)",
	       choice->code, choice->code == 0x0300 ? 2 : 3);
	return true;
}

static bool is_broadwell(const struct model_cpu *cpu)
{
	enum {
		CLIENT = 0x3d,
		WITH_EDRAM = 0x47,
		SERVER = 0x4f,
		XEON_D = 0x56
	};

	return cpu->core == MODEL_CORE_HASWELL &&
	       (cpu->model == CLIENT || cpu->model == WITH_EDRAM || cpu->model == SERVER ||
		cpu->model == XEON_D);
}

static void note_errata(const struct choice *choice, uint32_t number)
{
	const struct model_cpu *cpu = choice->cpu;
	enum model_event event = model_code_event(cpu, choice->code);

	if (event == MODEL_BUS_CYCLES)
		REPORT(choice, EXPLAIN_NOTE,
		       "on this CPU this event ticks with the bus or the crystal, and not at the "
		       "TSC's rate as fixed counter 2 does");
	if (choice->code == 0x412e)
		REPORT(choice, EXPLAIN_NOTE,
		       "last-level misses may leave out hardware prefetches, and stay near 0 for "
		       "data that fits the cache; to check the counter, chase pointers through "
		       "more than that");
	if (is_amd_like(cpu) && (choice->code | 1) == 0xc5)
		REPORT(choice, EXPLAIN_NOTE,
		       "this is Intel's code for all branches or all mispredicts, but AMD counts "
		       "only the taken ones with it; for all, use event 0x%" PRIx64,
		       choice->code - 2);
	if ((cpu->core == MODEL_CORE_SANDY_BRIDGE || cpu->core == MODEL_CORE_HASWELL) &&
	    (choice->code & 0xfc) == 0xd0 && cpu->general_mask == 0xf)
		REPORT(choice, EXPLAIN_NOTE,
		       "errata BJ122, BV98 and HSD29: with Hyper-Threading, events 0xd0 to 0xd3 "
		       "corrupt the sibling thread's counter of the same number; keep that one "
		       "idle");
	/* Shown in LIKWID's issue 59. LIKWID has set OS on these counters ever since. */
	if (number >= 4 && is_broadwell(cpu) &&
	    (choice->select->value & (SELECT_USR | SELECT_OS)) == SELECT_USR)
		mark_gap(REPORT(
			choice, EXPLAIN_NOTE,
			"on Broadwell, PMC4 to PMC7 are reported to stay 0 if they count user mode "
			"alone, which the model cannot check; use PMC0 to PMC3, or set OS (17) "
			"too"));
	if (number == 3 && cpu->core == MODEL_CORE_SKYLAKE &&
	    !(choice->replay->written[MODEL_REG_TSX_FORCE_ABORT][0].value & 1) &&
	    (cpu->has_tsx_force_abort || cpu->profile[0]))
		REPORT(choice, EXPLAIN_NOTE,
		       "erratum: where CPUID shows TSX_FORCE_ABORT, transactions corrupt PMC3 "
		       "unless bit 0 of MSR 0x10f is set; prefer another counter");
}

void check_event(struct replay *replay, const struct written *select, uint32_t number)
{
	const struct model_cpu *cpu = &replay->model.cpu;
	const struct choice choice = { replay, select, cpu, replay->watches[number].now.code };
	enum event_match match = name_event(&replay->decoder.names, cpu, select->value, NULL);

	note_errata(&choice, number);
	if (match >= MATCH_COMBINED || select->is_from_reset || check_pseudo_code(&choice) ||
	    check_swapped(&choice, match) || check_borrowed(&choice, match))
		return;
	if (replay->decoder.names.lacks_library)
		REPORT(&choice, EXPLAIN_NOTE,
		       "code 0x%04" PRIx64
		       " was not checked, since libpfm4 could not be loaded; install libpfm4",
		       choice.code);
	else if (replay->decoder.names.is_exact)
		REPORT(&choice, EXPLAIN_NOTE,
		       "libpfm4 lists no %s for code 0x%04" PRIx64
		       " on this CPU; check it against the vendor's tables",
		       match == MATCH_EVENT ? "such unit mask" : "event", choice.code);
}

void check_response_filter(struct replay *replay, const struct watch *watch)
{
	uint64_t event = watch->shown.code & 0xff;
	bool is_offcore = replay->model.cpu.core == MODEL_CORE_GOLDEN_COVE
				  ? event == 0x2a || event == 0x2b
				  : event == 0xb7 || event == 0xbb;
	struct model_register filter;

	if (!is_offcore || model_find_register(&replay->model, MSR_OFFCORE_RSP_0, &filter))
		return;
	for (uint32_t i = 0; i < 2; i++)
		if (replay->written[filter.kind][i].line)
			return;
	report_gap(replay, watch->control.line, watch->control.msr,
		   "event " HEX " counts nothing until MSR 0x1a6 or 0x1a7 says which requests and "
		   "responses, and the excerpt does not show that write",
		   event);
}
