/*
 * The engine as a guest in a native process: it takes over at one marker and lets go at the next.
 * Signal handlers, new threads and child processes stay native.
 */
#include "region.h"

#include "actions.h"
#include "registry.h"
#include "soft/engine/pages.h"
#include "soft/engine/stops.h"
#include "soft/observers/sim/sim.h"

#include <linux/prctl.h>

#define MAX_IDLE_REGIONS 8u

static struct {
	struct spin_lock lock;
	struct soft_region *first;
	uint32_t count;
} idle;

uint64_t region_give_up(struct soft_region *region, enum soft_obstacle obstacle)
{
	const uint32_t noted = obstacle;

	journal_note(&region->engine, JOURNAL_OBSTACLE, &noted, sizeof(noted));
	region->engine.obstacle = obstacle;
	region->obstacle_address = region->engine.cpu.rip;
	region->attachment = DETACHED;
	return region->engine.cpu.rip;
}

/* Apart, since a marker that is only counted must be quick. */
static __attribute__((noinline)) void
observe_up_to(struct engine *engine, const struct soft_stop *stop, const struct exit *exit)
{
	uint32_t lead = stop->lead_instructions + 1u;

	/* First, since one observer may write in the records of another. */
	if (exit->kind == EXIT_INDIRECT)
		OBSERVE(engine, take_back, exit);
	OBSERVE(engine, reach_stop, exit, exit->steps > lead ? exit->steps - lead : 0);
}

/* Takes back what the marker added on the program's side, and runs its function natively. */
static uint64_t leave_at(struct soft_region *region, const struct soft_stop *stop,
			 const struct exit *exit)
{
	struct engine *engine = &region->engine;
	struct weights weights = { { 0 } };

	if (exit && exit->kind == EXIT_INDIRECT)
		weights = exit->branch_weights;
	else if (exit && exit->steps)
		weights = weights_of_instruction(engine_step_shape(engine, exit, exit->steps - 1u),
						 true);
	weights_put(&weights, SOFT_INSTRUCTIONS, stop->lead_instructions);
	weights_put(&weights, SOFT_STORES, stop->lead_stores);
	counters_add(&engine->counters, weights, -1);
	if (exit && engine->hooks->reach_stop)
		observe_up_to(engine, stop, exit);
	region->stop_rsp = engine->cpu.gpr[SOFT_RSP];
	region->attachment = LEAVING;
	return engine->cpu.rip = stop->address;
}

static uint64_t run_instruction(struct soft_region *region, const struct shape *shape)
{
	if (shape->kind == SHAPE_SYSCALL)
		return region_run_syscall(region, shape);
	if (shape->kind == SHAPE_CLAIMED) {
		if (region->engine.cpu.rip != region_hook_site)
			return region_give_up(region, SOFT_RSEQ);
		engine_retire_instruction(&region->engine, shape);
		region->engine.cpu.gpr[SOFT_RAX] = __NR_rt_sigaction;
		return 0;
	}

	enum soft_obstacle obstacle = engine_emulate(&region->engine, shape);
	return obstacle ? region_give_up(region, obstacle) : 0;
}

static const struct soft_stop *stop_reached(struct soft_region *region, struct exit *exit)
{
	struct engine *engine = &region->engine;

	/* A marker's call is indirect, so it has no exit to remember the stop in. */
	if (!exit && engine->cpu.rip == region->latest_stop->address)
		return region->latest_stop;
	if (exit && exit->kind == EXIT_STOP)
		return &engine->stops[exit->detail];

	const struct soft_stop *stop = stop_at(engine, engine->cpu.rip);
	/* Only a branch leads to a PLT stub, and one that leads to a stop never gets a trace. */
	if (!stop && engine->exit_id != EXIT_ID_RESUME &&
	    !engine_find_trace(engine, engine->cpu.rip))
		stop = stop_find(engine, engine->cpu.rip);
	if (stop)
		region->latest_stop = stop;
	if (stop && exit) {
		exit->kind = EXIT_STOP;
		exit->detail = (uint16_t)(stop - engine->stops);
	}
	return stop;
}

/* What a marker's lead adds is about to be taken back, so it sets nothing off. Gives the exit. */
static struct exit *ring_alarm(struct soft_region *region, struct exit *exit)
{
	struct engine *engine = &region->engine;

	if (!engine_has_room(engine)) {
		engine_flush(engine);
		exit = NULL;
	}
	if (engine_has_room(engine) && stop_is_led_by(engine, engine->latest_single_pc))
		return exit;
	region->is_ringing = true;
	/* Signals are blocked while one is waiting, so that comes first. The alarm stays due. */
	if (!engine->attention)
		region->ring(engine->latest_single_pc);
	region->is_ringing = false;
	return NULL;
}

/* Does what `attention` was set for. False if the thread is to go on natively. */
static bool attend(struct soft_region *region)
{
	struct engine *engine = &region->engine;

	engine->attention = false;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (region->hidden_stack.is_to_hide)
		region_stack_hide(&region->hidden_stack);
	if (region->has_cloned)
		region_finish_clone(region);
	if (region->signals.has_engine_faulted) {
		region->signals.has_engine_faulted = false;
		spin_release(&region->code_map.lock);
		engine_flush(engine);
		region_give_up(region, SOFT_UNREADABLE_CODE);
	}
	if (region->signals.count)
		region_signals_deliver(region);
	return region->attachment == ATTACHED;
}

static __attribute__((noinline)) uint64_t dispatch_exit(struct soft_region *region)
{
	struct engine *engine = &region->engine;
	struct exit *exit = engine_retire(engine);

	/* An exit is followed first, since it may lead to a stop. The gate then comes back here. */
	if (engine->exit_id == EXIT_ID_RESUME && engine->attention && !attend(region))
		return engine->cpu.rip;
	if (exit && exit->kind == EXIT_BEFORE) {
		OBSERVE(engine, take_exit, exit);

		uint64_t elsewhere = run_instruction(region, &engine->shapes.shapes[exit->detail]);
		if (elsewhere)
			return elsewhere;
		exit = NULL;
	}

	const struct soft_stop *stop = stop_reached(region, exit);
	if (stop)
		return leave_at(region, stop,
				engine->exit_id == EXIT_ID_MISS
					? &engine->exits.at[engine->indirect_exit]
					: exit);
	OBSERVE(engine, take_exit, exit);
	if (engine->alarms.events && alarm_is_due(engine))
		exit = ring_alarm(region, exit);

	/* Raw system calls go unseen, and it is too slow to seek their handlers in every region. */
	if (engine->exit_id == EXIT_ID_RESUME && !engine_find_trace(engine, engine->cpu.rip))
		region_actions_scan();

	uint64_t code = engine_link(engine, exit);
	return code ? code : region_give_up(region, engine->obstacle);
}

/* Half of all calls come from a marker that hands the thread back to code that is ready. */
static uint64_t dispatch(struct engine *engine)
{
	struct soft_region *region = (struct soft_region *)engine;
	bool is_plain = engine->exit_id == EXIT_ID_RESUME && !engine->attention &&
			!engine->journal.is_open && !engine->alarms.events;
	const struct trace *trace = is_plain ? engine_find_trace(engine, engine->cpu.rip) : NULL;

	if (trace && (!pages_must_check(engine, trace) ||
		      pages_check(engine, &engine->pages.at[trace->page])))
		return (uint64_t)(engine->code + trace->entry);
	return dispatch_exit(region);
}

/* The ABI has the thread's control block begin with its own address. */
static uint64_t own_fs_base(void)
{
	uint64_t base;

	__asm__("mov %%fs:0, %0" : "=r"(base));
	return base;
}

static struct soft_region *take_idle(const struct soft_config *config)
{
	struct soft_region **link = &idle.first;

	spin_acquire(&idle.lock);
	while (*link && (*link)->engine.config.code_bytes != config->code_bytes)
		link = &(*link)->next_idle;

	struct soft_region *region = *link;
	if (region) {
		*link = region->next_idle;
		idle.count--;
	}
	spin_release(&idle.lock);
	return region;
}

static struct soft_region *create(const struct soft_config *config, int *error)
{
	/* A debugger's breakpoint is copied with the code, so traps are left to run natively. */
	const struct engine_mode mode = { .dispatch = dispatch,
					  .host_bytes = sizeof(struct soft_region),
					  .watched_kinds = 1u << SHAPE_TRAP,
					  .is_intermittent = true,
					  .claims = region_claims,
					  .call_library = soft_call_preserving };
	struct engine *engine = engine_create(&mode, config, error);
	struct soft_region *region = (struct soft_region *)engine;

	if (!engine)
		return NULL;
	engine->mode.code_map = &region->code_map;
	region->registration =
		registry_add(region, (uint64_t)engine->mapping, engine->mapping_bytes);
	if (region->registration)
		return region;
	engine_destroy(engine);
	*error = -ENOMEM;
	return NULL;
}

struct soft_region *soft_region_acquire(const struct soft_config *config,
					const struct soft_stop *stops, int *error)
{
	struct soft_region *region = take_idle(config);

	if (!region)
		region = create(config, error);
	if (!region)
		return NULL;
	__atomic_store_n(&region->registration->owner, own_fs_base(), __ATOMIC_RELEASE);
	stops_set(&region->engine, stops);
	region->latest_stop = stops;
	*error = soft_region_configure(region, config);
	if (!*error) {
		soft_region_chill(region);
		return region;
	}
	soft_region_release(region);
	return NULL;
}

void soft_region_release(struct soft_region *region)
{
	region->attachment = DETACHED;
	region->is_ringing = false;
	region->hidden_stack.seen_entries = region->hidden_stack.stack.ss_size = 0;
	__atomic_store_n(&region->registration->owner, 0, __ATOMIC_RELEASE);
	__atomic_store_n(&region->registration->frame, 0, __ATOMIC_RELEASE);
	soft_region_keep_journal(region, NULL, 0);
	alarm_set(&region->engine, 0, NULL);
	spin_acquire(&idle.lock);
	/* One that has made a clone stub stays, so that such pages cannot pile up. */
	bool is_kept = idle.count < MAX_IDLE_REGIONS || region->clone_stubs;
	if (is_kept) {
		region->next_idle = idle.first;
		idle.first = region;
		idle.count++;
	}
	spin_release(&idle.lock);
	if (is_kept)
		return;
	registry_remove(region->registration);
	engine_destroy(&region->engine);
}

void soft_region_forget_pool(void)
{
	zero_bytes(&idle, sizeof(idle));
}

int soft_region_configure(struct soft_region *region, const struct soft_config *config)
{
	struct engine *engine = &region->engine;
	struct soft_config former;

	if (engine->config.events == config->events &&
	    engine->config.force_far == config->force_far &&
	    (!(config->events & SOFT_SIM_EVENTS) || soft_same_caches(&engine->config, config)))
		return 0;
	copy_bytes(&former, &engine->config, sizeof(former));
	engine->config.events = config->events;
	engine->config.force_far = config->force_far;
	copy_bytes(engine->config.caches, config->caches, sizeof(config->caches));

	int error = observers_configure(engine, &former);
	engine_flush(engine);
	return error;
}

const struct soft_config *soft_region_config(const struct soft_region *region)
{
	return &region->engine.config;
}

void soft_region_chill(struct soft_region *region)
{
	TELL_OBSERVERS(&region->engine, chill);
}

void soft_region_arm(struct soft_region *region)
{
	region->attachment = ATTACHED;
	region->engine.obstacle = SOFT_NO_OBSTACLE;
	region->code_map.count = region->engine.journal.mapping_count = 0;
	if (sim_of(&region->engine))
		sim_of(&region->engine)->slots[SLOT_FS] = own_fs_base();
	pages_new_epoch(&region->engine);
}

/* rdssp does nothing unless a shadow stack is on. */
bool soft_region_can_attach(void)
{
	uint64_t pointer = 0;

	__asm__ volatile("rdsspq %0" : "+r"(pointer));
	return !pointer;
}

static __attribute__((noinline)) _Noreturn void run_after_asking(struct soft_region *region)
{
	region_stack_ask(&region->hidden_stack);
	region->engine.attention = region->hidden_stack.is_to_hide;
	gate_run(&region->engine);
}

void soft_region_attach(struct soft_region *region, const struct soft_cpu *cpu)
{
	struct engine *engine = &region->engine;

#pragma GCC unroll 16
	for (uint32_t i = 0; i < SOFT_REGISTERS; i++)
		engine->cpu.gpr[i] = ((const volatile uint64_t *)cpu->gpr)[i];
	engine->cpu.rflags = cpu->rflags;
	engine->cpu.rip = cpu->rip;
	if (region_stack_must_ask(&region->hidden_stack))
		run_after_asking(region);
	gate_run(engine);
}

/* Apart, so that the usual case saves no register. */
static __attribute__((noinline)) bool has_left_after_showing_stack(struct soft_region *region)
{
	region_stack_show(&region->hidden_stack);
	return region->attachment == DETACHED;
}

bool soft_region_has_left(struct soft_region *region, uint64_t entry_rsp)
{
	if (region->attachment == LEAVING && region->stop_rsp == entry_rsp)
		region->attachment = DETACHED;
	if (region->hidden_stack.stack.ss_size)
		return has_left_after_showing_stack(region);
	return region->attachment == DETACHED;
}

uint64_t soft_region_stop_rsp(const struct soft_region *region)
{
	return region->attachment == LEAVING ? region->stop_rsp : 0;
}

void soft_region_keep_journal(struct soft_region *region, const struct journal_source *source,
			      uint64_t serial)
{
	struct engine *engine = &region->engine;
	char name[SOFT_NAME_BYTES];

	if (region->journal_serial == serial)
		return;

	int64_t process_id = KERNEL(__NR_getpid);
	journal_close(engine, region->journal_process_id == process_id);
	region->journal_serial = serial;
	region->journal_process_id = process_id;
	region->is_wanted = false;
	if (!source)
		return;
	journal_open(engine, source);
	name[0] = '\0';
	KERNEL(__NR_prctl, PR_GET_NAME, name);
	journal_note_thread(engine, name, 0, JOURNAL_ONLY_REGIONS);
}

uint64_t soft_region_journal_serial(const struct soft_region *region)
{
	return region->journal_serial;
}

void soft_region_mark_journal(struct soft_region *region, bool is_wanted)
{
	const uint32_t none = SOFT_NO_OBSTACLE;

	/* It came to this marker natively, out of a signal handler. */
	if (region->attachment != DETACHED)
		journal_note(&region->engine, JOURNAL_OBSTACLE, &none, sizeof(none));
	if (region->is_wanted != is_wanted)
		journal_note(&region->engine, is_wanted ? JOURNAL_ENTER : JOURNAL_LEAVE, NULL, 0);
	region->is_wanted = is_wanted;
	journal_publish(&region->engine);
}

void soft_region_set_alarms(struct soft_region *region, uint32_t events,
			    const uint64_t left[SOFT_EVENTS], soft_alarm_handler *ring)
{
	region->ring = ring;
	alarm_set(&region->engine, events, left);
}

enum soft_obstacle soft_region_obstacle(const struct soft_region *region, uint64_t *address)
{
	*address = region->obstacle_address;
	return region->engine.obstacle;
}

void soft_region_read(const struct soft_region *region, int64_t counts[SOFT_EVENTS])
{
	const struct counter_zone *zone = region->engine.counters.zone;

	if (sim_of(&region->engine))
		sim_settle(sim_of(&region->engine));

	/* Regions use no slots, so the totals are all there is. */
	for (uint32_t events = region->engine.config.events; events; events &= events - 1) {
		uint32_t event = (uint32_t)__builtin_ctz(events);

		counts[event] = (int64_t)counter_zone_total(zone, event);
	}
}
