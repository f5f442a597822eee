/* Sets the stand-in up for a copy of the command, from the words in $STAND_IN. */
#include "stand_in.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool has(const char *word)
{
	const char *words = getenv("STAND_IN");

	return words && strstr(words, word);
}

/* $STAND_IN_PROGRAM is the value, enabled time and running time for each kind of core. */
static void read_program(char *numbers)
{
	for (int core = 0; numbers && core < CORE_KINDS; core++) {
		stand_in.program[core].value = strtoull(numbers, &numbers, 10);
		stand_in.program[core].enabled_ns = strtoull(numbers, &numbers, 10);
		stand_in.program[core].running_ns = strtoull(numbers, &numbers, 10);
	}
}

__attribute__((constructor)) static void set_up(void)
{
	bool can_trap = stand_in_can_trap();

	stand_in.has_pmu = !has("no-pmu");
	stand_in.has_perf = !has("no-perf");
	stand_in.has_rdpmc = !has("rdpmc-off");
	stand_in.has_watchdog = has("watchdog");
	stand_in.is_hybrid = has("hybrid");
	stand_in.atom_lacks_branch_misses = true;
	if (has("needs-trap") && !can_trap)
		exit(77);
	if (has("paranoid"))
		stand_in.paranoid = 3;
	if (has("privileged"))
		stand_in.paranoid = 1;
	if (has("no-perf"))
		stand_in.open_error = ENOSYS;
	if (has("denied"))
		stand_in.open_error = EACCES;
	if (has("lent-pmu"))
		stand_in.guests = GUESTS_MUST_BE_EXCLUDED;
	if (has("no-exclusion"))
		stand_in.guests = GUESTS_CANNOT_BE_EXCLUDED;
	stand_in.is_guest = has("guest");
	if (has("filters-caches"))
		stand_in.filtered =
			1u << PERF_COUNT_HW_CACHE_REFERENCES | 1u << PERF_COUNT_HW_CACHE_MISSES;
	if (has("filters-all"))
		stand_in.filtered = UINT32_MAX;
	if (has("glitch"))
		stand_in.glitch_period = 5;
	if (has("unreadable"))
		stand_in.read_error = EIO;
	read_program(getenv("STAND_IN_PROGRAM"));
}
