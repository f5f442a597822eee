/* The core's select values against libpfm4's. Its 64-bit build has no Pentium, P6 or Zhaoxin. */
#include "rig.h"

#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libpfm4 always sets INT. */
#define IGNORED_BITS (1u << 20)
/* There it names the variant of each branch event that PEBS can use, which counts the same. */
#define SANDY_BRIDGE_PRECISE_UMASK 0x400u
#define BASIC_EVENTS 7

#define INTEL(references, misses)                                                                  \
	{                                                                                          \
		"UNHALTED_CORE_CYCLES", "INSTRUCTION_RETIRED", NULL, references, misses,           \
			"BRANCH_INSTRUCTIONS_RETIRED", "MISPREDICTED_BRANCH_RETIRED"               \
	}
#define OLD_INTEL INTEL("LLC_REFERENCES", "LLC_MISSES")
#define NEW_INTEL INTEL("LONGEST_LAT_CACHE:REFERENCE", "LONGEST_LAT_CACHE:MISS")
#define ZEN(references, misses)                                                                    \
	{                                                                                          \
		"CYCLES_NOT_IN_HALT", "RETIRED_INSTRUCTIONS", NULL, references, misses,            \
			"RETIRED_BRANCH_INSTRUCTIONS", "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED"  \
	}
#define OLD_AMD                                                                                    \
	{                                                                                          \
		"CPU_CLK_UNHALTED", "RETIRED_INSTRUCTIONS", NULL,                                  \
			"REQUESTS_TO_L2:INSTRUCTIONS:DATA:TLB_WALK",                               \
			"L2_CACHE_MISS:INSTRUCTIONS:DATA:TLB_WALK", "RETIRED_BRANCH_INSTRUCTIONS", \
			"RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS"                                 \
	}
#define ZEN_MISSES "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:IC_FILL_MISS:LS_RD_BLK_C"

/*
 * libpfm4's names for the basic events, in the order of pmu_event_id. Where it lacks the CPU,
 * another with the same architectural events stands in.
 */
static const struct {
	const char *profile;
	const char *pmu;
	const char *names[BASIC_EVENTS];
} cpus[] = {
	{ "core-duo", "core", OLD_INTEL },
	{ "core2", "core", OLD_INTEL },
	{ "nehalem",
	  "nhm",
	  { "UNHALTED_CORE_CYCLES", "INSTRUCTION_RETIRED", NULL, "LLC_REFERENCES", "LLC_MISSES",
	    "BRANCH_INSTRUCTIONS_RETIRED", "BR_MISP_EXEC:ANY" } },
	{ "sandy-bridge", "snb", OLD_INTEL },
	{ "haswell", "hsw", NEW_INTEL },
	{ "skylake", "skl", NEW_INTEL },
	{ "ice-lake",
	  "icl",
	  { "CPU_CLK_UNHALTED:THREAD_P", "INST_RETIRED:ANY_P", NULL, NULL, "LONGEST_LAT_CACHE:MISS",
	    "BR_INST_RETIRED:ALL_BRANCHES", "BR_MISP_RETIRED:ALL_BRANCHES" } },
	{ "alder-lake-p",
	  "spr",
	  { "CPU_CLK_UNHALTED:THREAD_P", "INST_RETIRED:ANY_P", "CPU_CLK_UNHALTED:REF_TSC_P",
	    "LONGEST_LAT_CACHE:REFERENCE", "LONGEST_LAT_CACHE:MISS", "BR_INST_RETIRED:ALL_BRANCHES",
	    "BR_MISP_RETIRED:ALL_BRANCHES" } },
	{ "alder-lake-e", "skl", NEW_INTEL },
	{ "lunar-lake-p", "skl", NEW_INTEL },
	{ "lunar-lake-e", "skl", NEW_INTEL },
	{ "k8", "amd64_k8_reve", OLD_AMD },
	{ "bulldozer", "amd64_fam15h_interlagos", OLD_AMD },
	{ "zen3", "amd64_fam19h_zen3", ZEN(NULL, ZEN_MISSES) },
	{ "zen4", "amd64_fam19h_zen4", ZEN(NULL, ZEN_MISSES) },
};

static void encode(const char *pmu, const char *name, uint32_t rings, uint64_t codes[2])
{
	uint64_t all[8] = { 0 };
	pfm_pmu_encode_arg_t argument = { .codes = all, .count = 8, .size = sizeof(argument) };
	char full_name[160];

	snprintf(full_name, sizeof(full_name), "%s::%s", pmu, name);

	int result = pfm_get_os_event_encoding(full_name, rings == PMU_USER ? PFM_PLM3 : PFM_PLM0,
					       PFM_OS_NONE, &argument);
	if (result != PFM_SUCCESS)
		fail_msg("%s: %s", full_name, pfm_strerror(result));
	codes[0] = all[0];
	codes[1] = all[1];
}

static void start_on_a_general_counter(const char *profile, uint32_t id, uint32_t rings,
				       struct model_counter *counter)
{
	rig_boot(profile);
	rig.request.event_count = 1;
	rig.request.events[0] =
		(struct pmu_event){ .id = id, .rings = rings, .counters = PMU_ALL_GENERAL };
	rig_start("");
	assert_true(model_find_counter(&rig.model, rig.plan.slots[0].counter, counter));
}

static void compare(const char *name, uint64_t ours, uint64_t theirs)
{
	if (ours != theirs)
		fail_msg("%s on %s: %#" PRIx64 ", but libpfm4 has %#" PRIx64, name, rig.name, ours,
			 theirs);
}

static void selects_agree(void **state)
{
	struct model_counter counter;
	uint64_t codes[2];

	(void)state;
	for (size_t row = 0; row < COUNT_OF(cpus); row++) {
		for (uint32_t turn = 0; turn < 2 * BASIC_EVENTS; turn++) {
			const char *name = cpus[row].names[turn / 2];
			uint32_t rings = turn % 2 ? PMU_KERNEL : PMU_USER;

			if (!name)
				continue;
			start_on_a_general_counter(cpus[row].profile, turn / 2, rings, &counter);
			encode(cpus[row].pmu, name, rings, codes);
			if (turn / 2 >= PMU_BRANCHES && !strcmp(cpus[row].pmu, "snb"))
				codes[0] &= ~(uint64_t)SANDY_BRIDGE_PRECISE_UMASK;
			compare(name, read_msr(counter.control_msr) | IGNORED_BITS,
				codes[0] | IGNORED_BITS);
		}
	}
}

static void pentium4_escrs_and_cccrs_agree(void **state)
{
	static const char *const names[BASIC_EVENTS] = {
		[PMU_CYCLES] = "global_power_events:RUNNING",
		[PMU_INSTRUCTIONS] = "instr_retired:NBOGUSNTAG:NBOGUSTAG",
		[PMU_CACHE_MISSES] = "BSQ_cache_reference:RD_2ndL_MISS:RD_3rdL_MISS:WR_2ndL_MISS",
		[PMU_BRANCHES] = "branch_retired:MMNP:MMNM:MMTP:MMTM",
		[PMU_BRANCH_MISSES] = "mispred_branch_retired:BOGUS",
	};
	/* libpfm4 counts for both threads, and the core for its own. */
	const uint64_t second_thread = 0x3;
	struct model_counter counter;
	uint64_t codes[2];

	(void)state;
	for (uint32_t id = 0; id < BASIC_EVENTS; id++) {
		if (!names[id])
			continue;
		start_on_a_general_counter("pentium4", id, PMU_USER, &counter);
		encode("netburst", names[id], PMU_USER, codes);
		compare(names[id], read_msr(counter.escr_msr), codes[0] & ~second_thread);
		compare(names[id], read_msr(counter.control_msr), codes[1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(selects_agree),
		cmocka_unit_test(pentium4_escrs_and_cccrs_agree),
	};

	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
	if (pfm_initialize() != PFM_SUCCESS)
		return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
