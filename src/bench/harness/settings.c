/* The options of a harness. Those that it does not know go on to tare_open. */
#include "harness.h"

#include "base/options.h"
#include "base/words.h"
#include "os/process.h"

#define DEFAULT_BUDGET_NS 200e6
#define WARM_UP_SHARE 20
#define MAX_CPU 65535
/* The timed calls find the caches warm, so the simulated ones should too. */
#define OWN_COUNT_OPTIONS "sim-start=warm"

static bool set_budget(void *target, const char *value)
{
	struct settings *settings = target;
	bool is_good = numbers_read_seconds(value, &settings->budget_ns);

	settings->budget_ns *= 1e9;
	return is_good;
}

static bool set_warm_up(void *target, const char *value)
{
	struct settings *settings = target;
	bool is_good = numbers_read_seconds(value, &settings->warm_up_ns) || !strcmp(value, "0");

	settings->warm_up_ns *= 1e9;
	return is_good;
}

static bool set_method(void *target, const char *value)
{
	struct settings *settings = target;

	settings->uses_all_methods = words_equal(value, "all");
	for (settings->method = 0; settings->method < METHODS; settings->method++)
		if (words_equal(value, method_names[settings->method]))
			return true;
	return settings->uses_all_methods || words_equal(value, "auto");
}

static bool set_pin(void *target, const char *value)
{
	struct settings *settings = target;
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

static const struct known_option known[] = {
	{ "budget", set_budget, "a time such as 200ms or 2s" },
	{ "warm-up", set_warm_up, "a time such as 50ms, or 0" },
	{ "method", set_method,
	  "auto, all, cpuid, lfence, mfence, rdtscp, serialize, os or cycles" },
	{ "pin", set_pin, "auto, on, off or a CPU's number" },
};

static int pass_on(void *target, const char *option)
{
	struct settings *settings = target;
	size_t length = strlen(settings->count_options), room = SETTINGS_TEXT_BYTES - length;

	if ((size_t)snprintf(settings->count_options + length, room, ",%s", option) >= room)
		return fail(TARE_EINVAL, "the options are too long; give each once");
	return 0;
}

int settings_read(struct settings *settings, const char *options)
{
	const char *inherited = os_environment("TARE_OPTIONS");
	const struct option_list list = { known, ARRAY_COUNT(known), pass_on, "" };

	*settings = (struct settings){ .budget_ns = DEFAULT_BUDGET_NS,
				       .warm_up_ns = NO_NUMBER,
				       .method = METHODS,
				       .is_pinned = true,
				       .may_roam = true,
				       .cpu = SETTINGS_ANY_CPU,
				       .count_options = OWN_COUNT_OPTIONS };

	int error = options_read(&list, settings, options ? options : "");
	if (error)
		return error;
	if (!is_number(settings->warm_up_ns))
		settings->warm_up_ns = settings->budget_ns / WARM_UP_SHARE;
	if (inherited && !strcmp(settings->count_options, OWN_COUNT_OPTIONS))
		return pass_on(settings, inherited);
	return 0;
}
