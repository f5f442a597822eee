#include "backends.h"

#include "base/words.h"

#define ADDRESS_OF(name) &name##_backend,

const struct backend *const backends[] = { BACKENDS(ADDRESS_OF) NULL };

const struct backend *backend_find(const char *name)
{
	const struct backend *const *backend = backends;

	while (*backend && !words_equal(name, (*backend)->name))
		backend++;
	return *backend;
}

uint32_t backend_position(const struct backend *backend)
{
	uint32_t position = 0;

	while (backends[position] != backend)
		position++;
	return position;
}
