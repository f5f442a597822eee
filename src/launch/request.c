#include "request.h"

#include "base/words.h"
#include "launch.h"
#include "os/process.h"

#define MAX_DIGITS 5u /* of a CPU's number */

const char *const cpu_level_names[CPU_LEVELS] = { "host", "x86-64-v1", "x86-64-v2", "x86-64-v3",
						  "x86-64-v4" };

const char *launch_request_events(const struct launch_request *request)
{
	const char *text =
		request->events.data ? request->events.data : os_environment("TARE_EVENTS");

	return text && *text ? text : NULL;
}

int launch_request_backend(const struct launch_request *request, const struct backend **backend)
{
	const char *text =
		request->options.data ? request->options.data : os_environment("TARE_OPTIONS");
	struct options options = { 0 };
	int error = request->events.has_failed || request->options.has_failed
			    ? fail_out_of_memory()
			    : options_parse(&options, text ? text : "");

	*backend = options.backend;
	return error;
}

void launch_request_set_option(struct launch_request *request, const char *name, const char *value)
{
	const char *inherited = os_environment("TARE_OPTIONS");
	struct text *options = &request->options;

	if (!options->length && inherited)
		text_add(options, inherited);
	text_printf(options, "%s%s=%s", options->length ? "," : "", name, value);
}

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

int launch_request_put_variables(const struct launch_request *request, struct launch *launch)
{
	foreach (word, request->variables) {
		/* On Windows it is kept anyway, and getenv would spoil its text. */
		const char *kept = launch_counts_programs ? getenv(*word) : NULL;

		if (strchr(*word, '=') ? launch_put_variable(launch, "%s", *word)
				       : kept && launch_put_variable(launch, "%s=%s", *word, kept))
			return TARE_ENOMEM;
	}
	return 0;
}

void launch_request_free(struct launch_request *request)
{
	text_free(&request->events);
	text_free(&request->options);
	free(request->variables.items);
}
