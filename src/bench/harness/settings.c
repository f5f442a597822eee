#include "settings.h"

#include "base/numbers.h"
#include "base/words.h"
#include "os/os.h"
#include "results/statistics/statistics.h"

#include <stdio.h>
#include <string.h>

#define OPTION_BYTES 96u
#define DEFAULT_BUDGET_NS 200e6
#define WARM_UP_SHARE 20
#define MAX_CPU 65535

static bool set_budget(struct settings *settings, const char *value)
{
	bool is_good = numbers_read_seconds(value, &settings->budget_ns);

	settings->budget_ns *= 1e9;
	return is_good;
}

static bool set_warm_up(struct settings *settings, const char *value)
{
	bool is_good = numbers_read_seconds(value, &settings->warm_up_ns) || !strcmp(value, "0");

	settings->warm_up_ns *= 1e9;
	return is_good;
}

static bool set_method(struct settings *settings, const char *value)
{
	settings->uses_all_methods = words_equal(value, "all");
	for (settings->method = 0; settings->method < METHODS; settings->method++)
		if (words_equal(value, method_names[settings->method]))
			return true;
	return settings->uses_all_methods || words_equal(value, "auto");
}

static bool set_pin(struct settings *settings, const char *value)
{
	double cpu;
	const char *rest = numbers_read(value, &cpu);

	settings->is_pinned = !words_equal(value, "off");
	settings->may_roam = words_equal(value, "auto");
	settings->cpu = SETTINGS_ANY_CPU;
	if (!rest)
		return !*value || words_equal(value, "on") || settings->may_roam ||
		       !settings->is_pinned;
	settings->cpu = (int32_t)smaller_of(cpu, MAX_CPU);
	return !*rest && settings->cpu == cpu;
}

static const struct {
	const char *name;
	bool (*set)(struct settings *settings, const char *value);
	const char *wanted;
} known[] = {
	{ "budget", set_budget, "a time such as 200ms or 2s" },
	{ "warm-up", set_warm_up, "a time such as 50ms, or 0" },
	{ "method", set_method,
	  "auto, all, cpuid, lfence, mfence, rdtscp, serialize, os or cycles" },
	{ "pin", set_pin, "auto, on, off or a CPU's number" },
};

static int pass_on(struct settings *settings, const char *option)
{
	size_t length = strlen(settings->count_options), room = SETTINGS_TEXT_BYTES - length;

	if ((size_t)snprintf(settings->count_options + length, room, ",%s", option) >= room)
		return fail(TARE_EINVAL, "the options are too long; give each once");
	return 0;
}

static int read_option(struct settings *settings, const char *option, bool *has_passed_on)
{
	char name[OPTION_BYTES];
	int length = (int)strcspn(option, "=");
	const char *value = option + length + (option[length] == '=');
	struct suggestion nearest = { .word = name };

	snprintf(name, sizeof(name), "%.*s", length, option);
	for (size_t i = 0; i < ARRAY_COUNT(known); i++) {
		if (words_equal(name, known[i].name))
			return known[i].set(settings, value)
				       ? 0
				       : fail(TARE_EINVAL, "%s cannot be '%s'; give %s",
					      known[i].name, value, known[i].wanted);
		suggestion_offer(&nearest, known[i].name);
	}
	if (nearest.best)
		return fail(TARE_EINVAL, "unknown option '%s'; did you mean '%s'?", name,
			    nearest.best);
	*has_passed_on = true;
	return pass_on(settings, option);
}

int settings_read(struct settings *settings, const char *options)
{
	const char *inherited = os_environment("TARE_OPTIONS");
	char option[OPTION_BYTES];
	bool has_passed_on = false;
	size_t length;

	/* The timed calls find the caches warm, so the simulated ones should too. */
	*settings = (struct settings){ .budget_ns = DEFAULT_BUDGET_NS,
				       .warm_up_ns = NO_NUMBER,
				       .method = METHODS,
				       .is_pinned = true,
				       .may_roam = true,
				       .cpu = SETTINGS_ANY_CPU,
				       .count_options = "sim-start=warm" };
	while (options && (length = words_next(&options, option, sizeof(option)))) {
		if (length >= sizeof(option))
			return fail(
				TARE_EINVAL,
				"the option '%.32s...' is too long; separate options with commas",
				option);

		int error = read_option(settings, option, &has_passed_on);
		if (error)
			return error;
	}
	if (!is_number(settings->warm_up_ns))
		settings->warm_up_ns = settings->budget_ns / WARM_UP_SHARE;
	return inherited && !has_passed_on ? pass_on(settings, inherited) : 0;
}
