#include "host.h"

#include "base/text.h"
#include "process.h"

#include <cpuid.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LEAF_BRAND 0x80000002u
#define BRAND_LEAVES 3u
#define MAX_RANK_DIGITS 18u

int64_t host_rank(void)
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
	return HOST_NO_RANK;
}

const char *host_cpu_brand(void)
{
	uint32_t leaves[4 * BRAND_LEAVES + 1] = { 0 }, *words = leaves;
	char *brand = (char *)leaves;
	static char kept[sizeof(leaves)];

	for (uint32_t leaf = 0; leaf < BRAND_LEAVES; leaf++, words += 4)
		__get_cpuid(LEAF_BRAND + leaf, &words[0], &words[1], &words[2], &words[3]);
	for (size_t length = strlen(brand); length && brand[length - 1] == ' ';)
		brand[--length] = '\0';
	/* Only the finished string is stored, since another thread may be reading it. */
	memcpy(kept, brand, sizeof(kept));
	return kept + strspn(brand, " ");
}

int host_expand_path(char **path, const char *pattern)
{
	int64_t rank = host_rank();
	struct text name = { 0 };

	text_add(&name, "");
	for (const char *next = pattern; *next; next++) {
		char letter = *next == '%' && next[1] && strchr("phr%", next[1]) ? *++next : '\0';

		if (letter == 'p')
			text_printf(&name, "%u", os_process_id());
		else if (letter == 'h')
			text_add(&name, host_name());
		else if (letter == 'r') /* a program on its own is the only rank */
			text_printf(&name, "%" PRId64, rank == HOST_NO_RANK ? 0 : rank);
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
