#include "soft/engine/engine.h"

#define OBSERVER_ADDRESS(type, name) &name##_observer,
const struct observer *const observers[OBSERVERS] = { EACH_OBSERVER(OBSERVER_ADDRESS) };

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a hook is read by load64");

/* Every field of the struct is a pointer, so all are treated alike. */
static void append_hooks(struct observer_hooks *lists, const struct observer_hooks *hooks)
{
	for (size_t at = 0; at < sizeof(*hooks); at += sizeof(void *)) {
		char *end = (char *)lists + at;

		while (load64(end))
			end += sizeof(*lists);
		__builtin_memcpy(end, (const char *)hooks + at, sizeof(void *));
	}
}

void observers_join(struct engine *engine)
{
	zero_bytes(&engine->needs, sizeof(engine->needs));
	zero_bytes(engine->hooks, sizeof(engine->hooks));
	for (uint32_t i = 0; i < OBSERVERS; i++)
		if (observers[i]->join(engine, &engine->needs))
			append_hooks(engine->hooks, &observers[i]->hooks);
}

int observers_configure(struct engine *engine, const struct soft_config *former)
{
	int error = 0;

	for (uint32_t i = 0; i < OBSERVERS; i++) {
		int result = observers[i]->configure ? observers[i]->configure(engine, former) : 0;

		error = error ? error : result;
	}
	observers_join(engine);
	return error;
}
