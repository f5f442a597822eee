/*
 * Keeps a thread's position as it goes from stack to stack.
 *
 * At a switch the stack that it leaves is parked, and the function that switched runs on. If that
 * makes calls, they are its own, as when Go runs code on a thread's stack. The next return or jump
 * of its own is the landing: it resumes a parked stack, unwinds one, or starts a coroutine.
 */
#include "landing.h"

/* A move this short does not leave the stack. */
#define NUDGE_BYTES 256u
/* A handler that adds a call to what it interrupted may step over the red zone and save things. */
#define INJECTED_BYTES 1024u
#define CALL_ALIGNMENT 16u
/* After so many in vain, the calls that longjmp and its kin skip are no longer parked. */
#define MAX_UNWINDINGS 1024u
#define HOME_BYTES 65536u

/* Gives the new link, or NULL if there is no memory. */
static struct link *begin_stretch(struct calls *calls, struct position outer, enum link_kind kind,
				  const struct call *call, uint64_t stack, uint64_t holder)
{
	struct link *link = link_create(outer, kind, call, stack);

	calls->has_failed |= !link;
	if (!link)
		return NULL;
	calls_move_to(calls, (struct position){ link, .holder = holder });
	link->users--;
	return link;
}

static void start_coroutine(struct calls *calls, const struct landing *landing)
{
	const struct call start = { .callee = landing->target, .kind = CALL_START };

	/* What another thread has shown holds for this one's first coroutine too. */
	calls->is_home_reused |= link_is(calls->home.link, LINK_CALL) &&
				 calls->home.link->call.callee == calls->parked->launcher;
	begin_stretch(calls, calls->is_home_reused ? (struct position){ 0 } : calls->home,
		      LINK_START, &start, landing->stack, landing->holder);
}

static void get_lost(struct calls *calls, const struct landing *landing)
{
	const struct call unknown = { .kind = CALL_UNKNOWN };

	calls->parked->unwindings = 0;
	begin_stretch(calls, (struct position){ 0 }, LINK_START, &unknown, landing->stack,
		      landing->holder);
}

/* Makes the coroutine an outermost call, for what it has run already too. */
static void cut_off(struct calls *calls, struct link *start, bool is_lost)
{
	struct call_node *node = &calls->nodes[calls_node_of(calls, start)];

	if (node->call.kind == CALL_START && (node->parent || is_lost > node->is_lost)) {
		calls_forget_numbers(calls);
		node->parent = ROOT_NODE;
		node->is_lost |= is_lost;
	}
	link_release(start->outer.link);
	start->outer.link = NULL;
	if (is_lost)
		start->call = (struct call){ .kind = CALL_UNKNOWN };
	calls->has_erred |= is_lost;
}

/*
 * A scheduler such as Go's starts afresh on the thread's stack each time. So the call that started
 * a coroutine was not waiting for it, and is none of its callers.
 */
static void notice_reuse_of_home(struct calls *calls, uint64_t stack)
{
	struct position outermost = calls->home;
	struct link *start = calls->base.link;

	if (!outermost.link || calls->is_home_reused || !start->is_in_coroutine ||
	    stack - calls->home_stack > HOME_BYTES)
		return;
	while (link_is(outermost.link->outer.link, LINK_CALL))
		outermost = position_outer(outermost);
	if (stack > position_slot(outermost))
		return;
	while (start->kind != LINK_START)
		start = start->outer.link;
	if (start->outer.link == calls->home.link) {
		calls->parked->launcher = calls->home.link->call.callee;
		cut_off(calls, start, false);
	}
	calls->is_home_reused = true;
}

/* Code that has only just been entered may still pop things off its stack. */
static void raise_top(struct calls *calls, uint64_t stack)
{
	if (position_slot(calls->base) < stack)
		calls->base.link->slot = stack - calls->base.shift;
}

static void note_first_call(struct calls *calls, uint64_t stack)
{
	struct link *link = calls->base.link;

	if (link->kind == LINK_SWITCH && !link->is_relative)
		notice_reuse_of_home(calls, link->slot);
	raise_top(calls, stack + ADDRESS_BYTES);
	link->has_called = true;
	calls_move_to(calls, calls->base);
}

/* The quick way to end calls, where they are all frames and seem unlikely to be gone back to. */
static bool drop_frames_below(struct calls *calls, uint64_t stack)
{
	if (calls->parked->unwindings < MAX_UNWINDINGS || calls->frames[0].slot < stack)
		return false;
	while (calls->frames[calls->top].slot < stack)
		calls->node = calls->frames[calls->top--].caller;
	return true;
}

/* Ends the calls of this stretch whose slots lie below `stack`. They may yet be gone back to. */
static void end_calls_below(struct calls *calls, uint64_t stack)
{
	calls_freeze(calls);

	struct position position = calls->base;
	if (!link_is(position.link, LINK_CALL) || position_slot(position) >= stack)
		return;
	parked_add(calls->parked, position, position_slot(position));
	parked_mark_unwound(calls->parked, position, position_slot(position));
	calls->parked->unwindings++;
	while (link_is(position.link, LINK_CALL) && position_slot(position) < stack)
		position = position_outer(position);
	calls_move_to(calls, position);
}

uint32_t calls_enter(struct calls *calls, const struct call *call, uint64_t stack)
{
	const struct link *link = calls->base.link;
	uint32_t caller = calls->node;

	/* Code calls its next instruction only to learn its own address. */
	if (call->callee == call->site + call->length)
		return ROOT_NODE;
	if (!calls->top && !calls->frames[0].slot && link && !link->has_called)
		note_first_call(calls, stack);
	else if (calls->frames[calls->top].slot <= stack && !drop_frames_below(calls, stack + 1))
		end_calls_below(calls, stack + 1);

	bool has_stayed = calls->node == caller;
	uint32_t child = calls_push(calls, call, stack);
	return has_stayed ? child : ROOT_NODE;
}

static void arrive(struct calls *calls, struct destination found, const struct landing *landing)
{
	/* A stack that was left for good by longjmp looks just like one that is waiting. */
	bool has_unwound =
		found.is_own && found.fit < FIT_INSIDE && found.position.link != found.chain.link;

	link_hold(found.chain.link);
	if (has_unwound) {
		parked_mark_unwound(calls->parked, found.chain, found.left_at);
		if (found.fit != FIT_OUTER_RETURN && found.position.trust == TRUST_SURE)
			found.position.trust = TRUST_UNWOUND;
	} else {
		parked_remove(calls->parked, found.chain, found.left_at);
	}
	calls->has_erred |= found.is_doubtful;
	if (found.was_unwound)
		calls->parked->unwindings = 0;
	calls->parked->stacks_move |= found.has_moved;
	if (landing->holder)
		found.position.holder = landing->holder;
	calls_move_to(calls, found.position);
	link_release(found.chain.link);
}

static void land(struct calls *calls, struct landing *landing)
{
	const struct link *link = calls->base.link;

	landing->moved_to = position_slot(calls->base);
	landing->holder = calls->base.holder;
	landing->is_relative = link->is_relative;
	landing->follows_visit = link->follows_visit;
	landing->left = link->outer;
	landing->left_at = link->left_at;

	struct destination found = landing_find(calls, landing);
	calls->look.stack = 0;
	if (found.fit)
		arrive(calls, found, landing);
	else if (found.is_unknown)
		get_lost(calls, landing);
	else
		start_coroutine(calls, landing);
}

/* For a return that the present position does not explain. False if no parked call does either. */
static bool find_way_back(struct calls *calls, const struct landing *landing, bool looks_far)
{
	struct destination found = landing_find_return(calls, landing, looks_far);

	if (found.fit == FIT_RETURN) {
		arrive(calls, found, landing);
	} else if (found.fit) {
		found.position.trust = TRUST_GUESSED;
		calls_move_to(calls, found.position);
	}
	return found.fit;
}

static void return_from_start(struct calls *calls, const struct landing *landing)
{
	struct link *start = calls->base.link;
	bool is_past_top = landing->stack - ADDRESS_BYTES > position_slot(calls->base);

	if (start->call.kind == CALL_START) {
		/* A trampoline may return into the first function. RSP is then as after a call. */
		if (!start->has_called && (!is_past_top || landing->stack % CALL_ALIGNMENT))
			raise_top(calls, landing->stack);
		else if (is_past_top)
			cut_off(calls, start, true);
	}
	if (start->call.kind == CALL_UNKNOWN && !find_way_back(calls, landing, true))
		raise_top(calls, landing->stack);
}

/* Checks a return against the innermost link. False if it is for unwind_in_place. */
static bool return_from_link(struct calls *calls, const struct landing *landing)
{
	struct position *base = &calls->base;
	bool is_at_slot = position_slot(*base) == landing->stack - ADDRESS_BYTES;
	enum trust trust = base->trust;

	if (base->link->kind == LINK_START) {
		return_from_start(calls, landing);
		return true;
	}
	if (base->link->kind == LINK_HANDLER)
		return is_at_slot;
	if (trust == TRUST_UNWOUND)
		base->trust = TRUST_SURE;
	if (trust != TRUST_SURE &&
	    !(is_at_slot && call_may_return_to(&base->link->call, landing->target))) {
		bool is_back = find_way_back(calls, landing, true);

		calls->has_erred |= is_back || trust == TRUST_GUESSED;
		if (!is_back && trust == TRUST_GUESSED)
			get_lost(calls, landing);
		if (is_back || trust == TRUST_GUESSED)
			return true;
	}
	if (is_at_slot)
		calls_move_to(calls, position_outer(*base));
	return is_at_slot;
}

/* The branch has left some calls behind. */
static void unwind_chain(struct calls *calls, struct landing *landing)
{
	calls_freeze(calls);
	landing->left = calls->base;
	landing->left_at = position_slot(calls->base);

	struct destination own = landing_find_own(calls, landing);
	if (!own.fit) {
		calls_switch(calls, &(struct journal_switch){ .from = landing->left_at,
							      .to = landing->stack });
		if (link_is(calls->base.link, LINK_SWITCH))
			land(calls, landing);
		return;
	}
	link_hold(own.position.link);
	end_calls_below(calls, landing->stack);
	if (own.fit == FIT_OUTER_RETURN || !landing->is_return ||
	    !find_way_back(calls, landing, false)) {
		if (own.position.trust == TRUST_SURE)
			own.position.trust = TRUST_UNWOUND;
		calls_move_to(calls, own.position);
	}
	link_release(own.position.link);
}

/* RSP has moved by an instruction that was not watched, so it is likely on the same stack. */
static void unwind_in_place(struct calls *calls, struct landing *landing)
{
	const struct call *innermost = &calls->nodes[calls->node].call;
	bool is_in_call = calls->top || link_is(calls->base.link, LINK_CALL);

	/* The callee has popped its arguments, or is an interpreter that keeps no fixed frame. */
	if (landing->is_return && is_in_call && innermost->length &&
	    call_may_return_to(innermost, landing->target)) {
		if (calls->top)
			calls->node = calls->frames[calls->top--].caller;
		else
			calls_move_to(calls, position_outer(calls->base));
		if (!calls->frames[calls->top].slot ||
		    calls->frames[calls->top].slot >= landing->stack)
			return;
	}
	if (calls->frames[calls->top].slot >= landing->stack) {
		if (landing->is_return)
			find_way_back(calls, landing, false);
		return;
	}
	if (!drop_frames_below(calls, landing->stack))
		unwind_chain(calls, landing);
}

void calls_unwind(struct calls *calls, uint64_t target, uint64_t stack, bool is_return)
{
	struct landing landing = { target, stack, is_return, .moved_to = stack };
	const struct link *link = calls->top ? NULL : calls->base.link;

	if (link_is(link, LINK_SWITCH)) {
		if (is_return || !link->has_called)
			land(calls, &landing);
	} else if (link && is_return) {
		if (!return_from_link(calls, &landing))
			unwind_in_place(calls, &landing);
	} else if (!link_is(link, LINK_START)) {
		unwind_in_place(calls, &landing);
	}
}

static bool stays_in_frame(const struct calls *calls, const struct journal_switch *move)
{
	uint64_t slot = calls->top ? calls->frames[calls->top].slot : position_slot(calls->base);

	if (move->holder || move->is_relative || calls_await_landing(calls))
		return false;
	return move->to + NUDGE_BYTES >= move->from &&
	       (slot == UINT64_MAX ? move->to <= move->from + NUDGE_BYTES : move->to <= slot);
}

void calls_switch(struct calls *calls, const struct journal_switch *move)
{
	const struct call none = { 0 };

	calls->look.stack = 0;
	if (stays_in_frame(calls, move))
		return;
	calls_freeze(calls);

	struct position left = calls->base;
	uint64_t left_at = move->from;
	bool follows_visit = link_is(left.link, LINK_SWITCH) && left.link->has_called;
	if (link_is(left.link, LINK_SWITCH)) {
		/* The function only passed through that stack. */
		left_at = left.link->left_at;
		left = left.link->outer;
	} else {
		parked_add(calls->parked, left, left_at);
	}
	if (!left.link || !left.link->is_in_coroutine) {
		link_hold(left.link);
		link_release(calls->home.link);
		calls->home = left;
		calls->home_stack = left_at;
		calls->is_home_reused = false;
	}

	struct link *link = begin_stretch(calls, left, LINK_SWITCH, &none, move->to, move->holder);
	if (link) {
		link->left_at = left_at;
		link->follows_visit = follows_visit;
		link->is_relative = move->is_relative;
	}
}

/* The call outlasts the handler's return, and ends with the sigreturn after it. */
void calls_enter_handler(struct calls *calls, const struct journal_signal *signal)
{
	const struct call call = { signal->pc, signal->next_pc, 0, BRANCH_SIGNAL };

	calls_freeze(calls);

	struct link *link =
		begin_stretch(calls, calls->base, LINK_HANDLER, &call, signal->stack, 0);
	if (!link)
		return;
	link->left_at = signal->interrupted_stack;
	calls->nodes[calls->node].calls += calls->nodes[calls->node].call.kind == BRANCH_SIGNAL;
}

void calls_leave_handler(struct calls *calls, const struct journal_signal *signal)
{
	struct journal_switch move = { .from = signal->stack, .to = signal->interrupted_stack };
	struct call injected = { signal->pc, signal->next_pc, 0, BRANCH_SIGNAL };

	calls_freeze(calls);

	struct position handler = calls->base;
	while (link_is(handler.link, LINK_CALL))
		handler = position_outer(handler);
	if (link_is(handler.link, LINK_HANDLER)) {
		move.from = handler.link->left_at;
		injected.site = handler.link->call.site;
		calls_move_to(calls, position_outer(handler));
	}
	if (move.to == move.from)
		return;
	/* The handler has changed where the thread goes on: Go preempts and panics like this. */
	if (move.from - move.to <= INJECTED_BYTES && injected.site != injected.callee) {
		calls_push(calls, &injected, move.to);
		return;
	}
	calls_switch(calls, &move);
	calls_jump(calls, signal->next_pc, move.to);
}
