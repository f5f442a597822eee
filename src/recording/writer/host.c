/* Where a recording is made: the host, the rank in a parallel job, and names that tell them. */
#include "writer.h"

#include "base/text.h"
#include "os/os.h"

#include <cpuid.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LEAF_BRAND 0x80000002u
#define BRAND_LEAVES 3u
#define MAX_RANK_DIGITS 18u
#define NS_PER_SECOND INT64_C(1000000000)

int64_t recording_rank(void)
{
	/* Slurm's comes last: under mpirun in a Slurm job it numbers the nodes, not the ranks. */
	static const char *const variables[] = { "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
						 "MV2_COMM_WORLD_RANK", "SLURM_PROCID" };

	for (size_t i = 0; i < ARRAY_COUNT(variables); i++) {
		const char *value = os_environment(variables[i]);
		size_t digits = value ? strspn(value, "0123456789") : 0;

		if (digits && digits <= MAX_RANK_DIGITS && !value[digits])
			return strtoll(value, NULL, 10);
	}
	return RECORDING_NO_RANK;
}

static void find_host(char name[HOST_NAME_MAX + 1])
{
	if (gethostname(name, HOST_NAME_MAX + 1))
		name[0] = '\0';
}

static const char *find_cpu(uint32_t words[4 * BRAND_LEAVES + 1])
{
	char *brand = (char *)words;

	for (uint32_t leaf = 0; leaf < BRAND_LEAVES; leaf++, words += 4)
		__get_cpuid(LEAF_BRAND + leaf, &words[0], &words[1], &words[2], &words[3]);
	for (size_t length = strlen(brand); length && brand[length - 1] == ' ';)
		brand[--length] = '\0';
	return brand + strspn(brand, " ");
}

void recording_describe_host(struct recording_run *run)
{
	static char host[HOST_NAME_MAX + 1], directory[PATH_MAX];
	static uint32_t brand[4 * BRAND_LEAVES + 1];
	struct timespec now;

	find_host(host);
	clock_gettime(CLOCK_REALTIME, &now);
	run->host = host;
	run->cpu = find_cpu(brand);
	run->directory = getcwd(directory, sizeof(directory));
	run->tare_version = TARE_VERSION;
	run->rank = recording_rank();
	run->start_unix_ns = now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int recording_expand_path(char **path, const char *pattern)
{
	char host[HOST_NAME_MAX + 1];
	int64_t rank = recording_rank();
	struct text name = { 0 };

	find_host(host);
	text_add(&name, "");
	for (const char *next = pattern; *next; next++) {
		char letter = *next == '%' && next[1] && strchr("phr%", next[1]) ? *++next : '\0';

		if (letter == 'p')
			text_printf(&name, "%u", os_process_id());
		else if (letter == 'h')
			text_add(&name, host);
		else if (letter == 'r') /* a program on its own is the only rank */
			text_printf(&name, "%" PRId64, rank == RECORDING_NO_RANK ? 0 : rank);
		else
			text_printf(&name, "%c", *next);
	}
	if (name.has_failed) {
		text_free(&name);
		return fail_out_of_memory();
	}
	*path = name.data;
	return 0;
}
