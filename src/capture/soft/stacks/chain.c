#include "chain.h"

#include "base/map.h"

struct link *link_create(struct position outer, enum link_kind kind, const struct call *call,
			 uint64_t slot)
{
	struct link *link = malloc(sizeof(*link));

	if (!link)
		return NULL;
	*link = (struct link){
		.outer = outer,
		.call = *call,
		.slot = slot,
		.hash = map_mix(map_mix(link_hash(outer.link), call->site), call->callee),
		.users = 1,
		.kind = (uint8_t)kind,
		.is_in_coroutine =
			kind == LINK_START || (outer.link && outer.link->is_in_coroutine),
	};
	link_hold(outer.link);
	return link;
}

void link_release(struct link *link)
{
	while (link && !--link->users) {
		struct link *outer = link->outer.link;

		free(link);
		link = outer;
	}
}
