#include "launch_flags.h"

#include "base/words.h"
#include "output/output.h"

#define DEFAULT_CPU_LEVEL 3u

static const struct flag shared[SHARED_FLAGS] = {
	[HELP] = { "--help", 'h', FLAG_PLAIN },
	[OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
	[OPTIONS] = { "--options", 0, FLAG_WITH_VALUE },
	[ENV] = { "--env", 0, FLAG_WITH_VALUE },
	[REPRODUCIBLE] = { "--reproducible", 0, FLAG_MAY_HAVE_VALUE },
	[CPU_LEVEL] = { "--cpu-level", 0, FLAG_WITH_VALUE },
	[BACKEND] = { "--backend", 0, FLAG_WITH_VALUE },
	[EVENT] = { "--event", 'e', FLAG_WITH_VALUE },
	[SIM_CACHE] = { "--sim-cache", 0, FLAG_WITH_VALUE },
	[SIM_L1I] = { "--sim-l1i", 0, FLAG_WITH_VALUE },
	[SIM_L1D] = { "--sim-l1d", 0, FLAG_WITH_VALUE },
	[SIM_LLC] = { "--sim-llc", 0, FLAG_WITH_VALUE },
};

const char *launch_flag_name(const struct launch_flags *flags, int flag)
{
	return (flag < SHARED_FLAGS ? shared : flags->own)[flag].name;
}

static int set_cpu_level(struct run_settings *settings, const char *name)
{
	for (uint32_t level = 0; level < CPU_LEVELS; level++) {
		if (!words_equal(name, cpu_level_names[level]))
			continue;
		settings->cpu_level = level;
		return 0;
	}
	return fail(TARE_EINVAL,
		    "the CPU level cannot be '%s'; give x86-64-v1 to x86-64-v4, or host", name);
}

static int take_value(struct launch_flags *flags, int flag, const char *value)
{
	struct launch_request *request = flags->request;
	struct text *list = flag == EVENT ? &request->events : &request->options;

	if (!*value)
		return fail(TARE_EINVAL, "%s cannot be empty; see 'tare %s --help'",
			    launch_flag_name(flags, flag), flags->command);
	switch (flag) {
	case EVENT:
	case OPTIONS:
		text_printf(list, "%s%s", list->length ? "," : "", value);
		return 0;
	case REPRODUCIBLE:
	case CPU_LEVEL:
		return set_cpu_level(&request->settings, value);
	case ENV:
		if (value[0] == '=')
			return fail(TARE_EINVAL, "--env cannot be '%s'; give NAME or NAME=VALUE",
				    value);
		return ARRAY_ADD(request->variables, value) ? 0 : fail_out_of_memory();
	default:
		return flag < SHARED_FLAGS ? 0 : flags->take(flags->context, flag, value);
	}
}

int launch_flags_read(struct launch_flags *flags, char **words)
{
	int shared_count = flags->takes_events ? SHARED_FLAGS : EVENT;
	struct flag all[MAX_LAUNCH_FLAGS];
	struct flag_reader reader = { flags->command, all, shared_count + flags->end - flags->first,
				      words, NULL };
	int flag, error = 0;

	for (int i = 0; i < reader.flag_count; i++)
		all[i] = i < shared_count ? shared[i] : flags->own[flags->first + i - shared_count];
	while (!error && !flags->given[HELP] && (flag = flags_next(&reader)) != reader.flag_count) {
		if (flag < 0)
			return flag;
		flag += flag < shared_count ? 0 : flags->first - shared_count;
		flags->given[flag] = reader.value ? reader.value : "";
		error = reader.value ? take_value(flags, flag, reader.value) : 0;
	}
	flags->request->command = reader.words;
	return flags->given[HELP] ? output_string(STDOUT_FILENO, flags->help) : error;
}

int launch_flags_check_conflicts(const struct launch_flags *flags, const struct flag_pair *pairs,
				 size_t count)
{
	for (const struct flag_pair *pair = pairs; pair < pairs + count; pair++)
		if (flags->given[pair->first] && flags->given[pair->second])
			return fail(TARE_EINVAL, "%s and %s do not go together; leave one out",
				    launch_flag_name(flags, pair->first),
				    launch_flag_name(flags, pair->second));
	return 0;
}

int launch_flags_settle(struct launch_flags *flags)
{
	/* They are the library's options of the same names, and win over --options. */
	static const int options[] = { BACKEND, SIM_CACHE, SIM_L1I, SIM_L1D, SIM_LLC };
	struct launch_request *request = flags->request;
	const char *const *given = flags->given;

	if (!*request->command)
		return fail(TARE_EINVAL, "no program to run; name one, as in 'tare %s %s'",
			    flags->command, flags->example);
	if (given[REPRODUCIBLE] || given[CPU_LEVEL])
		request->soft_flag = shared[given[REPRODUCIBLE] ? REPRODUCIBLE : CPU_LEVEL].name;
	request->settings.is_reproducible = given[REPRODUCIBLE];
	if (given[REPRODUCIBLE] && !*given[REPRODUCIBLE] && !given[CPU_LEVEL])
		request->settings.cpu_level = DEFAULT_CPU_LEVEL;
	for (size_t i = 0; i < ARRAY_COUNT(options); i++)
		if (given[options[i]])
			launch_request_set_option(request, shared[options[i]].name + strlen("--"),
						  given[options[i]]);
	return 0;
}
