/*
 * BOLT's pre-aggregated profile of one binary, for `perf2bolt --pa`. Its lines are "B from to count
 * mispredicted" for a branch, and "F start end count" for a stretch, or "f" if that was entered
 * from another function. Addresses are the file's own, and 0 is anywhere outside it.
 */
#include "report/formats.h"
#include "report/profile/branches.h"
#include "report/profile/calls.h"

#include <inttypes.h>

/* The program that branched most: with a wrapper such as sh or mpirun, that is not the first. */
static uint32_t choose_module(const struct profile *profile, const char *pattern)
{
	uint64_t *branches = calloc(profile->modules.count + 1, sizeof(*branches));
	uint32_t best = 0;

	if (!memory_note(branches))
		return 0;
	foreach_row (const struct site, site, profile->sites)
		count_add(&branches[site->module], site->taken);
	for (uint32_t i = 1; i <= profile->modules.count; i++) {
		const struct module *module = module_at(profile, i);
		int order =
			pattern ? 0
				: ORDER(module->is_program, module_at(profile, best)->is_program);

		if (module->kind != MODULE_FILE || !branches[i] ||
		    (pattern && !symbols_path_matches(pattern, module->path)))
			continue;
		if (!best || order > 0 || (!order && branches[i] > branches[best]))
			best = i;
	}
	free(branches);
	return best;
}

static void put_edges(struct subject *subject, uint32_t module)
{
	const struct profile *profile = &subject->profile;

	foreach_row (const struct edge, edge, profile->edges) {
		const struct site *from = site_at(profile, edge->from);
		const struct site *to = site_at(profile, edge->to);

		if (edge->to && edge->taken && (from->module == module || to->module == module))
			fprintf(subject->sink->stream,
				"B %" PRIx64 " %" PRIx64 " %" PRIu64 " %" PRIu64 "\n",
				from->module == module ? from->address : 0,
				to->module == module ? to->address : 0, edge->taken,
				edge->mispredicted);
	}
}

static void put_stretches(struct subject *subject, uint32_t module)
{
	const struct profile *profile = &subject->profile;

	foreach_row (const struct stretch, stretch, profile->stretches) {
		const struct site *first = site_at(profile, stretch->first);

		/* BOLT does not look inside the PLT, and would count that as a mismatch. */
		if (stretch->count && stretch->last && first->module == module &&
		    !function_is_passage(function_at(profile, first->home)))
			fprintf(subject->sink->stream, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "\n",
				stretch->is_from_outside ? 'f' : 'F', first->address,
				site_at(profile, stretch->last)->address, stretch->count);
	}
}

int export_bolt(struct subject *subject)
{
	struct profile *profile = &subject->profile;
	const char *wanted = subject->request->module;

	if (!profile->has_branches)
		return fail(TARE_EINVAL,
			    "BOLT needs branches, and '%s' has none; make it with 'tare trace'",
			    profile->first_file);

	uint32_t number = choose_module(profile, wanted);
	const struct module *module = module_at(profile, number);
	if (!number && wanted)
		return fail(TARE_EINVAL,
			    "no branch is in the module %s; 'tare report' shows the modules",
			    wanted);
	if (!number)
		return fail(TARE_EINVAL,
			    "no branch is in an ELF file; for raw records, give --binary");
	if (!module->symbols)
		return fail(TARE_EINVAL,
			    "BOLT needs the addresses of '%s', which is missing or has changed; "
			    "record again, or give --symbols",
			    module->path);
	if (!wanted)
		profile_note(profile, "This profile is of %s; --module chooses another.",
			     module->path);
	if (profile->mode == RECORDING_EXACT)
		stretches_from_edges(profile);
	put_edges(subject, number);
	put_stretches(subject, number);
	return 0;
}
