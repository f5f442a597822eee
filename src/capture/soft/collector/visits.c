#include "visits.h"

void visits_replace(struct visits *visits, struct visit *visit, uint64_t key)
{
	if (visit->count)
		map_entry(&visits->earlier, (uint32_t)(visit->key >> 32) - 1, (uint32_t)visit->key)
			->count += visit->count;
	*visit = (struct visit){ .key = key };
}

void visits_gather(struct visits *visits)
{
	for (uint32_t i = 0; visits->recent && i < RECENT_VISITS; i++)
		if (visits->recent[i].key)
			visits_replace(visits, &visits->recent[i], 0);
}
