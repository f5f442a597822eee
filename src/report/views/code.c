/* Costs by instruction: a function's disassembly, and the hot branches of all. */
#include "views.h"

#include "report/profile/instruction.h"

#include <inttypes.h>

#define USUAL_BRANCHES 25u
#define MAX_QUIET_BYTES 160u /* of code that never ran, before it is left out */
#define MAX_TARGETS 8u

static void set_address(json_t *object, uint64_t address)
{
	json_object_set_new(object, "address", json_sprintf("0x%" PRIx64, address));
}

static uint64_t executions(const struct site *site)
{
	uint64_t sum = site->taken;

	count_add(&sum, site->not_taken);
	return sum;
}

/* A trace has only what was taken, and the rest is worked out from the code. */
static bool knows_executions(const struct profile *profile, const struct site *site)
{
	size_t bytes;

	return profile->mode == RECORDING_EXACT || site->kind > BRANCH_CONDITIONAL ||
	       symbols_code_at(symbols_of(profile, site), site->address, &bytes);
}

static void add_outcomes(json_t *object, const struct profile *profile, const struct site *site)
{
	json_object_set_new(object, "executed",
			    knows_executions(profile, site)
				    ? json_integer((json_int_t)executions(site))
				    : json_null());
	set_count(object, "taken", site->taken);
}

/* Gives its length, or 0 if its code is not at hand. */
static uint32_t add_instruction(json_t *array, const struct profile *profile,
				const struct function *function, uint64_t address,
				const struct site *site)
{
	struct symbols *symbols = module_at(profile, function->module)->symbols;
	struct source_frame frames[SYMBOLS_MAX_FRAMES];
	struct instruction instruction = { 0 };
	char text[INSTRUCTION_TEXT_BYTES];
	bool is_read = instruction_read(symbols, address, &instruction, text);
	json_t *object = json_object();

	set_address(object, address);
	set_string(object, "text", is_read ? text : NULL);

	const struct symbol *target =
		instruction.target ? symbols_function_at(symbols, instruction.target) : NULL;
	if (target && (target != function->symbol || target->start == instruction.target))
		set_string(object, "target", target->name);
	if (symbols_frames_at(symbols, address, frames) && frames->file && frames->line) {
		set_string(object, "file", frames->file);
		set_count(object, "line", frames->line);
	}
	if (site)
		set_costs(object, profile, "self", site->self);
	if (site && site->kind == BRANCH_CONDITIONAL)
		add_outcomes(object, profile, site);
	json_array_append_new(array, object);
	return is_read ? instruction.bytes : 0;
}

/* Instructions that cost nothing. False if some are left out. */
static bool add_quiet_code(json_t *array, const struct profile *profile,
			   const struct function *function, uint64_t start, uint64_t end)
{
	/* Samples and traces also leave code that did run without a cost. */
	uint64_t most = profile->mode == RECORDING_EXACT ? MAX_QUIET_BYTES : 4 * MAX_QUIET_BYTES;

	if (start >= end)
		return true;
	if (!function->symbol || end - start > most)
		return false;
	for (uint32_t bytes = 1; start < end && bytes; start += bytes)
		bytes = add_instruction(array, profile, function, start, NULL);
	return true;
}

json_t *describe_instructions(const struct subject *subject, uint32_t number)
{
	const struct profile *profile = &subject->profile;
	const struct function *function = function_at(profile, number);
	bool has_code = module_at(profile, function->module)->kind == MODULE_FILE;
	uint64_t next = function->symbol && has_code ? function->symbol->start : UINT64_MAX;
	json_t *array = json_array();

	for (uint32_t i = 0; i < function->site_count; i++) {
		const struct site *site = function_site(profile, function, i);

		/* Such a site may be a byte inside a call, from a sample's return address. */
		if (counts_are_zero(site->self, profile->event_count) && !executions(site))
			continue;

		bool is_joined = add_quiet_code(array, profile, function, next, site->address);
		uint32_t bytes = add_instruction(array, profile, function, site->address, site);
		if (!is_joined)
			json_object_set_new(json_array_get(array, json_array_size(array) - 1),
					    "follows_gap", json_true());
		next = bytes ? site->address + bytes : UINT64_MAX;
	}
	if (function->symbol)
		add_quiet_code(array, profile, function, next, function->symbol->end);
	return array;
}

static json_t *describe_site(const struct profile *profile, const struct site *site)
{
	struct source_frame source = site_source(profile, site);
	json_t *object = json_object();
	struct text name = { 0 };

	site_describe(profile, site, &name);
	set_string(object, "name", name.data);
	set_address(object, site->address);
	set_string(object, "function", function_at(profile, site->function)->name);
	set_string(object, "module", module_at(profile, site->module)->name);
	set_string(object, "file", source.file);
	json_object_set_new(object, "line", source.line ? json_integer(source.line) : json_null());
	text_free(&name);
	return object;
}

static int hottest_first(const void *left, const void *right, const void *context)
{
	const struct subject *subject = context;
	const struct site *a = left, *b = right;
	uint32_t event = subject->profile.chosen_event;
	int order = subject->request->profile.event ? ORDER(b->self[event], a->self[event]) : 0;

	return order ? order : ORDER(executions(b), executions(a));
}

static int most_taken_first(const void *a, const void *b, const void *context)
{
	(void)context;
	return ORDER(((const struct edge *)b)->taken, ((const struct edge *)a)->taken);
}

/* `listed` has the numbers of the sites, in the order of `branches`. */
static void add_targets(json_t *branches, const struct profile *profile, const struct map *listed)
{
	number_list order = rows_sorted(&profile->edges, most_taken_first, NULL);

	foreach (number, order) {
		const struct edge *edge = map_at(&profile->edges, *number);
		json_t *branch =
			json_array_get(branches, (size_t)map_find(listed, edge->from, 0) - 1);
		json_t *targets = json_object_get(branch, "targets");

		if (branch && profile->has_mispredictions)
			add_count(branch, "mispredicted", edge->mispredicted);
		if (!branch || !edge->to || !edge->taken)
			continue;
		add_count(branch, "target_count", 1);
		if (json_array_size(targets) == MAX_TARGETS)
			continue;

		json_t *target = describe_site(profile, site_at(profile, edge->to));
		set_count(target, "taken", edge->taken);
		json_array_append_new(targets, target);
	}
	free(order.items);
}

json_t *describe_branches(const struct subject *subject, uint32_t most)
{
	const struct profile *profile = &subject->profile;
	number_list order = rows_sorted(&profile->sites, hottest_first, subject);
	struct map listed = { 0 };
	json_t *branches = json_array();

	foreach (number, order) {
		const struct site *site = site_at(profile, *number);

		if (listed.count == most || !executions(site) ||
		    !subject_wants_module(subject, site->module))
			continue;

		json_t *branch = describe_site(profile, site);
		set_string(branch, "kind", branch_kind_name(site->kind));
		add_outcomes(branch, profile, site);
		set_costs(branch, profile, "self", site->self);
		set_count(branch, "target_count", 0);
		json_object_set_new(branch, "targets", json_array());
		json_array_append_new(branches, branch);
		map_add(&listed, *number, 0);
	}
	add_targets(branches, profile, &listed);
	map_clear(&listed);
	free(order.items);
	return branches;
}

int view_branches(struct subject *subject)
{
	int error = subject_require_costs(subject);

	if (error)
		return error;
	if (!subject->profile.has_branches)
		return fail(TARE_EINVAL,
			    "'%s' has no branches; use 'tare trace', or 'tare record --backend "
			    "soft' without -c",
			    subject->inputs->name);
	if (subject->profile.mode == RECORDING_SAMPLED)
		profile_note(&subject->profile,
			     "Branches are counted only in the samples' branch stacks.");
	json_object_set_new(
		subject->document, "branches",
		describe_branches(subject, report_rows(subject->request, USUAL_BRANCHES)));
	return 0;
}
