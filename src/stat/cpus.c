/* The list of CPUs after --cpus. */
#include "request.h"

#include <stdlib.h>
#include <string.h>

#define MAX_DIGITS 5u

static bool take_cpu(const char **text, size_t *cpu)
{
	size_t digits = strspn(*text, "0123456789");

	*cpu = strtoul(*text, NULL, 10);
	*text += digits;
	return digits && digits <= MAX_DIGITS && *cpu < CPU_SETSIZE;
}

static bool add_range(cpu_set_t *cpus, const char *word)
{
	size_t first, last;

	if (!take_cpu(&word, &first))
		return false;
	last = first;
	if (*word == '-') {
		word++;
		if (!take_cpu(&word, &last))
			return false;
	}
	for (size_t cpu = first; cpu <= last; cpu++)
		CPU_SET(cpu, cpus);
	return !*word && first <= last;
}

int stat_read_cpus(cpu_set_t *cpus, const char *list)
{
	const char *rest = list;
	char word[2 * MAX_DIGITS + 2];
	bool is_valid = true;
	size_t length;

	if (words_equal(list, "all") && !sched_getaffinity(0, sizeof(*cpus), cpus))
		return 0;
	while (is_valid && (length = words_next(&rest, word, sizeof(word))))
		is_valid = length < sizeof(word) && add_range(cpus, word);
	if (is_valid && CPU_COUNT(cpus))
		return 0;
	return fail(TARE_EINVAL,
		    "--cpus cannot be '%s'; give numbers below %d, as in 0,2-3, or all", list,
		    CPU_SETSIZE);
}
