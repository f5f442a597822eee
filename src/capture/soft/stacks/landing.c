#include "landing.h"

/* How far below the RSP that resumes it a stack may have been left: by a switch, or by longjmp. */
#define NEAR_BYTES 256u
#define FAR_BYTES 32768u
/* The code that saves RSP and the code that loads it may disagree by a push or two. */
#define SLACK_BYTES 16u
/* How far above its outermost call a thread's own stack is taken to reach. */
#define ROOT_FRAME_BYTES 1024u
#define REGION_CALLERS_BYTES 65536u
/* An interpreter may return from somewhat lower on the stack than it was called at. */
#define SLIPPED_BYTES 1024u
/* A copied stack may end short of the calls that it began under, so this many are proof enough. */
#define CONVINCING_FRAMES 4u
#define ALL_FRAMES UINT32_MAX

static bool returns_to(const struct link *link, uint64_t target)
{
	return link && link->kind == LINK_CALL && link->call.length &&
	       call_may_return_to(&link->call, target);
}

/* Looks at one stretch of stack, which was left with RSP at `left_at`. */
static struct destination fit_stretch(struct position chain, uint64_t left_at,
				      const struct landing *landing)
{
	struct destination found = { FIT_NONE, chain, chain, .left_at = left_at };
	struct position *position = &found.position;
	struct position ended = { 0 };

	if (landing->stack + SLACK_BYTES < left_at)
		return found;
	while (link_is(position->link, LINK_CALL) && position_slot(*position) < landing->stack) {
		ended = *position;
		*position = position_outer(ended);
	}
	/* Only a new coroutine is at the very top of its stack. */
	if (link_is(position->link, LINK_START) && position_slot(*position) <= landing->stack &&
	    !returns_to(ended.link, landing->target) &&
	    (ended.link || landing->moved_to != left_at))
		return found;
	if (ended.link && position_slot(ended) == landing->stack - ADDRESS_BYTES)
		found.fit = !call_may_return_to(&ended.link->call, landing->target) ? FIT_FRAME
			    : ended.link == chain.link				    ? FIT_RETURN
						       : FIT_OUTER_RETURN;
	else if (!ended.link && landing->moved_to - left_at + SLACK_BYTES <= 2 * SLACK_BYTES)
		found.fit = FIT_INSIDE;
	else if (position->link && position_slot(*position) >= landing->stack)
		found.fit = FIT_RANGE;
	return found;
}

/* How many of the innermost return addresses are on the stack; ALL_FRAMES if none is missing. */
static uint32_t count_confirmed(const struct look *look, struct position position,
				const struct landing *landing)
{
	uint32_t count = 0;

	for (; look->stack == landing->stack && link_is(position.link, LINK_CALL); count++) {
		uint64_t index = (position_slot(position) - look->stack) / ADDRESS_BYTES;

		if (index >= look->words.count)
			break;
		if (!call_may_return_to(&position.link->call, look->words.items[index]))
			return count;
		position = position_outer(position);
	}
	return ALL_FRAMES;
}

static bool outruns_look(const struct look *look, struct position position)
{
	for (; look->stack && link_is(position.link, LINK_CALL);
	     position = position_outer(position))
		if ((position_slot(position) - look->stack) / ADDRESS_BYTES >= look->words.count)
			return true;
	return false;
}

static bool is_convincing(uint32_t confirmed, const struct landing *landing)
{
	return confirmed >= (landing->is_relative ? CONVINCING_FRAMES : ALL_FRAMES);
}

struct search {
	uint64_t reach;
	enum fit least;
	bool takes_unwound;
	struct destination best;
	uint32_t confirmed;
	uint64_t serial;
	bool is_tied;
	bool has_refused; /* one that fitted, but for what is on the stack */
};

static void consider(struct search *search, const struct calls *calls,
		     const struct context *context, const struct landing *landing)
{
	struct destination found = fit_stretch(context->position, context->stack, landing);

	if (found.fit < search->least ||
	    (context->was_unwound && !search->takes_unwound && found.fit != FIT_RETURN))
		return;

	uint32_t confirmed = count_confirmed(&calls->look, found.position, landing);
	if (!is_convincing(confirmed, landing)) {
		search->has_refused |= found.fit == FIT_RETURN;
		return;
	}

	int order = found.fit != search->best.fit ? ORDER(found.fit, search->best.fit)
						  : ORDER(confirmed, search->confirmed);
	if (order < 0)
		return;
	search->is_tied =
		!order && (search->is_tied ||
			   link_hash(found.position.link) != link_hash(search->best.position.link));
	if (!order && context->serial < search->serial)
		return;
	search->best = found;
	search->best.was_unwound = context->was_unwound;
	search->confirmed = confirmed;
	search->serial = context->serial;
}

/* Of equals it takes the latest, since a stack is more often reused than copied. */
static struct search search_parked(const struct calls *calls, const struct landing *landing,
				   struct search search)
{
	uint64_t area = (landing->moved_to + SLACK_BYTES) / PARKED_AREA_BYTES;
	uint64_t lowest = (landing->moved_to - search.reach) / PARKED_AREA_BYTES;

	for (; area >= lowest && area && calls->parked->serial; area--)
		for (const struct context *context =
			     parked_first_in_area(calls->parked, area * PARKED_AREA_BYTES);
		     context; context = parked_next(calls->parked, context))
			consider(&search, calls, context, landing);
	if (search.is_tied || search.confirmed != ALL_FRAMES)
		search.best.position.trust = TRUST_GUESSED;
	return search;
}

struct destination landing_find_return(const struct calls *calls, const struct landing *landing,
				       bool looks_far)
{
	struct search search =
		search_parked(calls, landing,
			      (struct search){ looks_far ? FAR_BYTES : NEAR_BYTES, FIT_OUTER_RETURN,
					       .takes_unwound = true });

	return search.is_tied || search.best.fit == FIT_INSIDE ? (struct destination){ 0 }
							       : search.best;
}

/* Where stacks move, one that has been left may since have become another coroutine's. */
static bool is_another_coroutine(const struct calls *calls, struct position chain,
				 const struct landing *landing)
{
	return calls->parked->stacks_move && landing->holder && chain.holder &&
	       chain.holder != landing->holder;
}

/* Steps out to the stretch of stack before this one. False if the thread did not come from one. */
static bool leave_stretch(struct position *chain, uint64_t *left_at)
{
	const struct link *link = chain->link;

	while (link_is(link, LINK_CALL))
		link = link->outer.link;
	if (!link || link->kind == LINK_START)
		return false;
	*chain = link->outer;
	*left_at = link->left_at;
	return true;
}

static bool is_just_above_all(const struct calls *calls, struct position chain, uint64_t left_at,
			      uint64_t stack)
{
	for (; link_is(chain.link, LINK_CALL); chain = position_outer(chain))
		left_at = position_slot(chain);
	return !chain.link &&
	       stack - left_at <= (calls->is_in_region ? REGION_CALLERS_BYTES : ROOT_FRAME_BYTES);
}

struct destination landing_find_own(const struct calls *calls, const struct landing *landing)
{
	struct position chain = landing->left;
	uint64_t left_at = landing->left_at;

	do {
		struct destination found = fit_stretch(chain, left_at, landing);

		if (!found.fit && !found.position.link &&
		    is_just_above_all(calls, chain, left_at, landing->stack))
			found.fit = FIT_RANGE;
		found.is_own = true;
		if (found.fit && !is_another_coroutine(calls, chain, landing))
			return found;
	} while (leave_stretch(&chain, &left_at));
	return (struct destination){ 0 };
}

/* The return of the innermost call, wherever its stack is now. */
static struct destination fit_moved(struct position chain, uint64_t left_at,
				    const struct landing *landing)
{
	if (!returns_to(chain.link, landing->target))
		return (struct destination){ 0 };

	struct position position = position_outer(chain);
	position.shift = landing->stack - ADDRESS_BYTES - chain.link->slot;
	return (struct destination){ FIT_RETURN, position, chain, left_at, .has_moved = true };
}

/* The thread comes back from another stack, where it has moved its own. */
static struct destination find_own_moved(const struct calls *calls, const struct landing *landing)
{
	struct position chain = landing->left;
	uint64_t left_at = landing->left_at;

	for (bool is_away = landing->follows_visit || leave_stretch(&chain, &left_at); is_away;
	     is_away = leave_stretch(&chain, &left_at))
		if (returns_to(chain.link, landing->target) &&
		    !is_another_coroutine(calls, chain, landing))
			return fit_moved(chain, left_at, landing);
	return (struct destination){ 0 };
}

/* The coroutine that was last resumed from the same holder, if it fits that well. */
static struct destination find_held(const struct calls *calls, const struct landing *landing,
				    enum fit least, bool may_have_moved)
{
	const struct context *context = parked_of_holder(calls->parked, landing->holder);

	if (!context)
		return (struct destination){ 0 };

	struct destination found = fit_stretch(context->position, context->stack, landing);
	if (found.fit < least)
		found = may_have_moved ? fit_moved(context->position, context->stack, landing)
				       : (struct destination){ 0 };
	return is_convincing(count_confirmed(&calls->look, found.position, landing), landing)
		       ? found
		       : (struct destination){ 0 };
}

/* It is a return from a frame that has slipped, so the frames further out are where they were. */
static struct destination find_slipped(const struct landing *landing)
{
	if (!landing->is_return || !returns_to(landing->left.link, landing->target) ||
	    position_slot(landing->left) - landing->stack + SLIPPED_BYTES > 2 * SLIPPED_BYTES ||
	    landing->holder)
		return (struct destination){ 0 };
	return (struct destination){ FIT_RETURN, position_outer(landing->left), landing->left,
				     landing->left_at, .is_own = true };
}

/* The move unwound the stack, and new frames were then put on it, as when a JIT's code is undone.
 */
static struct destination find_rebuilt(const struct calls *calls, const struct landing *landing)
{
	struct landing unwound = *landing;

	unwound.stack = landing->moved_to;
	return landing->stack < landing->moved_to ? landing_find_own(calls, &unwound)
						  : (struct destination){ 0 };
}

/* Where nothing was left at just this place: longjmp and its kin, and stacks that have moved. */
static struct destination find_elsewhere(const struct calls *calls, const struct landing *landing)
{
	struct destination own = landing_find_own(calls, landing), found;
	/* The old places of stacks that move are soon reused. */
	bool trusts_places = !calls->parked->stacks_move || !landing->holder;

	if (!is_convincing(count_confirmed(&calls->look, own.position, landing), landing))
		own = (struct destination){ .is_unknown = own.fit };
	if (own.fit >= FIT_OUTER_RETURN)
		return own;
	if (landing->is_relative)
		return own.fit && !landing->is_return ? own
						      : (struct destination){ .is_unknown = true };
	if (own.fit == FIT_FRAME)
		return own;
	/* Such a scheduler goes back to its outer calls when the thread is to end. */
	if (calls->is_home_reused &&
	    (found = fit_stretch(calls->home, calls->home_stack, landing)).fit >= FIT_FRAME)
		return found;
	if ((found = find_held(calls, landing, FIT_FRAME, true)).fit ||
	    (found = find_own_moved(calls, landing)).fit || (found = find_slipped(landing)).fit)
		return found;
	if (!trusts_places)
		return own;
	found = search_parked(calls, landing,
			      (struct search){ FAR_BYTES, FIT_FRAME, .takes_unwound = !own.fit })
			.best;
	return found.fit ? found : own.fit || own.is_unknown ? own : find_rebuilt(calls, landing);
}

struct destination landing_find(const struct calls *calls, const struct landing *landing)
{
	struct destination found =
		find_held(calls, landing, FIT_INSIDE, calls->parked->stacks_move);

	if (found.fit)
		return found;

	struct search near = search_parked(
		calls, landing, (struct search){ NEAR_BYTES, FIT_INSIDE, .takes_unwound = false });
	if (near.is_tied && landing->is_relative && near.confirmed == ALL_FRAMES)
		return (struct destination){ .is_unknown = true };
	/* Copied stacks may be alike as far as they can be compared. */
	near.best.is_doubtful = near.is_tied && (landing->is_relative ||
						 outruns_look(&calls->look, near.best.position));
	/* A new coroutine of that kind may start where an old one was left. */
	if (near.best.fit == FIT_RETURN ||
	    (near.best.fit && !(calls->parked->stacks_move && landing->holder)))
		return near.best;
	found = find_elsewhere(calls, landing);
	found.is_unknown |=
		!found.fit && (near.has_refused ||
			       (calls->look.stack == landing->stack && calls->look.follows_call));
	return found;
}
