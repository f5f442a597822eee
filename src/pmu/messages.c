/* What errors and notes mean. */
#include "internal.h"

const char *pmu_error_text(int error)
{
	static const char *const texts[] = {
		[0] = "no error",
		[-PMU_EINVAL] =
			"a field of the request is out of range, or it asks for both BTS and "
			"LBR; start from a zeroed request",
		[-PMU_ENOPMU] = "this CPU has no usable PMU; in a VM, turn on the virtual PMU",
		[-PMU_EPORT] =
			"a register could not be read or written; check that the port has what the "
			"request needs, such as the APIC, and that no hypervisor hides it",
		[-PMU_ENAME] = "no event has that name; use one such as instructions:k, or a code "
			       "such as r412e",
		[-PMU_EEVENT] =
			"no counter of this CPU can count that event by itself; leave it out",
		[-PMU_ECODE] = "the raw code sets a bit that this CPU reserves; give the event and "
			       "umask as in r412e",
		[-PMU_EFULL] =
			"the events do not fit on the counters at once; count them in two runs",
		[-PMU_EBUSY] = "someone else is using what this needs; stop the other profiler or "
			       "the NMI watchdog, or ask for fewer events",
		[-PMU_EPERIOD] = "the counter cannot take that period; see the limits in its slot",
		[-PMU_ENOINTERRUPT] = "counters cannot interrupt on this CPU, or its APIC is off; "
				      "count without a period",
		[-PMU_EVECTOR] = "vectors below 32 are exceptions; choose a higher one, or an NMI",
		[-PMU_ENOBTS] = "there is no Branch Trace Store here; try last branch records",
		[-PMU_ENOLBR] = "there are no last branch records here; trace without them",
		[-PMU_EFILTER] = "this CPU cannot filter branches that way; ask for all of them",
		[-PMU_EBUFFER] = "the CPU cannot use the trace's memory; give 2 KiB to 2 GiB, "
				 "aligned to 64 bytes, and a callback",
		[-PMU_ENORDPMC] = "RDPMC is missing or unsafe outside ring 0 on this CPU; read in "
				  "the kernel",
		[-PMU_ESTOPPED] = "the session is not running; call pmu_start first",
		[-PMU_ETAKEN] = "someone else reprogrammed the counters; stop the other profiler",
	};
	uint32_t index = error < 0 ? -(uint32_t)error : 0;

	return index < PMU_LENGTH(texts) ? texts[index] : "unknown error";
}

const char *pmu_absence_text(uint32_t absence)
{
	static const char *const texts[] = {
		[PMU_PRESENT] = "the PMU is present",
		[PMU_NOT_ENUMERATED] = "CPUID lists no counters",
		[PMU_REGISTERS_FAULT] = "the counters' registers fault",
		[PMU_WRITES_DROPPED] = "the counters' registers drop what is written to them",
		[PMU_TURNED_OFF] = "the firmware has turned the counters off",
	};

	return absence < PMU_LENGTH(texts) ? texts[absence] : "unknown reason";
}

const char *pmu_note_text(uint32_t note)
{
	switch (note) {
	case PMU_NOTE_APPROXIMATE:
		return "this CPU lacks the event, so the nearest one stands in for it";
	case PMU_NOTE_LEVEL_TWO:
		return "this counts the L2 cache, as the L3 has a PMU of its own";
	case PMU_NOTE_CORRUPTS_SIBLING:
		return "this disturbs the same counter of the sibling thread; keep that one idle";
	case PMU_NOTE_LOCKED_INSTRUCTIONS:
		return "the count can vary around locked instructions, unless bit 54 of MSR "
		       "0xc0011020 is set";
	case PMU_NOTE_FAR_TRANSFERS:
		return "far transfers, IRET and VM exits count too high on this CPU";
	default:
		return NULL;
	}
}
