#include "crash.h"

#include <signal.h>
#include <stdio.h>

#define SHOWN_LINES 64u
#define LONGEST_LOOP 8u

static bool is_crash(uint32_t signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static struct crash_thread *thread_at(const struct crashes *crashes, uint32_t number)
{
	return &crashes->threads.items[number - 1];
}

static uint64_t worth_of(const struct crashes *crashes, const struct crash_tail *tail)
{
	bool has_crashed = tail->thread && is_crash(thread_at(crashes, tail->thread)->end.signal);

	return has_crashed ? UINT64_MAX - tail->order : tail->order;
}

/* A tail is written all at once. It takes the place of the oldest that did not end in a crash. */
static struct crash_tail *tail_for(struct crashes *crashes, uint32_t thread)
{
	if (crashes->latest && crashes->latest->thread == thread)
		return crashes->latest;
	if (!crashes->tails &&
	    !(crashes->tails = calloc(CRASH_KEPT_TAILS, sizeof(*crashes->tails))))
		return NULL;

	struct crash_tail *tail = crashes->tails;
	for (uint32_t i = 1; i < CRASH_KEPT_TAILS; i++)
		if (worth_of(crashes, &crashes->tails[i]) < worth_of(crashes, tail))
			tail = &crashes->tails[i];
	tail->thread = thread;
	tail->order = ++crashes->tail_count;
	tail->count = 0;
	return crashes->latest = tail;
}

static void keep_branches(struct crashes *crashes, const struct recording_branches *branches)
{
	struct crash_tail *tail = tail_for(crashes, branches->origin.thread);

	for (size_t i = 0; tail && i < branches->count; i++)
		tail->steps[tail->count++ % CRASH_KEPT_BRANCHES] =
			(struct crash_step){ branches->branches[i], branches->origin.stamp };
}

void crashes_observe(void *context, const struct recording_item *item)
{
	struct crashes *crashes = context;

	if (!crashes->lacks_memory && item->kind == ITEM_THREAD)
		crashes->lacks_memory =
			!ARRAY_ADD(crashes->threads,
				   (struct crash_thread){ .end.origin.space = item->thread.space,
							  .thread_id = item->thread.thread_id });
	if (crashes->lacks_memory)
		return;
	if (item->kind == ITEM_THREAD || item->kind == ITEM_THREAD_NAME)
		snprintf(thread_at(crashes, item->thread.number)->name, TASK_NAME_BYTES, "%s",
			 item->thread.name ? item->thread.name : "");
	else if (item->kind == ITEM_THREAD_END)
		thread_at(crashes, item->thread_end.origin.thread)->end = item->thread_end;
	else if (item->kind == ITEM_BRANCHES)
		keep_branches(crashes, &item->branches);
}

/* Counting back from the newest, which is 0. */
static const struct crash_step *step_back(const struct crash_tail *tail, size_t age)
{
	return &tail->steps[(tail->count - 1 - age) % CRASH_KEPT_BRANCHES];
}

/* Some branches that were taken once, or several times over. */
struct stretch {
	size_t age; /* of its newest */
	size_t length;
	size_t passes;
};

static struct stretch stretch_at(const struct crash_tail *tail, size_t age, size_t kept)
{
	struct stretch best = { age, 1, 1 };

	for (size_t length = 1; length <= LONGEST_LOOP; length++) {
		size_t same = 0;

		for (; age + same + length < kept; same++) {
			const struct recording_branch *a = &step_back(tail, age + same)->branch;
			const struct recording_branch *b =
				&step_back(tail, age + same + length)->branch;

			if (a->from != b->from || a->to != b->to)
				break;
		}

		size_t passes = same / length + 1;
		if (passes > 2 && passes * length > best.passes * best.length)
			best = (struct stretch){ age, length, passes };
	}
	return best;
}

static void add_stretch(struct text *text, struct code *code, uint32_t space,
			const struct crash_tail *tail, struct stretch stretch)
{
	static const char *const kinds[BRANCH_KINDS] = { "",	 "branch", "jump",   "jump*",
							 "call", "call*",  "return", "signal" };
	char number[NUMBER_BYTES];

	for (size_t i = stretch.length; i-- > 0;) {
		const struct crash_step *step = step_back(tail, stretch.age + i);
		const struct recording_origin origin = { space, 0, step->stamp };

		text_printf(text, "  %-7s", kinds[step->branch.kind]);
		code_describe(code, &origin, step->branch.from, text);
		text_add(text, " -> ");
		code_describe(code, &origin, step->branch.to, text);
		text_add(text, "\n");
	}
	if (stretch.passes == 1)
		return;
	text_add(text, "         (");
	if (stretch.length > 1)
		text_printf(text, "the %zu above, ", stretch.length);
	text_printf(text, "%s times in a row)\n", text_number(number, (int64_t)stretch.passes));
}

static void add_signal(struct text *text, uint32_t signal)
{
	const char *name = sigabbrev_np((int)signal);

	if (name)
		text_printf(text, "SIG%s", name);
	else
		text_printf(text, "signal %u", signal);
}

static void add_tail(struct text *text, struct code *code, const struct crash_thread *thread,
		     const struct crash_tail *tail)
{
	size_t kept = tail->count < CRASH_KEPT_BRANCHES ? tail->count : CRASH_KEPT_BRANCHES;
	struct stretch stretches[SHOWN_LINES];
	size_t count = 0, age = 0;
	char number[NUMBER_BYTES];

	for (size_t lines = 0; age < kept && lines < SHOWN_LINES; count++) {
		stretches[count] = stretch_at(tail, age, kept);
		lines += stretches[count].length;
		age += stretches[count].length * stretches[count].passes;
	}
	text_printf(text, "tare: the last %s %s of thread %d (", text_number(number, (int64_t)age),
		    age == 1 ? "branch" : "branches", thread->thread_id);
	text_add_visible(text, thread->name);
	text_add(text, "), oldest first:\n");
	while (count)
		add_stretch(text, code, thread->end.origin.space, tail, stretches[--count]);
	if (!thread->end.signal)
		return;
	text_add(text, "  ");
	add_signal(text, thread->end.signal);
	if (thread->end.address) {
		text_add(text, " at ");
		code_describe(code, &thread->end.origin, thread->end.address, text);
	}
	text_add(text, "\n");
}

void crashes_describe(const struct crashes *crashes, struct code *code, uint32_t signal,
		      struct text *text)
{
	bool is_explained = !signal;

	if (!crashes->tails || crashes->lacks_memory || code->lacks_memory)
		return;
	for (const struct crash_tail *tail = crashes->tails;
	     tail < crashes->tails + CRASH_KEPT_TAILS && tail->thread; tail++) {
		const struct crash_thread *thread = thread_at(crashes, tail->thread);
		bool has_ended_program = signal && thread->end.signal == signal;

		if (has_ended_program || is_crash(thread->end.signal))
			add_tail(text, code, thread, tail);
		is_explained |= has_ended_program;
	}
	if (is_explained)
		return;
	/* Nothing tells which thread it was, so these are the ones that ended last. */
	for (const struct crash_tail *tail = crashes->tails;
	     tail < crashes->tails + CRASH_KEPT_TAILS && tail->thread; tail++)
		if (!is_crash(thread_at(crashes, tail->thread)->end.signal))
			add_tail(text, code, thread_at(crashes, tail->thread), tail);
	text_add(text, "tare: the program was ended by ");
	add_signal(text, signal);
	text_add(text, "\n");
}

void crashes_free(struct crashes *crashes)
{
	free(crashes->threads.items);
	free(crashes->tails);
}
