#include "actions.h"

#include "entries.h"

/* What an entry stands for is one word: the handler's address, and these above it. */
#define IS_TAKEN (UINT64_C(1) << 63)
#define ADDS_SIGINFO (UINT64_C(1) << 62)
#define ADDS_RESTORER (UINT64_C(1) << 61)
#define RESETS (UINT64_C(1) << 60)
#define HANDLER_BITS (RESETS - 1)

static uint64_t meanings[SIGNAL_ENTRIES];
static enum wrapping chosen_wrapping;

static uint64_t address_of(uint32_t entry)
{
	return (uint64_t)signal_entries + (uint64_t)entry * SIGNAL_ENTRY_BYTES;
}

/* SIGNAL_ENTRIES or more if the handler is none of them. */
static uint64_t entry_at(uint64_t handler)
{
	return (handler - (uint64_t)signal_entries) / SIGNAL_ENTRY_BYTES;
}

static uint64_t meaning_of(uint64_t entry)
{
	return __atomic_load_n(&meanings[entry], __ATOMIC_ACQUIRE);
}

/* SIGNAL_ENTRIES if all are taken. */
static uint32_t entry_for(uint64_t meaning)
{
	uint32_t entry = 0;

	for (; entry < SIGNAL_ENTRIES; entry++) {
		uint64_t present = meaning_of(entry);

		if ((!present &&
		     __atomic_compare_exchange_n(&meanings[entry], &present, meaning, false,
						 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) ||
		    present == meaning)
			break;
	}
	return entry;
}

static bool is_to_be_wrapped(int number, uint64_t handler)
{
	enum wrapping wrapping = __atomic_load_n(&chosen_wrapping, __ATOMIC_RELAXED);

	if (number < 1 || number > SIGNAL_COUNT)
		return false;
	if (handler == HANDLER_DEFAULT)
		return wrapping == WRAP_CRASHES_TOO && SIGNAL_BIT(number) & ABORTING_SIGNALS;
	return wrapping != WRAP_NOTHING && handler != HANDLER_IGNORE && handler <= HANDLER_BITS &&
	       entry_at(handler) >= SIGNAL_ENTRIES;
}

void region_actions_wrap(int number, struct signal_action *action)
{
	if (!is_to_be_wrapped(number, action->handler))
		return;

	/* Only its siginfo tells a fault from a signal that was sent. */
	bool adds_siginfo =
		SIGNAL_BIT(number) & SYNCHRONOUS_SIGNALS && !(action->flags & SA_SIGINFO);
	bool adds_restorer = action->handler == HANDLER_DEFAULT && !(action->flags & SA_RESTORER);
	uint32_t entry = entry_for(action->handler | IS_TAKEN | (adds_siginfo ? ADDS_SIGINFO : 0) |
				   (adds_restorer ? ADDS_RESTORER : 0) |
				   (action->flags & SA_RESETHAND ? RESETS : 0));

	if (entry == SIGNAL_ENTRIES)
		return;
	action->handler = address_of(entry);
	action->flags |= (adds_siginfo ? SA_SIGINFO : 0) | (adds_restorer ? SA_RESTORER : 0);
	if (adds_restorer)
		action->restorer = (uint64_t)entry_signal_return;
}

static void remove_additions(struct signal_action *action, uint64_t meaning)
{
	if (meaning & ADDS_SIGINFO)
		action->flags &= ~(uint64_t)SA_SIGINFO;
	if (meaning & ADDS_RESTORER) {
		action->flags &= ~(uint64_t)SA_RESTORER;
		action->restorer = 0;
	}
}

void region_actions_unwrap(struct signal_action *action)
{
	if (entry_at(action->handler) >= SIGNAL_ENTRIES)
		return;

	uint64_t meaning = meaning_of(entry_at(action->handler));
	action->handler = meaning & HANDLER_BITS;
	remove_additions(action, meaning);
}

int64_t region_actions_change(int number, const struct signal_action *action,
			      struct signal_action *old, uint64_t mask_bytes)
{
	struct signal_action wrapped;

	if (action) {
		wrapped = *action;
		region_actions_wrap(number, &wrapped);
	}

	int64_t result =
		KERNEL(__NR_rt_sigaction, number, action ? &wrapped : NULL, old, mask_bytes);
	if (!result && old)
		region_actions_unwrap(old);
	return result;
}

static struct signal_action read_action(int number)
{
	struct signal_action action = { HANDLER_IGNORE, 0, 0, 0 };

	signal_action_change(number, NULL, &action);
	return action;
}

static bool are_same(const struct signal_action *a, const struct signal_action *b)
{
	return a->handler == b->handler && a->flags == b->flags && a->restorer == b->restorer &&
	       a->mask == b->mask;
}

/* If another thread has changed the action since `seen` was read, its change is put back. */
static void replace_action(int number, struct signal_action seen, struct signal_action wanted)
{
	struct signal_action found = seen;

	while (!are_same(&seen, &wanted) && !signal_action_change(number, &wanted, &found) &&
	       !are_same(&found, &seen)) {
		seen = wanted;
		wanted = found;
	}
}

static void scan(bool is_unwrapping)
{
	for (int number = 1; number <= SIGNAL_COUNT; number++) {
		const struct signal_action seen = read_action(number);
		struct signal_action wanted = seen;

		if (is_unwrapping)
			region_actions_unwrap(&wanted);
		else
			region_actions_wrap(number, &wanted);
		replace_action(number, seen, wanted);
	}
}

void region_actions_scan(void)
{
	if (__atomic_load_n(&chosen_wrapping, __ATOMIC_RELAXED) != WRAP_NOTHING)
		scan(false);
}

void region_actions_choose(enum wrapping wrapping)
{
	__atomic_store_n(&chosen_wrapping, wrapping, __ATOMIC_SEQ_CST);
	scan(wrapping == WRAP_NOTHING);
}

uint64_t region_actions_accept(int number, uint32_t entry)
{
	uint64_t meaning = meaning_of(entry);

	/* The kernel has reset the handler, but not the flags. */
	if (meaning & RESETS && SIGNAL_BIT(number) & SYNCHRONOUS_SIGNALS) {
		const struct signal_action seen = read_action(number);
		struct signal_action wanted = seen;

		remove_additions(&wanted, meaning);
		region_actions_wrap(number, &wanted);
		if (seen.handler == HANDLER_DEFAULT)
			replace_action(number, seen, wanted);
	}
	return meaning & HANDLER_BITS;
}

void region_actions_put_off(int number, uint32_t entry)
{
	if (!(meaning_of(entry) & RESETS))
		return;

	const struct signal_action seen = read_action(number);
	struct signal_action wanted = seen;

	wanted.handler = address_of(entry);
	if (seen.handler == HANDLER_DEFAULT)
		replace_action(number, seen, wanted);
}

void region_actions_send_again(int number, const siginfo_t *info)
{
	/* Without SA_SIGINFO, the kernel left that part of the frame as it was. */
	bool has_info =
		SIGNAL_BIT(number) & SYNCHRONOUS_SIGNALS || read_action(number).flags & SA_SIGINFO;

	if (!has_info || signal_send(number, info))
		signal_send(number, NULL);
}

bool region_actions_expose_default(int number, uint32_t entry)
{
	static const struct signal_action fatal = { HANDLER_DEFAULT, 0, 0, 0 };

	if ((meaning_of(entry) & HANDLER_BITS) != HANDLER_DEFAULT)
		return false;
	signal_action_change(number, &fatal, NULL);
	return true;
}

void region_actions_chain(int number, siginfo_t *info, void *context, uint32_t entry)
{
	typedef void handler(int, siginfo_t *, void *);

	if (region_actions_expose_default(number, entry))
		signal_send(number, NULL);
	else
		((handler *)(meaning_of(entry) & HANDLER_BITS))(number, info, context);
}
