/*
 * A kernel with two CPUs and a PMU, in place of ring_kernel.c. It checks attributes and lays out
 * records as perf_event_open(2) says. $STAND_IN has words for the machine. The file $RING_SCRIPT
 * says what happens, a line each:
 *
 *	exec|fork|exit|throttle CPU TIME PID TID PARENT-PID PARENT-TID
 *	mmap CPU TIME PID TID START BYTES OFFSET PATH
 *	sample CPU TIME PID TID EVENT IP ADDR PERIOD CHAIN-COUNT CHAIN... (FROM TO FLAGS)...
 *	branches CPU TIME PID TID FROM TO COUNT
 *	switch CPU TIME PID TID NEXT-PID NEXT-TID
 *	drain CPU TIME PID TID
 *	wait
 *
 * `branches` go to the trace store, each a byte past the one before. A `switch` is between two of
 * the program's threads, and a `drain` is any other reason to empty the store.
 * A `wait` lets tare empty the rings. At the end the script is removed, which ends the program.
 */
#include "capture/perf/ring_kernel.h"
#include "stand_in.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CPUS 2
#define MAX_FDS 256
#define MAX_WORDS 512
#define ID_OF(fd) (7000 + (uint64_t)(fd))
#define FORMAT_LOST (1u << 4)
#define STORE_BRANCHES 2560u
#define STORE_RECORD_BYTES 48u
#define STAND_IN(name) __typeof__(name) __wrap_##name /* NOLINT */

STAND_IN(ring_kernel_cpus);
STAND_IN(ring_kernel_has_bts);
STAND_IN(ring_kernel_open);
STAND_IN(ring_kernel_redirect);
STAND_IN(ring_kernel_map);
STAND_IN(ring_kernel_wait);
STAND_IN(ring_kernel_disable);
STAND_IN(ring_kernel_read);

static struct event {
	struct perf_event_attr attribute;
	int cpu;
	uint64_t count, lost;
} events[MAX_FDS];

static struct cpu {
	struct perf_event_mmap_page *page;
	int owner;
	int members[MAX_FDS];
	uint32_t member_count;
	uint64_t unreported;
	uint64_t store[STORE_BRANCHES][2];
	uint32_t stored;
} cpus[CPUS];

struct record {
	uint32_t count;
	uint64_t words[MAX_WORDS];
};

/* A line of the script. */
struct line {
	char *rest;
	struct cpu *cpu;
	uint64_t time, task;
};

static bool has(const char *word)
{
	const char *words = getenv("STAND_IN");

	return words && strstr(words, word);
}

uint32_t __wrap_ring_kernel_cpus(int numbers[RING_MAX_CPUS])
{
	for (int cpu = 0; cpu < CPUS; cpu++)
		numbers[cpu] = cpu;
	return CPUS;
}

bool __wrap_ring_kernel_has_bts(void)
{
	return has("bts");
}

/* As x86_pmu_max_precise, but the E-core has one level less. */
static uint32_t most_precise(const struct perf_event_attr *attribute)
{
	if (!has("pebs") || has("bts"))
		return 0;
	return attribute->config >> 32 == STAND_IN_ATOM_TYPE ? 2 : 3;
}

static int refusal(const struct perf_event_attr *attribute, int cpu)
{
	bool is_hardware = attribute->type != PERF_TYPE_SOFTWARE;
	bool wants_stack = attribute->sample_type & PERF_SAMPLE_BRANCH_STACK;

	if (has("old-kernel") && attribute->read_format & FORMAT_LOST)
		return EINVAL;
	if ((has("old-kernel") || has("before-6.12")) && attribute->inherit &&
	    attribute->sample_type & PERF_SAMPLE_READ)
		return EINVAL;
	if (!attribute->exclude_kernel ||
	    (wants_stack && attribute->branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL))
		return EACCES;
	if (is_hardware && has("hybrid") && cpu >= 0 &&
	    (attribute->config >> 32 == STAND_IN_ATOM_TYPE) != cpu)
		return ENOENT;
	if ((is_hardware && has("no-interrupt")) || (wants_stack && !(is_hardware && has("lbr"))))
		return EOPNOTSUPP;
	if (is_hardware && attribute->precise_ip > most_precise(attribute))
		return EOPNOTSUPP;
	return stand_in_guest_refusal(attribute);
}

int __wrap_ring_kernel_open(const struct perf_event_attr *attribute, int process, int cpu)
{
	int cause = refusal(attribute, cpu);
	int fd = cause ? -cause : memfd_create("event", MFD_CLOEXEC);

	if (fd < 0)
		return fd;
	if (fd >= MAX_FDS || (process && !(attribute->inherit && attribute->enable_on_exec)))
		abort();
	events[fd] = (struct event){ .attribute = *attribute, .cpu = cpu };
	if (cpu == 0 && attribute->type != PERF_TYPE_SOFTWARE)
		printf("type %u config %u %s %llu\n", attribute->type, (uint32_t)attribute->config,
		       attribute->freq ? "frequency" : "period", attribute->sample_period);
	if (cpu >= 0 && attribute->precise_ip)
		printf("cpu %d precise %u\n", cpu, attribute->precise_ip);
	fflush(stdout);
	return fd;
}

bool __wrap_ring_kernel_redirect(int fd, int owner, uint64_t *id)
{
	struct cpu *cpu = &cpus[events[owner].cpu];

	if (events[fd].cpu != events[owner].cpu || !cpu->page)
		abort();
	cpu->members[cpu->member_count++] = fd;
	*id = ID_OF(fd);
	return true;
}

struct perf_event_mmap_page *__wrap_ring_kernel_map(int fd, size_t data_bytes)
{
	if (events[fd].cpu < 0 || data_bytes & (data_bytes - 1))
		abort();
	if (data_bytes > (has("no-memory") ? 0 : has("bts") ? 256u << 10 : 16u << 10))
		return NULL;

	struct cpu *cpu = &cpus[events[fd].cpu];
	cpu->owner = fd;
	cpu->page = mmap(NULL, PAGE_BYTES + data_bytes, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	cpu->page->data_offset = PAGE_BYTES;
	cpu->page->data_size = data_bytes;
	return cpu->page;
}

static uint64_t next(struct line *line)
{
	return strtoull(line->rest, &line->rest, 0);
}

static void add(struct record *record, uint64_t word)
{
	record->words[++record->count] = word;
}

static void add_if(struct record *record, const struct event *event, uint64_t field, uint64_t word)
{
	if (event->attribute.sample_type & field)
		add(record, word);
}

static void add_string(struct record *record, const char *string)
{
	memcpy(&record->words[record->count + 1], string, strlen(string));
	record->count += (uint32_t)strlen(string) / 8 + 1;
}

static void finish(struct record *record, const struct line *line, int fd, uint32_t type,
		   uint16_t misc)
{
	const struct event *event = &events[fd];

	if (type != PERF_RECORD_SAMPLE && event->attribute.sample_id_all) {
		add_if(record, event, PERF_SAMPLE_TID, line->task);
		add_if(record, event, PERF_SAMPLE_TIME, line->time);
		add_if(record, event, PERF_SAMPLE_IDENTIFIER, ID_OF(fd));
	}

	const struct perf_event_header header = { type, misc, (uint16_t)(++record->count * 8) };
	memcpy(record->words, &header, sizeof(header));
}

static void copy_in(struct perf_event_mmap_page *page, const struct record *record)
{
	uint64_t *data = (uint64_t *)((char *)page + page->data_offset);

	for (uint32_t i = 0; i < record->count; i++, page->data_head += 8)
		data[page->data_head % page->data_size / 8] = record->words[i];
}

/* As perf_output_begin: a refusal is one loss whatever its size, told of with the next success. */
static bool reserve(const struct line *line, int fd, uint64_t bytes)
{
	struct cpu *cpu = line->cpu;
	struct record loss = { 0 };

	if (cpu->unreported) {
		add(&loss, ID_OF(fd));
		add(&loss, cpu->unreported);
		finish(&loss, line, fd, PERF_RECORD_LOST, 0);
	}
	if (cpu->page->data_head + 8 * (uint64_t)loss.count + bytes >=
	    cpu->page->data_tail + cpu->page->data_size) {
		cpu->unreported++;
		events[fd].lost++;
		return false;
	}
	cpu->unreported = 0;
	copy_in(cpu->page, &loss);
	return true;
}

static void emit(struct record *record, const struct line *line, int fd, uint32_t type,
		 uint16_t misc)
{
	finish(record, line, fd, type, misc);
	if (reserve(line, fd, 8 * (uint64_t)record->count))
		copy_in(line->cpu->page, record);
}

static void start_sample(struct record *record, const struct line *line, int fd, uint64_t ip,
			 uint64_t address)
{
	add_if(record, &events[fd], PERF_SAMPLE_IDENTIFIER, ID_OF(fd));
	add_if(record, &events[fd], PERF_SAMPLE_IP, ip);
	add_if(record, &events[fd], PERF_SAMPLE_TID, line->task);
	add_if(record, &events[fd], PERF_SAMPLE_TIME, line->time);
	add_if(record, &events[fd], PERF_SAMPLE_ADDR, address);
}

/* As intel_pmu_drain_bts_buffer: all or none, with the task and the time of this moment. */
static void drain_store(const struct line *line)
{
	struct cpu *cpu = line->cpu;
	uint32_t count = cpu->stored;
	int fd = cpu->members[0];

	cpu->stored = 0;
	if (!count || !reserve(line, fd, (uint64_t)count * STORE_RECORD_BYTES))
		return;
	for (uint32_t i = 0; i < count; i++) {
		struct record record = { 0 };

		start_sample(&record, line, fd, cpu->store[i][0], cpu->store[i][1]);
		finish(&record, line, fd, PERF_RECORD_SAMPLE, 0);
		copy_in(cpu->page, &record);
	}
}

static void store_branches(struct line *line)
{
	uint64_t from = next(line), to = next(line), count = next(line);
	struct cpu *cpu = line->cpu;

	for (uint64_t i = 0; i < count; i++) {
		cpu->store[cpu->stored][0] = from + i;
		cpu->store[cpu->stored++][1] = to + i;
		if (cpu->stored < STORE_BRANCHES)
			continue;
		drain_store(line);
		line->time++;
	}
}

/*
 * As perf_event_context_sched_out, which only swaps two copies of the same events, and so leaves
 * the store as it is; unless one of them is inherited and has its count in its samples.
 */
static void switch_tasks(struct line *line)
{
	int owner = line->cpu->owner;
	const struct perf_event_attr *wanted = &events[owner].attribute;

	if (wanted->context_switch)
		emit(&(struct record){ 0 }, line, owner, PERF_RECORD_SWITCH,
		     PERF_RECORD_MISC_SWITCH_OUT);
	if (wanted->sample_type & PERF_SAMPLE_READ || has("uncloned"))
		drain_store(line);
	line->task = next(line);
	line->task |= next(line) << 32;
	if (wanted->context_switch)
		emit(&(struct record){ 0 }, line, owner, PERF_RECORD_SWITCH, 0);
}

static void emit_sample(struct line *line)
{
	int fd = line->cpu->members[next(line)];
	struct event *event = &events[fd];
	uint64_t ip = next(line), address = next(line), period = next(line);
	uint64_t chain_count = next(line);
	struct record record = { 0 };

	event->count += period;
	start_sample(&record, line, fd, ip, address);
	add_if(&record, event, PERF_SAMPLE_PERIOD, period);
	add_if(&record, event, PERF_SAMPLE_CALLCHAIN, chain_count + 1);
	add_if(&record, event, PERF_SAMPLE_CALLCHAIN, PERF_CONTEXT_USER);
	while (chain_count--)
		add_if(&record, event, PERF_SAMPLE_CALLCHAIN, next(line));
	if (event->attribute.sample_type & PERF_SAMPLE_BRANCH_STACK) {
		uint32_t start = ++record.count;

		while (*line->rest)
			add(&record, next(line));
		record.words[start] = (record.count - start) / 3;
	}
	emit(&record, line, fd, PERF_RECORD_SAMPLE,
	     (int64_t)ip < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
}

/* `place` is its start, its size and its offset in the file. */
static void emit_mapping(struct line *line, const uint64_t place[3], const char *path)
{
	struct record record = { 0 };

	add(&record, line->task);
	for (int i = 0; i < 3; i++)
		add(&record, place[i]);
	record.count += 4; /* device, inode, generation, protection and flags */
	add_string(&record, path);
	emit(&record, line, line->cpu->owner, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
}

static void emit_news(struct line *line, const char *verb)
{
	const struct perf_event_attr *wanted = &events[line->cpu->owner].attribute;
	struct record record = { 0 };

	if (!strcmp(verb, "exec") && wanted->comm) {
		add(&record, line->task);
		add_string(&record, "program");
		emit(&record, line, line->cpu->owner, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
		/* As the kernel's ELF loader does for every program. */
		emit_mapping(line, (const uint64_t[]){ 0x7ffff7fc1000, 0x2000, 0 }, "[vdso]");
	} else if (!strcmp(verb, "mmap") && wanted->mmap2) {
		uint64_t place[3];

		for (int i = 0; i < 3; i++)
			place[i] = next(line);
		emit_mapping(line, place, line->rest + 1);
	} else if (!strcmp(verb, "throttle")) {
		record.count = 3;
		emit(&record, line, line->cpu->members[0], PERF_RECORD_THROTTLE, 0);
	} else if (wanted->task) {
		add(&record, (uint32_t)line->task | next(line) << 32);
		add(&record, line->task >> 32 | next(line) << 32);
		add(&record, line->time);
		emit(&record, line, line->cpu->owner,
		     strcmp(verb, "fork") ? PERF_RECORD_EXIT : PERF_RECORD_FORK, 0);
	}
}

bool __wrap_ring_kernel_wait(struct pollfd *rings, size_t count, int timeout_ms)
{
	static FILE *script;
	const char *path = getenv("RING_SCRIPT");
	char text[4096];

	(void)rings, (void)count, (void)timeout_ms;
	if (!path || (!script && !(script = fopen(path, "r"))))
		return false;
	while (fgets(text, sizeof(text), script)) {
		struct line line = { .rest = strchr(text, ' ') };

		if (!line.rest)
			return true;
		text[strcspn(text, "\n")] = '\0';
		*line.rest++ = '\0';
		line.cpu = &cpus[next(&line)];
		line.time = next(&line);
		line.task = next(&line);
		line.task |= next(&line) << 32;
		if (!strcmp(text, "sample"))
			emit_sample(&line);
		else if (!strcmp(text, "branches"))
			store_branches(&line);
		else if (!strcmp(text, "switch"))
			switch_tasks(&line);
		else if (!strcmp(text, "drain"))
			drain_store(&line);
		else
			emit_news(&line, text);
	}
	unlink(path);
	return false;
}

void __wrap_ring_kernel_disable(int fd)
{
	events[fd].attribute.disabled = true;
}

/* The program ran half of its time on each CPU. */
long __wrap_ring_kernel_read(int fd, void *buffer, size_t bytes)
{
	const uint64_t reading[] = { events[fd].count, 2000, has("multiplexed") ? 250 : 1000,
				     events[fd].lost };
	size_t size = sizeof(reading) - (events[fd].attribute.read_format & FORMAT_LOST ? 0 : 8);

	if (bytes < size)
		return -1;
	memcpy(buffer, reading, size);
	return (long)size;
}
