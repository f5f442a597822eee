#include "vacancies.h"

static struct vacancy overlap(const struct vacancy *vacancy, uint64_t start, uint64_t end)
{
	struct vacancy common = { greater(vacancy->start, start), lesser(vacancy->end, end) };

	return common.start < common.end ? common : (struct vacancy){ 0, 0 };
}

void vacancies_add(struct vacancies *vacancies, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	for (uint32_t i = vacancies->count; i-- > 0;) {
		struct vacancy neighbour = vacancies->at[i];

		if (neighbour.end != start && neighbour.start != end)
			continue;
		start = lesser(neighbour.start, start);
		end = greater(neighbour.end, end);
		vacancies->at[i] = vacancies->at[--vacancies->count];
	}
	if (vacancies->count < MAX_VACANCIES)
		vacancies->at[vacancies->count++] = (struct vacancy){ start, end };
	else
		host_free(pointer_to(start), end - start);
}

void vacancies_remove(struct vacancies *vacancies, uint64_t start, uint64_t end)
{
	for (uint32_t i = vacancies->count; i-- > 0;) {
		struct vacancy whole = vacancies->at[i];
		struct vacancy common = overlap(&whole, start, end);

		if (!common.end)
			continue;
		vacancies->at[i] = vacancies->at[--vacancies->count];
		vacancies_add(vacancies, whole.start, common.start);
		vacancies_add(vacancies, common.end, whole.end);
	}
}

void vacancies_free(struct vacancies *vacancies, uint64_t start, uint64_t end)
{
	for (uint32_t i = 0; i < vacancies->count; i++) {
		struct vacancy common = overlap(&vacancies->at[i], start, end);

		host_free(pointer_to(common.start), common.end - common.start);
	}
	vacancies_remove(vacancies, start, end);
}

uint64_t vacancies_bytes_within(const struct vacancies *vacancies, uint64_t start, uint64_t end)
{
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < vacancies->count; i++) {
		struct vacancy common = overlap(&vacancies->at[i], start, end);

		bytes += common.end - common.start;
	}
	return bytes;
}
