/* Follows one thread's branches, to tell which calls are open at each. */
#include "branches.h"
#include "calls.h"
#include "instruction.h"

/* Further tail calls take the place of the last, or a threaded interpreter would never end. */
#define MAX_JUMPS 4u
#define MAX_UNWOUND_CALLS 4096u
#define MAX_CALL_BYTES 7u

void follower_reset(struct follower *follower)
{
	free(follower->calls.items);
	*follower = (struct follower){ 0 };
}

static void move_to(struct follower *follower, const struct profile *profile, uint32_t node,
		    uint8_t jumps)
{
	follower->node = node;
	follower->function = node ? node_at(profile, node)->function : 0;
	follower->jumps = jumps;
}

static void jump(struct follower *follower, struct profile *profile, uint32_t site,
		 uint32_t function)
{
	uint32_t parent = follower->node;
	uint8_t jumps = follower->jumps;

	/* Back to where it has been since the latest call, as from a function's cold part. */
	for (uint32_t node = parent, left = jumps + 1u; node && left; left--) {
		if (node_at(profile, node)->function == function) {
			move_to(follower, profile, node, (uint8_t)(left - 1));
			return;
		}
		node = (uint32_t)node_at(profile, node)->parent;
	}
	if (jumps == MAX_JUMPS)
		parent = (uint32_t)node_at(profile, parent)->parent;
	else if (parent)
		jumps++;
	move_to(follower, profile,
		calls_descend(profile, parent, parent == follower->node ? site : 0, function),
		jumps);
}

static void call(struct follower *follower, struct profile *profile, uint32_t caller,
		 struct known_branch *branch)
{
	struct open_call open = { branch->from, follower->node, follower->jumps, branch->bytes,
				  branch->kind == BRANCH_SIGNAL };

	memory_note(ARRAY_ADD(follower->calls, open));
	if (branch->caller != caller || !branch->callee) {
		branch->caller = caller;
		branch->callee = calls_descend(profile, caller, branch->from_site, branch->to_home);
	}
	move_to(follower, profile, branch->callee, 0);
	node_at(profile, follower->node)->calls++;
	node_at(profile, follower->node)->is_called = true;
}

/* Ways in which a branch may end an open call. */
enum ending {
	RETURNS_FROM,
	ENDS_SIGNAL,
	LANDS_IN_CALLER /* as longjmp and exceptions do */
};

static inline bool ends(const struct profile *profile, const struct open_call *open,
			const struct known_branch *branch, enum ending ending)
{
	uint64_t distance = branch->to - open->from;

	if (ending == LANDS_IN_CALLER)
		return node_at(profile, open->node)->function == branch->to_home;
	if (ending == ENDS_SIGNAL)
		return open->is_signal;
	return !open->is_signal && (open->bytes ? distance == open->bytes
						: distance && distance <= INSTRUCTION_MAX_BYTES);
}

static void close_calls(struct follower *follower, const struct profile *profile, size_t left)
{
	const struct open_call *open = &follower->calls.items[left];

	follower->calls.count = left;
	move_to(follower, profile, open->node, open->jumps);
}

/* Closes the calls up to the innermost that the branch ends in that way, if any. */
static inline bool unwind(struct follower *follower, const struct profile *profile,
			  const struct known_branch *branch, enum ending ending)
{
	size_t count = follower->calls.count;

	for (size_t left = count; left-- > 0 && count - left <= MAX_UNWOUND_CALLS;) {
		if (ends(profile, &follower->calls.items[left], branch, ending)) {
			close_calls(follower, profile, left);
			return true;
		}
	}
	return false;
}

static void take_return(struct follower *follower, struct profile *profile,
			const struct known_branch *branch)
{
	size_t count = follower->calls.count;

	if (unwind(follower, profile, branch, RETURNS_FROM) ||
	    (count && follower->calls.items[count - 1].is_signal))
		return;
	/* To a caller from before the trace began, or on another stack; or a jump in disguise. */
	profile->has_unknown_callers = true;
	if (count)
		close_calls(follower, profile, count - 1);
	else
		move_to(follower, profile, 0, 0);
}

/* Whether a call that has run lies just before the site. */
static bool follows_call(const struct profile *profile, const struct site *site)
{
	for (uint64_t bytes = 2; bytes <= MAX_CALL_BYTES; bytes++) {
		uint32_t before = map_find(&profile->sites, site->module, site->address - bytes);

		if (before && branch_is_call(site_at(profile, before)->kind))
			return true;
	}
	return false;
}

uint32_t follower_take(struct follower *follower, struct profile *profile,
		       struct known_branch *branch)
{
	if (follower->function != branch->from_home)
		jump(follower, profile, 0, branch->from_home);

	uint32_t charged = profile->request->wants_inlined
				   ? calls_reach(profile, follower->node, branch->from_site)
				   : follower->node;
	bool may_unwind = branch->kind == BRANCH_INDIRECT_JUMP || branch->kind == BRANCH_UNKNOWN;
	uint32_t site = 0;

	if (branch_is_call(branch->kind)) {
		call(follower, profile, charged, branch);
	} else if (branch->kind == BRANCH_RETURN) {
		take_return(follower, profile, branch);
	} else if (branch->kind == BRANCH_SIGNAL) {
		if (branch->is_to_start || !unwind(follower, profile, branch, ENDS_SIGNAL))
			call(follower, profile, charged, branch);
	} else if (branch->to_home == branch->from_home) {
		return charged;
	} else if (!may_unwind || branch->is_to_start ||
		   !(unwind(follower, profile, branch, RETURNS_FROM) ||
		     unwind(follower, profile, branch, LANDS_IN_CALLER))) {
		site = branch->from_site;
		/* It resumes a call that seemed to have ended. */
		if (may_unwind && !branch->is_to_start)
			profile->has_unknown_callers |=
				follows_call(profile, site_at(profile, branch->to_site));
	}
	if (follower->function != branch->to_home) {
		jump(follower, profile, site, branch->to_home);
		node_at(profile, follower->node)->calls += site && branch->is_to_start;
	}
	return charged;
}
