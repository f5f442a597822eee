#include "stand_in.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#define COUNTER_MASK ((UINT64_C(1) << STAND_IN_WIDTH_BITS) - 1)
#define SIGN_BIT (UINT64_C(1) << (STAND_IN_WIDTH_BITS - 1))
#define RDPMC_BYTES 2

volatile struct stand_in stand_in;

static struct event {
	struct perf_event_attr attribute;
	struct perf_event_mmap_page page;
	/* The kernel keeps an event for as long as its descriptor or its mapping. */
	bool has_descriptor, is_mapped;
	bool is_enabled, is_on, is_filtered, watches_program;
	int leader;
	enum core_kind core;
	/* The count as of when the counter held `previous`, which is Linux's prev_count. */
	uint64_t count, previous;
	uint64_t preload, total_then; /* the counter held the first at that total of its kind */
	uint64_t enabled_ns, running_ns, updated_ns;
} events[STAND_IN_MAX_EVENTS];

static struct machine {
	int event_limit; /* no event at or past it has been opened */
	uint64_t now_ns;
	uint32_t rotation;
	enum core_kind core;
	bool is_busy;
} machine;

/* The single-step handler adds to these at any moment. */
static volatile uint64_t instructions, branches, others;
static uint64_t guest_reads;

static bool exists(const struct event *event)
{
	return event->has_descriptor || event->is_mapped;
}

static bool is_hardware(const struct perf_event_attr *attribute)
{
	return attribute->type != PERF_TYPE_SOFTWARE;
}

static bool is_generic(const struct perf_event_attr *attribute, uint32_t config)
{
	return attribute->type == PERF_TYPE_HARDWARE && (uint32_t)attribute->config == config;
}

static uint64_t total_of(const struct event *event)
{
	if (!is_hardware(&event->attribute) || event->attribute.exclude_user)
		return 0;
	if (event->attribute.type != PERF_TYPE_HARDWARE)
		return others;
	if (is_generic(&event->attribute, PERF_COUNT_HW_INSTRUCTIONS))
		return guest_reads + instructions;
	return guest_reads + (is_generic(&event->attribute, PERF_COUNT_HW_BRANCH_INSTRUCTIONS)
				      ? branches
				      : others);
}

/* KVM looks at its filter when the counter is programmed, and then backs it with nothing. */
static bool is_filtered(const struct perf_event_attr *attribute)
{
	return stand_in.filtered &
	       (attribute->type == PERF_TYPE_HARDWARE ? 1u << (uint32_t)attribute->config
						      : STAND_IN_RAW_EVENTS);
}

static uint64_t counter_of(const struct event *event)
{
	if (event->is_filtered)
		return event->preload;
	return (event->preload + total_of(event) - event->total_then) & COUNTER_MASK;
}

/* As x86_perf_event_update, which keeps the counter as it read it, with no sign extended. */
static void update(struct event *event)
{
	uint64_t since_ns = machine.now_ns - event->updated_ns;

	event->updated_ns = machine.now_ns;
	event->enabled_ns += event->is_enabled ? since_ns : 0;
	if (!event->is_on)
		return;

	uint64_t counter = counter_of(event);
	event->running_ns += since_ns;
	event->count += (counter - event->previous) & COUNTER_MASK;
	event->previous = counter;
}

static uint32_t group_size(int leader)
{
	uint32_t size = 0;

	for (int fd = 0; fd < machine.event_limit; fd++)
		size += exists(&events[fd]) && events[fd].leader == leader;
	return size;
}

static bool can_run(const struct event *event)
{
	return event->is_enabled &&
	       (!is_hardware(&event->attribute) ||
		(!machine.is_busy && event->core == machine.core &&
		 group_size(event->leader) + stand_in.has_watchdog <= stand_in.counters));
}

/* As perf_event_update_userpage, which brings the times up to date but not the count. */
static void publish(int fd)
{
	struct event *event = &events[fd];
	struct perf_event_mmap_page *page = &event->page;
	uint64_t since_ns = machine.now_ns - event->updated_ns;

	if (!event->is_mapped)
		return;
	page->lock += 2;
	page->cap_user_rdpmc = stand_in.has_rdpmc && is_hardware(&event->attribute);
	page->cap_user_time = stand_in.has_time_base;
	page->pmc_width = STAND_IN_WIDTH_BITS;
	page->index = event->is_on && page->cap_user_rdpmc
			      ? ((uint32_t)fd + machine.rotation) % STAND_IN_MAX_EVENTS + 1
			      : 0;
	page->offset = (int64_t)(event->count - (page->index ? event->previous : 0));
	page->time_enabled = event->enabled_ns + (event->is_enabled ? since_ns : 0);
	page->time_running = event->running_ns + (event->is_on ? since_ns : 0);
	page->time_offset = 0;
}

/* As x86_perf_event_set_period, which keeps what it loads as a signed number. */
static void schedule(int fd, bool is_enabled)
{
	struct event *event = &events[fd];

	update(event);
	event->total_then = total_of(event);
	event->preload = stand_in.preload & COUNTER_MASK;
	event->previous = (event->preload ^ SIGN_BIT) - SIGN_BIT;
	event->is_filtered = is_filtered(&event->attribute);
	event->is_enabled = is_enabled;
	event->is_on = can_run(event);
	publish(fd);
}

void stand_in_reschedule(void)
{
	machine.rotation++;
	for (int fd = 0; fd < machine.event_limit; fd++)
		if (exists(&events[fd]))
			schedule(fd, events[fd].is_enabled);
}

void stand_in_reset_counts(void)
{
	for (int fd = 0; fd < machine.event_limit; fd++) {
		update(&events[fd]);
		events[fd].count = 0;
		publish(fd);
	}
}

/* The pages' multiplier for the real TSC is 0, so their offset alone is the time that passed. */
static void pass_time(uint64_t time_ns)
{
	machine.now_ns += time_ns;
	for (int fd = 0; fd < machine.event_limit; fd++)
		events[fd].page.time_offset += time_ns;
}

void stand_in_work(uint64_t count, uint64_t time_ns)
{
	instructions += count;
	branches += count;
	others += count;
	pass_time(time_ns);
}

void stand_in_retire(bool is_branch)
{
	instructions++;
	branches += is_branch;
}

void stand_in_set_busy(bool is_busy)
{
	machine.is_busy = is_busy;
	stand_in_reschedule();
}

void stand_in_migrate(enum core_kind core)
{
	machine.core = core;
	stand_in_reschedule();
}

static uint64_t read_counter(uint32_t counter)
{
	for (int fd = 0; fd < machine.event_limit; fd++) {
		const struct event *event = &events[fd];

		if (event->is_mapped && event->page.index && event->page.index - 1 == counter)
			return counter_of(event);
	}
	stand_in.bad_rdpmc_count++;
	return 0;
}

static void answer_rdpmc(int number, siginfo_t *information, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uint8_t *code = (const uint8_t *)registers[REG_RIP];

	(void)information;
	if (code[0] != 0x0f || code[1] != 0x33) {
		sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
		return;
	}
	if (stand_in.rdpmcs_to_disturb) {
		stand_in.rdpmcs_to_disturb--;
		stand_in_reschedule();
	}
	guest_reads += stand_in.is_guest;

	uint64_t value = read_counter((uint32_t)registers[REG_RCX]);
	registers[REG_RAX] = (uint32_t)value;
	registers[REG_RDX] = (greg_t)(value >> 32);
	registers[REG_RIP] += RDPMC_BYTES;
	stand_in.rdpmc_count++;
}

void stand_in_trap_rdpmc(void)
{
	const struct sigaction action = { .sa_sigaction = answer_rdpmc, .sa_flags = SA_SIGINFO };

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGILL, &action, NULL);
}

void stand_in_reset(void)
{
	memset(events, 0, sizeof(events));
	machine = (struct machine){ 0 };
	/* Linux loads a counting event with minus the longest period. */
	stand_in = (struct stand_in){ .paranoid = 2,
				      .has_perf = true,
				      .has_pmu = true,
				      .has_rdpmc = true,
				      .has_time_base = true,
				      .counters = 4,
				      .preload = SIGN_BIT + 1 };
	stand_in_trap_rdpmc();
}

bool stand_in_can_trap(void)
{
	stand_in_reset();
	__asm__ volatile("rdpmc" : : "c"(0) : "rax", "rdx", "memory");

	bool has_trapped = stand_in.rdpmc_count;
	stand_in_reset();
	return has_trapped;
}

const struct perf_event_attr *stand_in_attribute(uint32_t position)
{
	for (int fd = 0; fd < machine.event_limit; fd++)
		if (events[fd].has_descriptor && !position--)
			return &events[fd].attribute;
	return NULL;
}

static enum core_kind core_of(const struct perf_event_attr *attribute)
{
	uint64_t type =
		attribute->type == PERF_TYPE_HARDWARE ? attribute->config >> 32 : attribute->type;

	return type == STAND_IN_ATOM_TYPE ? CORE_ATOM : CORE_BIG;
}

int stand_in_guest_refusal(const struct perf_event_attr *attribute)
{
	if (!is_hardware(attribute))
		return 0;
	if (attribute->exclude_guest)
		return stand_in.guests == GUESTS_CANNOT_BE_EXCLUDED ? EINVAL : 0;
	return stand_in.guests == GUESTS_MUST_BE_EXCLUDED ? EBUSY : 0;
}

/* Like Linux, it checks that a group fits the counters without looking at the watchdog. */
static int refusal(const struct perf_event_attr *attribute, int leader)
{
	if (stand_in.open_error)
		return stand_in.open_error;
	if (stand_in.paranoid > (attribute->exclude_kernel ? 2 : 1))
		return EACCES;
	if (!is_hardware(attribute))
		return 0;
	if (!stand_in.has_pmu || (core_of(attribute) == CORE_ATOM && !stand_in.is_hybrid))
		return ENOENT;
	if (core_of(attribute) == CORE_ATOM && stand_in.atom_lacks_branch_misses &&
	    is_generic(attribute, PERF_COUNT_HW_BRANCH_MISSES))
		return ENOENT;
	if (leader >= 0 &&
	    (events[leader].core != core_of(attribute) || group_size(leader) >= stand_in.counters))
		return EINVAL;
	return stand_in_guest_refusal(attribute);
}

int perf_kernel_open(const struct perf_event_attr *attribute, int process, int leader)
{
	int error = refusal(attribute, leader);
	int fd = 0;

	while (fd < STAND_IN_MAX_EVENTS && exists(&events[fd]))
		fd++;
	if (error || fd == STAND_IN_MAX_EVENTS)
		return error ? -error : -EMFILE;
	if (fd == machine.event_limit)
		machine.event_limit++;
	events[fd] = (struct event){ .attribute = *attribute,
				     .has_descriptor = true,
				     .watches_program = process != 0,
				     .leader = leader < 0 ? fd : leader,
				     .core = core_of(attribute) };
	schedule(fd, leader < 0 ? !attribute->disabled : events[leader].is_enabled);
	stand_in.open_count++;
	return fd;
}

void perf_kernel_close(int fd)
{
	events[fd].has_descriptor = false;
	stand_in.open_count--;
	stand_in_reschedule();
}

void perf_kernel_enable_group(int leader)
{
	for (int fd = 0; fd < machine.event_limit; fd++)
		if (exists(&events[fd]) && events[fd].leader == leader)
			schedule(fd, true);
}

static struct stand_in_reading reading_of(struct event *event)
{
	update(event);
	return (struct stand_in_reading){ event->count, event->enabled_ns, event->running_ns };
}

/* Each call takes a nanosecond, so two groups are never read at once. It writes no page. */
long perf_kernel_read(int fd, void *buffer, size_t bytes)
{
	uint64_t *words = buffer;
	size_t count = 3;

	stand_in.read_count++;
	guest_reads += stand_in.is_guest;
	pass_time(1);
	if (stand_in.read_error)
		return -stand_in.read_error;
	if (stand_in.glitch_period && stand_in.read_count % stand_in.glitch_period == 0)
		events[fd].count += COUNTER_MASK + 1;

	struct stand_in_reading reading = reading_of(&events[fd]);
	bool is_group = events[fd].attribute.read_format & PERF_FORMAT_GROUP;
	if (events[fd].watches_program)
		reading = stand_in.program[events[fd].core];
	if (bytes < (count + (is_group ? group_size(fd) : 0)) * sizeof(*words))
		return -ENOSPC;
	words[0] = is_group ? group_size(fd) : reading.value;
	words[1] = reading.enabled_ns;
	words[2] = reading.running_ns;
	for (int member = 0; is_group && member < machine.event_limit; member++)
		if (exists(&events[member]) && events[member].leader == fd)
			words[count++] = reading_of(&events[member]).value;
	return (long)(count * sizeof(*words));
}

const volatile struct perf_event_mmap_page *perf_kernel_map(int fd)
{
	stand_in.map_count++;
	events[fd].is_mapped = true;
	publish(fd);
	return &events[fd].page;
}

void perf_kernel_unmap(const volatile struct perf_event_mmap_page *page)
{
	for (int fd = 0; fd < machine.event_limit; fd++)
		events[fd].is_mapped &= &events[fd].page != page;
	stand_in.map_count--;
}

bool perf_kernel_setting(const char *path, const char *label, int *value)
{
	(void)label;
	if (!strcmp(path, "/proc/sys/kernel/perf_event_paranoid") && stand_in.has_perf)
		*value = stand_in.paranoid;
	else if (!strcmp(path, "/proc/sys/kernel/nmi_watchdog"))
		*value = stand_in.has_watchdog;
	else if (!strcmp(path, "/sys/bus/event_source/devices/cpu_core/type") && stand_in.is_hybrid)
		*value = STAND_IN_CORE_TYPE;
	else if (!strcmp(path, "/sys/bus/event_source/devices/cpu_atom/type") && stand_in.is_hybrid)
		*value = STAND_IN_ATOM_TYPE;
	else
		return false;
	return true;
}

bool perf_kernel_is_guest(void)
{
	return stand_in.is_guest;
}
