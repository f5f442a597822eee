/* A trace's branches in order, for people or as JSON. */
#include "report/formats.h"
#include "report/profile/instruction.h"
#include "report/profile/walk.h"

#include <inttypes.h>

#define STOPPED TARE_ERANGE /* not an error: as many as were asked for have been listed */

struct lister {
	struct walk walk;
	struct subject *subject;
	bool is_json;
	uint64_t count;
	uint32_t thread;	  /* of the latest line */
	ARRAY(struct text) names; /* by site, ready for the format */
};

static void put_site(struct lister *lister, uint32_t number)
{
	const struct profile *profile = &lister->subject->profile;
	struct text *name = ITEM_AT(lister->names, number), plain = { 0 };

	if (!name->length && number)
		site_describe(profile, site_at(profile, number), lister->is_json ? &plain : name);
	if (plain.length)
		text_add_json(name, plain.data);
	free_checked(&plain);
	fputs_unlocked(name->length	 ? name->data
		       : lister->is_json ? "null"
					 : "?",
		       lister->subject->sink->stream);
}

static void put_heading(struct lister *lister, uint32_t number)
{
	const struct walk_thread *thread = walk_thread(&lister->walk, number);
	struct sink *sink = lister->subject->sink;

	if (lister->is_json || lister->thread == number || !lister->walk.reader)
		return;
	fprintf(sink->stream, "%sThread %d of process %d (", lister->count ? "\n" : "",
		thread->thread_id, walk_space(&lister->walk, thread->space)->space.process_id);
	sink_put(sink, text_add_visible, thread->name);
	fputs(")\n", sink->stream);
	lister->thread = number;
}

static void put_branch(struct lister *lister, const struct recording_origin *origin,
		       const struct recording_branch *branch)
{
	const struct profile *profile = &lister->subject->profile;
	FILE *stream = lister->subject->sink->stream;
	uint32_t to = branch->to ? walk_site(&lister->walk, origin, branch->to) : 0;
	uint32_t from = walk_site(&lister->walk, origin, branch->from);
	const struct site *site = site_at(profile, from);
	struct instruction instruction = { .kind = branch->kind };

	if (!branch->kind)
		instruction_read(symbols_of(profile, site), site->address, &instruction, NULL);
	if (lister->is_json)
		fprintf(stream,
			"%s\n    {\"tid\": %d, \"kind\": \"%s\", \"from\": \"0x%" PRIx64
			"\", \"to\": \"0x%" PRIx64 "\", \"from_name\": ",
			lister->count ? "," : "",
			walk_thread(&lister->walk, origin->thread)->thread_id,
			branch_kind_name(instruction.kind), branch->from, branch->to);
	else
		fprintf(stream, "%14" PRIx64 " %14" PRIx64 "  %-13s  ", branch->from, branch->to,
			branch_kind_name(instruction.kind));
	put_site(lister, from);
	fputs_unlocked(lister->is_json ? ", \"to_name\": " : " -> ", stream);
	put_site(lister, to);
	fputs_unlocked(lister->is_json ? "}" : "\n", stream);
	lister->count++;
}

static void put_gap(struct lister *lister, const struct recording_loss *loss)
{
	FILE *stream = lister->subject->sink->stream;
	char number[NUMBER_BYTES];

	put_heading(lister, loss->thread);
	fprintf(stream, "  (%s %s)\n",
		loss->count ? text_number(number, (int64_t)loss->count) : "some",
		loss->kind == LOSS_BRANCHES ? "branches were lost"
					    : "earlier branches were not kept");
}

static void put_death(struct lister *lister, const struct recording_thread_end *end)
{
	FILE *stream = lister->subject->sink->stream;

	put_heading(lister, end->origin.thread);
	fprintf(stream, "  (killed by signal %u%s", end->signal, end->address ? " at " : "");
	if (end->address)
		put_site(lister, walk_site(&lister->walk, &end->origin, end->address));
	fputs(")\n", stream);
}

static int visit(void *context, const struct recording_item *item)
{
	struct lister *lister = context;
	uint32_t most = lister->subject->request->top;

	if (item->kind == ITEM_LOSS && !lister->is_json &&
	    (item->loss.kind == LOSS_BRANCHES || item->loss.kind == LOSS_OVERWRITTEN))
		put_gap(lister, &item->loss);
	if (item->kind == ITEM_THREAD_END && !lister->is_json && item->thread_end.signal)
		put_death(lister, &item->thread_end);
	for (size_t i = 0; item->kind == ITEM_BRANCHES && i < item->branches.count; i++) {
		if (most && most != UINT32_MAX && lister->count == most)
			return STOPPED;
		put_heading(lister, item->origin.thread);
		put_branch(lister, &item->origin, &item->branches.branches[i]);
	}
	return sink_check(lister->subject->sink);
}

int export_listing(struct subject *subject, bool is_json)
{
	struct lister lister = { .subject = subject, .is_json = is_json };
	int error = 0;

	for (size_t i = 0; !error && i < subject->input_count; i++) {
		error = walk_open(&lister.walk, &subject->profile, &subject->inputs[i]);
		error = error ? error : walk_require_trace(&lister.walk, "--list");
		if (!error && !i && is_json)
			fputs("{\n  \"format\": \"tare-branches\",\n  \"version\": 1,\n  "
			      "\"branches\": [",
			      subject->sink->stream);
		lister.thread = 0;
		error = error ? error : walk_visit(&lister.walk, visit, &lister);
		walk_close(&lister.walk);
	}
	foreach (name, lister.names)
		free_checked(name);
	free(lister.names.items);
	if (error && error != STOPPED)
		return error;
	fputs(is_json ? "\n  ]\n}\n" : "", subject->sink->stream);
	return 0;
}
