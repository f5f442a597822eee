/* The hot branches. */
#include "code.h"

#include <inttypes.h>

#define USUAL_BRANCHES 25u
#define MAX_TARGETS 8u

struct hot_branch {
	uint64_t site, unused;
	bool knows_mispredicted;
	uint64_t mispredicted, target_count;
	const struct edge *targets[MAX_TARGETS]; /* the most taken first */
};

/* A trace has only what was taken, and the rest is worked out from the code. */
int64_t branch_executions(const struct profile *profile, const struct site *site)
{
	size_t bytes;
	bool is_known = profile->mode == RECORDING_EXACT || site->kind > BRANCH_CONDITIONAL ||
			symbols_code_at(symbols_of(profile, site), site->address, &bytes);

	return is_known ? (int64_t)site_executions(site) : TARE_NO_VALUE;
}

static int hottest_first(const void *left, const void *right, const void *context)
{
	const struct subject *subject = context;
	const struct site *a = left, *b = right;
	uint32_t event = subject->profile.chosen_event;
	int order = subject->request->profile.event ? ORDER(b->self[event], a->self[event]) : 0;

	return order ? order : ORDER(site_executions(b), site_executions(a));
}

static void add_targets(const struct map *branches, const struct profile *profile)
{
	number_list order = rows_greatest_first(&profile->edges, offsetof(struct edge, taken));

	foreach (number, order) {
		const struct edge *edge = edge_at(profile, *number);
		uint32_t row = map_find(branches, edge->from, 0);

		if (!row)
			continue;

		struct hot_branch *branch = map_at(branches, row);
		branch->knows_mispredicted = profile->has_mispredictions;
		count_add(&branch->mispredicted, edge->mispredicted);
		if (edge->to && edge->taken && branch->target_count++ < MAX_TARGETS)
			branch->targets[branch->target_count - 1] = edge;
	}
	free(order.items);
}

static struct map gather(const struct subject *subject, uint32_t most)
{
	number_list order = rows_sorted(&subject->profile.sites, hottest_first, subject);
	struct map branches = { .row_bytes = sizeof(struct hot_branch) };

	foreach (number, order) {
		const struct site *site = site_at(&subject->profile, *number);

		if (branches.count < most && site_executions(site) &&
		    subject_wants_module(subject, site->module))
			map_add(&branches, *number, 0);
	}
	free(order.items);
	add_targets(&branches, &subject->profile);
	return branches;
}

void branch_write_outcomes(const struct printer *printer, const struct site *site)
{
	json_put_count(printer->json, "executed", branch_executions(printer->profile, site));
	json_put_count(printer->json, "taken", (int64_t)site->taken);
}

static void write_site(struct json *json, const struct profile *profile, const struct site *site)
{
	struct source_frame source = site_source(profile, site);
	struct text name = { 0 };

	site_describe(profile, site, &name);
	json_put_string(json, "name", name.data);
	json_put_hex(json, "address", true, site->address);
	json_put_string(json, "function", function_at(profile, site->function)->name);
	json_put_string(json, "module", module_at(profile, site->module)->name);
	write_source(json, source.file, source.line);
	free_checked(&name);
}

static void write_branch(const struct printer *printer, const struct hot_branch *branch)
{
	const struct profile *profile = printer->profile;
	const struct site *site = site_at(profile, branch->site);
	struct json *json = printer->json;

	json_open_object(json, NULL);
	write_site(json, profile, site);
	json_put_string(json, "kind", branch_kind_name(site->kind));
	branch_write_outcomes(printer, site);
	write_costs(printer, "self", site->self);
	json_put_count(json, "target_count", (int64_t)branch->target_count);
	json_open_array(json, "targets");
	for (uint32_t i = 0; i < MAX_TARGETS && branch->targets[i]; i++) {
		json_open_row(json, NULL);
		write_site(json, profile, site_at(profile, branch->targets[i]->to));
		json_put_count(json, "taken", (int64_t)branch->targets[i]->taken);
		json_close(json);
	}
	json_close(json);
	if (branch->knows_mispredicted)
		json_put_count(json, "mispredicted", (int64_t)branch->mispredicted);
	json_close(json);
}

void branches_write(const struct printer *printer, uint32_t most)
{
	struct map branches = gather(printer->subject, most);

	json_open_array(printer->json, "branches");
	foreach_row (const struct hot_branch, branch, branches)
		write_branch(printer, branch);
	json_close(printer->json);
	map_clear(&branches);
}

static void cell_branch(struct printer *printer, const struct hot_branch *branch)
{
	const struct profile *profile = printer->profile;
	const struct site *site = site_at(profile, branch->site);
	struct text name = { 0 };

	site_describe(profile, site, &name);
	/* Where a conditional branch goes is plain from its line. */
	if (branch->target_count &&
	    (site->kind != BRANCH_CONDITIONAL || !site_source(profile, site).line)) {
		text_add(&name, " -> ");
		site_describe(profile, site_at(profile, branch->targets[0]->to), &name);
	}
	if (branch->target_count > 1)
		text_printf(&name, ", and %" PRIu64 " more", branch->target_count - 1);
	cell_printf(printer, CELL_LOOSE, "%s", text_string(&name));
	free_checked(&name);
}

static void add_row(struct printer *printer, const struct hot_branch *branch)
{
	const struct site *site = site_at(printer->profile, branch->site);
	int64_t executed = branch_executions(printer->profile, site);

	cell_count(printer, executed);
	cell_count(printer, (int64_t)site->taken);
	cell_taken(printer, site->kind == BRANCH_CONDITIONAL, executed, site->taken);
	cell_count_if(printer, branch->knows_mispredicted, (int64_t)branch->mispredicted);
	cell_count_if(printer, printer->request->profile.event,
		      chosen_cost(printer->profile, site->self));
	cell_printf(printer, CELL_LEFT, "%s", branch_kind_name(site->kind));
	cell_branch(printer, branch);
}

static void print_branches(struct printer *printer, uint32_t most)
{
	const char *event = printer->request->profile.event ? chosen_name(printer->profile) : "";
	struct map branches = gather(printer->subject, most);
	bool has_mispredictions = false;

	foreach_row (const struct hot_branch, branch, branches)
		has_mispredictions |= branch->knows_mispredicted;
	print_heading(printer, "Branches, by %s:", event[0] ? event : "how often they ran");
	cell_titles(printer, CELL_RIGHT, "executed taken share");
	cell_printf(printer, CELL_RIGHT, "%s", has_mispredictions ? "mispredicted" : "");
	cell_printf(printer, CELL_RIGHT, "%s", event);
	last_titles(printer, "", "kind branch");
	foreach_row (const struct hot_branch, branch, branches)
		add_row(printer, branch);
	print_table(printer);
	map_clear(&branches);
}

int view_branches(struct printer *printer)
{
	if (!printer->profile->has_branches)
		return fail(TARE_EINVAL,
			    "'%s' has no branches; use 'tare trace', or 'tare record --backend "
			    "soft' without -c",
			    printer->subject->inputs->name);
	if (printer->profile->mode == RECORDING_SAMPLED)
		profile_note(printer->profile,
			     "Branches are counted only in the samples' branch stacks.");
	if (printer->json)
		branches_write(printer, printer_rows(printer, USUAL_BRANCHES));
	else
		print_branches(printer, printer_rows(printer, USUAL_BRANCHES));
	return 0;
}
