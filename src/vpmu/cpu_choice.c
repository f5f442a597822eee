/* The CPU that a --cpu flag names. */
#include "vpmu.h"

#include "base/words.h"
#include "os/text_input.h"
#include "os/thread.h"

#include <cpuid.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_INDEX_DIGITS 5u

static void ask_this_cpu(void *context, struct model_leaf *leaf)
{
	(void)context;
	__cpuid_count(leaf->leaf, leaf->subleaf, leaf->eax, leaf->ebx, leaf->ecx, leaf->edx);
}

/* Pinned, or the leaves of a hybrid CPU could come from both kinds of core. */
static void describe_host(struct model_cpu *cpu)
{
	struct os_pin *pin = NULL;

	os_pin(&pin, -1);
	model_cpu_from_cpuid(cpu, ask_this_cpu, NULL);
	os_unpin(pin);
}

static int read_dump(struct model_cpu *cpu, FILE *file, const char *path, uint32_t index)
{
	const struct text_source source = { path, "give a CPUID dump, as 'cpuid -r -1' makes",
					    MODEL_MAX_DUMP_BYTES };
	struct model_dump_report report;
	struct text text;
	int error = text_input_read(&text, file, &source);

	if (!error && !model_cpu_from_dump(cpu, text.data, text.length, index, &report))
		error = fail(TARE_EINVAL, "'%s': %s", path, report.message);
	text_free(&text);
	fclose(file);
	return error;
}

static int fail_unknown(const char *choice, int cause)
{
	struct suggestion nearest = { .word = choice };
	const char *name;

	if (cause != ENOENT)
		return fail(TARE_EIO, "cannot open '%s': %s; check the path and its permissions",
			    choice, strerror(cause));
	for (uint32_t i = 0; (name = model_profile_name(i)); i++)
		suggestion_offer(&nearest, name);
	if (nearest.best)
		return fail(TARE_EINVAL,
			    "'%s' is neither a CPU profile nor a file; did you mean '%s'?", choice,
			    nearest.best);
	return fail(
		TARE_EINVAL,
		"'%s' is neither a CPU profile nor a file; see 'tare doctor --cpu list', or make a "
		"dump with 'cpuid -r'",
		choice);
}

static FILE *open_without_index(const char *choice, uint32_t *index)
{
	const char *at = strrchr(choice, '@');
	size_t digits = at ? strspn(at + 1, "0123456789") : 0;

	if (!digits || digits > MAX_INDEX_DIGITS || at[1 + digits])
		return NULL;

	char *path = malloc((size_t)(at - choice) + 1);
	if (!path)
		return NULL;
	sprintf(path, "%.*s", (int)(at - choice), choice);
	*index = (uint32_t)strtoul(at + 1, NULL, 10);

	FILE *file = fopen(path, "rb");
	free(path);
	return file;
}

int cpu_choose(struct model_cpu *cpu, const char *choice)
{
	uint32_t index = 0;

	if (!choice || words_equal(choice, "host")) {
		describe_host(cpu);
		return 0;
	}
	if (model_cpu_from_profile(cpu, choice))
		return 0;

	FILE *file = fopen(choice, "rb");
	int cause = errno;
	if (!file && cause == ENOENT)
		file = open_without_index(choice, &index);
	return file ? read_dump(cpu, file, choice, index) : fail_unknown(choice, cause);
}
