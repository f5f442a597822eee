#include "set.h"

#include "base/array.h"
#include "base/error.h"
#include "count/count.h"
#include "count/markers/thread.h"
#include "os/process.h"

#include <stdlib.h>
#include <string.h>

uint32_t set_closings;

static struct {
	struct set *sets;
	struct tare **regions; /* by slot */
	size_t slot_count;
	uint32_t first_free_slot; /* none below this is free */
	uint64_t serials;
	uint32_t forks;
} registry;

void set_after_fork(bool at_once)
{
	for (struct set *set = registry.sets; set; set = set->next) {
		for (struct meter *meter = set->meters; meter; meter = meter->next)
			meter_close(meter, false, at_once);
		ledger_clear(&set->own_ledger);
		ledger_clear(&set->named_ledger);
		set->loss = FLAW_NONE;
	}
	for (uint32_t slot = 0; slot < registry.slot_count; slot++) {
		if (!registry.regions[slot])
			continue;
		registry.regions[slot]->tallies = NULL;
		registry.regions[slot]->loss = FLAW_NONE;
	}
	*markers_process_mark = ++registry.forks + 1;
}

void set_lock(void)
{
	markers_lock();
	if (!*markers_process_mark)
		set_after_fork(false);
}

bool region_exists(uint32_t slot, uint64_t serial)
{
	return slot < registry.slot_count && registry.regions[slot] &&
	       registry.regions[slot]->serial == serial;
}

struct tare *region_next(uint32_t *slot)
{
	while (*slot < registry.slot_count)
		if (registry.regions[(*slot)++])
			return registry.regions[*slot - 1];
	return NULL;
}

static int register_region(struct tare *region, struct set *set)
{
	uint32_t slot = registry.first_free_slot;

	while (slot < registry.slot_count && registry.regions[slot])
		slot++;
	if (!array_reserve(&registry.regions, &registry.slot_count, slot + 1,
			   sizeof(struct tare *)))
		return fail_out_of_memory();
	registry.regions[slot] = region;
	registry.first_free_slot = slot + 1;
	region->set = set;
	region->slot = slot;
	region->serial = ++registry.serials;
	return 0;
}

static void unregister_region(const struct tare *region)
{
	registry.regions[region->slot] = NULL;
	if (region->slot < registry.first_free_slot)
		registry.first_free_slot = region->slot;
}

static void free_set(struct set *set)
{
	while (set->meters)
		meter_destroy(set->meters);
	for (uint32_t bucket = 0; bucket < REGION_BUCKETS; bucket++) {
		while (set->regions[bucket]) {
			struct tare *region = set->regions[bucket];

			set->regions[bucket] = region->next_in_bucket;
			unregister_region(region);
			free(region);
		}
	}
	unregister_region(&set->root);
	ledger_clear(&set->own_ledger);
	ledger_clear(&set->named_ledger);
	free((void *)set->named_ledger.directory);
	free(set);
}

static bool has_open_region(const struct set *set)
{
	for (const struct meter *meter = set->meters; meter; meter = meter->next)
		if (__atomic_load_n(&meter->open_frames, __ATOMIC_ACQUIRE))
			return true;
	return false;
}

static void free_closed_sets(void)
{
	for (struct set **link = &registry.sets; *link;) {
		struct set *set = *link;

		if (set->is_closed && !has_open_region(set)) {
			*link = set->next;
			free_set(set);
		} else {
			link = &set->next;
		}
	}
}

static int register_set(struct set *set)
{
	set_lock();
	free_closed_sets();

	int error = register_region(&set->root, set);
	if (!error) {
		set->next = registry.sets;
		registry.sets = set;
	}
	markers_unlock();
	return error;
}

static int create_set(struct set **out, const char *events, const char *options)
{
	struct set *set = calloc(1, sizeof(*set));

	if (!set)
		return fail_out_of_memory();

	int error = plan_make(&set->plan, events, options);
	if (!error && set->plan.backend->check_regions)
		error = set->plan.backend->check_regions();
	if (!error)
		error = register_set(set);
	if (error) {
		free(set);
		return error;
	}
	for (uint32_t i = 0; i < set->plan.events.count; i++) {
		set->event_ids[i] = (uint8_t)set->plan.events.events[i].id;
		if (set->plan.backend->traces && set->event_ids[i] < TRACED_EVENTS)
			set->traced_events |= 1u << set->event_ids[i];
		else
			set->untraced_positions |= 1u << i;
	}

	const char *directory = os_environment(LEDGER_DIRECTORY_VARIABLE);
	set->named_ledger.directory = directory ? strdup(directory) : NULL;
	if (directory && !set->named_ledger.directory) {
		tare_close(&set->root);
		return fail_out_of_memory();
	}
	*out = set;
	return 0;
}

int32_t tare_open(tare **out, const char *events, const char *options)
{
	struct thread *thread = thread_get();
	struct set *set = NULL;

	if (!out)
		return fail(TARE_EINVAL,
			    "tare_open was given a null 'out'; pass a handle's address");
	*out = NULL;
	if (!thread)
		return TARE_ENOMEM;

	int error = create_set(&set, events, options);
	if (error)
		return error;
	markers_bind();

	/* Opening this thread's counters now shows what is wrong before any region is run. */
	struct meter *meter = meter_find(set, thread);
	error = meter ? meter_open(meter) : fail_out_of_memory();
	if (error)
		tare_close(&set->root);
	else
		*out = &set->root;
	return error;
}

void tare_close(tare *set)
{
	if (!set || set != &set->set->root || set->set->is_default)
		return;
	set_lock();
	set->set->is_closed = true;
	__atomic_store_n(&set_closings, set_closings + 1, __ATOMIC_RELAXED);
	free_closed_sets();
	markers_unlock();
}

static struct tare **link_to(struct set *set, const char *name)
{
	struct tare **link = &set->regions[region_name_hash(name) % REGION_BUCKETS];

	while (*link && strcmp((*link)->name, name) != 0)
		link = &(*link)->next_in_bucket;
	return link;
}

struct tare *region_look_up(struct set *set, const char *name)
{
	struct tare *region = __atomic_load_n(link_to(set, name), __ATOMIC_ACQUIRE);

	/* Another thread may just have put another name there. */
	return region && !strcmp(region->name, name) ? region : NULL;
}

static int add_region(struct tare **link, struct set *set, const char *name, uint32_t limit)
{
	if (set->region_count >= limit)
		return fail(
			TARE_ETOOMANY,
			"a set holds at most %u regions; keep changing values out of their names",
			TARE_MAX_REGIONS);

	struct tare *region = calloc(1, sizeof(*region));
	if (!region || register_region(region, set)) {
		free(region);
		return fail_out_of_memory();
	}
	memcpy(region->name, name, strlen(name) + 1);
	set->region_count++;
	__atomic_store_n(link, region, __ATOMIC_RELEASE);
	return 0;
}

static int find_region(struct tare **out, struct set *set, const char *name, uint32_t limit)
{
	set_lock();
	struct tare **link = link_to(set, name);
	int error = *link ? 0 : add_region(link, set, name, limit);

	*out = *link;
	markers_unlock();
	return error;
}

int32_t tare_region(tare **out, tare *set, const char *name)
{
	if (out)
		*out = NULL;
	if (!out || !set)
		return fail(TARE_EINVAL,
			    "tare_region was given a null %s; check tare_open's result",
			    out ? "set" : "'out'");
	if (!name || !*name || strlen(name) > TARE_MAX_NAME_BYTES)
		return fail(TARE_EINVAL,
			    "a region's name is missing or too long; give 1 to %u bytes",
			    TARE_MAX_NAME_BYTES);
	return find_region(out, set->set, name, TARE_MAX_REGIONS);
}

int region_for_refused_names(struct tare **out, struct set *set)
{
	return find_region(out, set, REFUSED_REGION_NAME, UINT32_MAX);
}

void region_lose_call(struct tare *region)
{
	region->loss = FLAW_OUT_OF_MEMORY;
	if (region != &region->set->root)
		ledger_tell_of_loss();
}

uint32_t tare_event_count(tare *t)
{
	return t ? t->set->plan.events.count : 0;
}

const char *tare_event_name(tare *t, uint32_t event)
{
	return event < tare_event_count(t) ? t->set->plan.events.events[event].name : NULL;
}

const char *tare_backend(tare *t)
{
	return t ? t->set->plan.backend->name : NULL;
}

const char *tare_version(void)
{
	return TARE_VERSION;
}
