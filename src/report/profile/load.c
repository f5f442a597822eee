/* Adds a file's costs to a profile. */
#include "base/words.h"
#include "branches.h"
#include "calls.h"

struct loader {
	struct walk walk;
	struct profile *profile;
	struct result *rank;
	struct branch_loader *branches;
	uint32_t event_of[TARE_MAX_EVENTS]; /* the profile's, for each of the file's */
	uint64_t charged_before[TARE_MAX_EVENTS];
	number_list node_of; /* for each path */
};

static const char *const contents[] = { [RECORDING_EXACT] = "an exact profile",
					[RECORDING_SAMPLED] = "samples",
					[RECORDING_TRACE] = "a trace",
					[RECORDING_TIMELINE] = "a timeline" };

static uint32_t find_event(const struct profile *profile, const char *name)
{
	uint32_t event = 0;

	while (event < profile->event_count && !words_equal(profile->events[event].name, name))
		event++;
	return event;
}

static int fail_no_event(const struct profile *profile, const char *file, const char *name)
{
	struct text names = { 0 };

	for (uint32_t i = 0; i < profile->event_count; i++)
		text_printf(&names, "%s%s", i ? ", " : "", profile->events[i].name);
	error_set("'%s' has no event '%s', only %s; record it with '-e %s'", file, name,
		  names.length ? names.data : "marks", name);
	text_free(&names);
	return TARE_EINVAL;
}

/* The first file settles the events, and so the size of a row. */
static int adopt_run(struct profile *profile, const struct recording_run *run, const char *file)
{
	const char *wanted = profile->request->event;

	profile->first_file = file;
	profile->mode = run->mode;
	profile->event_count = run->event_count;
	if (run->mode == RECORDING_TRACE && !run->event_count)
		return fail(TARE_EINVAL, "'%s' is a trace with no event; record it again", file);
	for (uint32_t i = 0; i < run->event_count; i++) {
		snprintf(profile->events[i].name, EVENT_NAME_BYTES, "%s", run->event_names[i]);
		profile->events[i].quality = TARE_INVALID;
	}

	size_t bytes = run->event_count * sizeof(uint64_t);
	profile->sites.row_bytes = sizeof(struct site) + bytes;
	profile->functions.row_bytes = sizeof(struct function) + 2 * bytes;
	profile->nodes.row_bytes = sizeof(struct node) + 2 * bytes;
	profile->arcs.row_bytes = profile->site_arcs.row_bytes = sizeof(struct arc) + bytes;
	profile->has_call_paths = true;
	profile->has_call_counts = run->mode != RECORDING_SAMPLED;
	profile->chosen_event = wanted ? find_event(profile, wanted) : 0;
	return wanted && profile->chosen_event == run->event_count
		       ? fail_no_event(profile, file, wanted)
		       : 0;
}

static int join_run(struct loader *loader)
{
	struct profile *profile = loader->profile;
	const struct recording_run *run = loader->walk.run;
	const char *file = loader->walk.input->name;
	bool is_filtered = run->flags & RUN_IS_FILTERED;
	bool has_paths =
		run->mode == RECORDING_TRACE ? !is_filtered : run->flags & RUN_HAS_CALL_PATHS;
	bool is_alike = run->event_count == profile->event_count;

	if (run->mode != profile->mode)
		return fail(TARE_EINVAL, "'%s' holds %s and '%s' %s; report on them apart",
			    profile->first_file, contents[profile->mode], file,
			    contents[run->mode]);
	for (uint32_t i = 0; is_alike && i < run->event_count; i++) {
		loader->event_of[i] =
			profile->file_count ? find_event(profile, run->event_names[i]) : i;
		loader->charged_before[i] = profile->events[i].charged;
		is_alike = loader->event_of[i] < profile->event_count;
	}
	if (!is_alike)
		return fail(TARE_EINVAL,
			    "'%s' and '%s' have different events; record them with the same -e, or "
			    "report on them apart",
			    profile->first_file, file);
	if (profile->file_count && has_paths != profile->has_call_paths)
		profile_note(profile,
			     "Only some of the files have call paths, so totals are left out.");
	profile->has_call_paths &= has_paths;
	profile->has_gaps |= is_filtered;
	if (run->mode == RECORDING_TRACE && (run->last || loader->walk.bts) && has_paths)
		profile_note(profile,
			     "Totals leave out the calls that were open when the trace began.");
	return 0;
}

static uint32_t node_of_path(const struct loader *loader, uint32_t path)
{
	return path < loader->node_of.count ? loader->node_of.items[path] : 0;
}

static uint32_t unknown_caller_site(struct profile *profile)
{
	const struct symbols_request none = { .path = "[unknown caller]" };

	profile->has_unknown_callers = true;
	return profile_add_site(profile, profile_add_module(profile, MODULE_UNKNOWN, 0, &none), 0);
}

static void add_paths(struct loader *loader, const struct recording_paths *item)
{
	struct profile *profile = loader->profile;

	for (size_t i = 0; i < item->count; i++) {
		const struct recording_path *path = &item->paths[i];
		uint32_t node = node_of_path(loader, path->parent);
		uint32_t site = path->call_site
					? walk_site(&loader->walk, &item->origin, path->call_site)
					: 0;
		uint32_t callee = path_is_unknown(path)
					  ? unknown_caller_site(profile)
					  : walk_site(&loader->walk, &item->origin, path->callee);

		node = site ? calls_reach(profile, node, site) : node;
		node = calls_descend(profile, node, site, site_at(profile, callee)->home);
		count_add(&node_at(profile, node)->calls, path->calls);
		node_at(profile, node)->is_called = true;
		memory_note(ARRAY_ADD(loader->node_of, node));
	}
}

static void charge_site(struct profile *profile, uint32_t site, uint32_t event, uint64_t value)
{
	count_add(&site_at(profile, site)->self[event], value);
	count_add(&profile->events[event].charged, value);
}

static void add_costs(struct loader *loader, const struct recording_costs *item, bool is_by_path)
{
	struct profile *profile = loader->profile;

	for (size_t i = 0; i < item->count; i++) {
		const uint64_t *values = &item->values[i * profile->event_count];
		uint32_t site = walk_site(&loader->walk, &item->origin, item->addresses[i]);
		uint32_t node = is_by_path ? calls_reach(profile,
							 node_of_path(loader, item->paths[i]), site)
					   : 0;

		for (uint32_t event = 0; event < profile->event_count; event++)
			if (is_by_path)
				count_add(&node_at(profile, node)->self[loader->event_of[event]],
					  values[event]);
			else
				charge_site(profile, site, loader->event_of[event], values[event]);
	}
}

static uint32_t node_of_chain(struct loader *loader, const struct recording_sample *sample,
			      uint32_t leaf)
{
	struct profile *profile = loader->profile;
	uint32_t node = 0, call_site = 0;

	for (uint32_t i = sample->chain_count + 1; i-- > 0;) {
		/* A return address may be past the end of its function, but the call never is. */
		uint32_t site =
			i ? walk_site(&loader->walk, &sample->origin, sample->chain[i - 1] - 1)
			  : leaf;

		node = calls_descend(profile, node, call_site, site_at(profile, site)->home);
		node_at(profile, node)->is_called = true;
		node = calls_reach(profile, node, site);
		call_site = site;
	}
	return node;
}

static void add_sample(struct loader *loader, const struct recording_sample *sample)
{
	struct profile *profile = loader->profile;
	uint32_t event = loader->event_of[sample->event];
	/* The kernel's addresses may be hidden, and are no use without its symbols. */
	uint32_t site = walk_site(&loader->walk, &sample->origin,
				  sample->flags & SAMPLE_IN_KERNEL ? UINT64_MAX : sample->address);

	profile->samples++;
	charge_site(profile, site, event, sample->period);
	if (!profile->has_call_paths)
		return;

	uint32_t node = sample->path
				? calls_reach(profile, node_of_path(loader, sample->path), site)
				: node_of_chain(loader, sample, site);
	count_add(&node_at(profile, node)->self[event], sample->period);
}

static void add_end(struct loader *loader, const struct recording_end *end)
{
	loader->rank->exit_status =
		end->has_status && !end->signal ? end->exit_status : TARE_NO_VALUE;
	loader->rank->signal = end->signal ? end->signal : TARE_NO_VALUE;
	for (uint32_t i = 0; i < loader->profile->event_count; i++) {
		struct event_result *total = &loader->rank->totals.items[loader->event_of[i]];

		total->value = end->totals[i].value;
		total->quality = end->totals[i].quality;
		snprintf(total->reason, sizeof(total->reason), "%s", end->totals[i].reason);
	}
}

static int visit(void *context, const struct recording_item *item)
{
	struct loader *loader = context;
	struct profile *profile = loader->profile;
	uint64_t before = profile->events[profile->chosen_event].charged;

	branches_add(loader->branches, item);
	if (item->kind == ITEM_COSTS)
		add_costs(loader, &item->costs, false);
	else if (item->kind == ITEM_PATH_COSTS && profile->has_call_paths)
		add_costs(loader, &item->costs, true);
	else if (item->kind == ITEM_PATHS && profile->has_call_paths)
		add_paths(loader, &item->paths);
	else if (item->kind == ITEM_SAMPLE)
		add_sample(loader, &item->sample);
	else if (item->kind == ITEM_END)
		add_end(loader, &item->end);
	else if (item->kind == ITEM_MARKS)
		profile->has_marks = true;

	uint64_t added = profile->events[profile->chosen_event].charged - before;
	if (added && item_thread(item))
		count_add(&walk_thread(&loader->walk, item_thread(item))->cost, added);
	return 0;
}

static void add_threads(struct loader *loader)
{
	foreach (thread, loader->walk.threads) {
		if (!thread->cost)
			continue;

		struct thread_cost *sum =
			map_get(&loader->profile->threads, loader->profile->file_count,
				(uint64_t)thread->thread_id);
		sum->name = thread->name;
		sum->process_id = walk_space(&loader->walk, thread->space)->space.process_id;
		count_add(&sum->cost, thread->cost);
	}
}

/* Raw records have no end, and so no total that they could fall short of. */
static bool is_cut_short(const struct walk *walk)
{
	return !walk->is_whole && !walk->bts;
}

static bool has_lost_branches(const struct walk *walk)
{
	return walk->run->mode == RECORDING_TRACE &&
	       (walk->losses[LOSS_BRANCHES] || walk->losses[LOSS_THROTTLED]);
}

/* The run's record has only what was hoped for, and its parts are no better than their total. */
static uint32_t quality_of_parts(const struct walk *walk, uint32_t index,
				 const struct event_result *total)
{
	uint32_t planned = walk->run->event_qualities[index];
	bool is_rough = walk->run->mode == RECORDING_SAMPLED || is_cut_short(walk) ||
			has_lost_branches(walk) || total->quality >= TARE_ESTIMATED;

	return is_rough && (planned < TARE_ESTIMATED || walk->run->mode == RECORDING_SAMPLED)
		       ? TARE_ESTIMATED
		       : planned;
}

static void estimate(struct event_result *total, const char *reason)
{
	total->quality = TARE_ESTIMATED;
	snprintf(total->reason, sizeof(total->reason), "%s", reason);
}

/* Where the file does not give a total for what was asked, the sum of its parts has to serve. */
static void sum_parts(const struct walk *walk, struct event_result *total, uint32_t quality)
{
	bool is_sampled = walk->run->mode == RECORDING_SAMPLED;
	bool is_charged = quality != TARE_INVALID;

	total->quality = quality;
	if (is_cut_short(walk))
		snprintf(total->reason, sizeof(total->reason), "the recording is cut short, %s",
			 is_charged ? "and this is only the part that it holds"
				    : "before any was written");
	else if (is_sampled)
		snprintf(total->reason, sizeof(total->reason), "%s",
			 is_charged ? "the sum of the thread's samples" : "it was not sampled");
	else if (is_charged && walk->losses[LOSS_OVERWRITTEN])
		estimate(total, "the trace has only the last branches");
	else if (is_charged && has_lost_branches(walk))
		estimate(total, "branches were lost");
}

static void settle_event(struct loader *loader, uint32_t index)
{
	const struct walk *walk = &loader->walk;
	struct profile_event *event = &loader->profile->events[loader->event_of[index]];
	struct event_result *total = &loader->rank->totals.items[loader->event_of[index]];
	uint64_t charged = event->charged - loader->charged_before[loader->event_of[index]];
	uint32_t quality = quality_of_parts(walk, index, total);
	bool is_charged = charged || (walk->is_whole && total->quality != TARE_INVALID &&
				      (walk->run->mode == RECORDING_EXACT ||
				       (!index && walk->run->mode != RECORDING_TIMELINE)));

	snprintf(total->name, sizeof(total->name), "%s", event->name);
	if (walk->bts || !walk->is_whole || loader->profile->request->thread_id) {
		total->value = (int64_t)charged;
		sum_parts(walk, total, is_charged ? quality : TARE_INVALID);
	} else if (total->quality == TARE_MEASURED && has_lost_branches(walk)) {
		estimate(total, "branches were lost");
	}
	if (total->quality == TARE_INVALID)
		total->value = TARE_NO_VALUE;
	if (is_charged && (event->quality == TARE_INVALID || quality > event->quality))
		event->quality = quality;
	/* A sum over files is short of what one of them could not record. */
	event->has_gap |= !is_charged && total->quality == TARE_INVALID;
	if (event->has_gap && event->quality < TARE_ESTIMATED)
		event->quality = TARE_ESTIMATED;
}

static void spread_functions(struct profile *profile)
{
	uint64_t *sums = calloc(profile->functions.count + 1, sizeof(*sums));

	if (!memory_note(sums))
		return;
	for (uint32_t i = 1; profile->event_count && i <= profile->sites.count; i++) {
		const struct site *site = site_at(profile, i);

		count_add(&sums[site->function], site->self[profile->chosen_event]);
	}
	/* A function that is new was 0 in rank 0, and that is how its spread starts. */
	for (uint32_t i = 1; i <= profile->functions.count; i++) {
		struct spread *spread = &function_at(profile, i)->spread;

		spread_add(spread, profile->file_count, sums[i] - spread->sum);
	}
	free(sums);
}

static int describe_run(struct result *rank, const struct walk *walk)
{
	const struct recording_run *run = walk->run;
	const char **command = result_allocate(rank, run->word_count + 1, sizeof(*command));

	for (uint32_t i = 0; command && i < run->word_count; i++)
		command[i] = profile_keep_string(walk->profile, run->command[i]);
	rank->file = walk->input->name;
	rank->command = command;
	rank->rank = run->rank < 0 ? TARE_NO_VALUE : run->rank;
	rank->host = run->host[0] ? profile_keep_string(walk->profile, run->host) : NULL;
	rank->backend = profile_keep_string(walk->profile, run->backend);
	return command ? result_keep_counts(rank, &rank->totals, NULL, run->event_count)
		       : fail_out_of_memory();
}

static int load(struct loader *loader, const struct input *input)
{
	struct profile *profile = loader->profile;
	int error = walk_open(&loader->walk, profile, input);

	if (!error && !profile->file_count)
		error = adopt_run(profile, loader->walk.run, input->name);
	if (error || (error = join_run(loader)) ||
	    (error = describe_run(loader->rank, &loader->walk)))
		return error;
	loader->branches = branches_start(&loader->walk);
	error = loader->branches && ARRAY_ADD(loader->node_of, 0)
			? walk_visit(&loader->walk, visit, loader)
			: fail_out_of_memory();
	branches_end(loader->branches);
	if (error)
		return error;
	for (uint32_t i = 0; i < profile->event_count; i++)
		settle_event(loader, i);
	count_add(&profile->lost_samples, loader->walk.losses[LOSS_SAMPLES]);
	spread_functions(profile);
	add_threads(loader);
	profile->file_count++;
	loader->rank->is_cut_short = !loader->walk.is_whole;
	walk_note_limits(&loader->walk);
	return 0;
}

int profile_load(struct profile *profile, const struct input *input, struct result *rank)
{
	struct loader loader = { .profile = profile, .rank = rank };
	int error = load(&loader, input);

	free(loader.node_of.items);
	walk_close(&loader.walk);
	return error;
}

static int by_function(const void *left, const void *right, const void *context)
{
	const struct site *a = left, *b = right;

	(void)context;
	return a->function != b->function ? ORDER(a->function, b->function)
					  : ORDER(a->address, b->address);
}

int profile_finish(struct profile *profile)
{
	stretches_finish(profile);
	foreach_row (const struct edge, edge, profile->edges)
		count_add(&site_at(profile, edge->from)->taken, edge->taken);
	profile->sites_in_order = rows_sorted(&profile->sites, by_function, NULL);
	for (uint32_t i = 0; i < profile->sites_in_order.count; i++) {
		const struct site *site = site_at(profile, profile->sites_in_order.items[i]);
		struct function *function = function_at(profile, site->function);

		if (!function->site_count++)
			function->first_site = i;
		counts_add(function->self, site->self, profile->event_count);
	}
	profile->has_call_paths &= profile->nodes.count > 0;
	profile->has_unknown_callers &= profile->has_call_paths;
	if (profile->has_unknown_callers && profile->mode == RECORDING_TRACE)
		profile_note(profile, "Some code in the trace goes back to calls that are not "
				      "known to be open, as after a switch of stacks, so totals "
				      "are estimates. 'tare record -g' follows such calls.");
	profile->has_call_counts &=
		!profile->has_gaps && (profile->has_call_paths || profile->has_branches);
	if (!memory_has_run_out())
		calls_finish(profile);
	return memory_has_run_out() ? fail_out_of_memory() : 0;
}
