/* The list of CPUs after --cpus. */
#include "request.h"

#include "base/words.h"

#define MAX_DIGITS 5u

static bool take_cpu(const char **text, size_t *cpu)
{
	size_t digits = strspn(*text, "0123456789");

	*cpu = strtoul(*text, NULL, 10);
	*text += digits;
	return digits && digits <= MAX_DIGITS && *cpu < LAUNCH_MAX_CPUS;
}

static bool add_range(bool cpus[LAUNCH_MAX_CPUS], const char *word)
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
		cpus[cpu] = true;
	return !*word && first <= last;
}

int launch_request_add_cpus(struct launch_request *request, const char *list)
{
	bool *cpus = request->settings.cpus;
	const char *rest = list;
	char word[2 * MAX_DIGITS + 2];
	bool is_valid = true;
	size_t length;

	if (words_equal(list, "all")) {
		request->settings.takes_all_cpus = true;
		return 0;
	}
	while (is_valid && (length = words_next(&rest, word, sizeof(word))))
		is_valid = length < sizeof(word) && add_range(cpus, word);
	if (is_valid && memchr(cpus, true, LAUNCH_MAX_CPUS))
		return 0;
	return fail(TARE_EINVAL,
		    "--cpus cannot be '%s'; give numbers below %u, as in 0,2-3, or all", list,
		    LAUNCH_MAX_CPUS);
}
