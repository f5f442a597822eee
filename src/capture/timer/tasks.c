#include "timer.h"

#include "os/clock.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define PATH_BYTES 64u
/* Mappings are read again once this many times the cost of that has passed. */
#define MAPPINGS_PATIENCE 50

/* `folder` is a process's folder of threads, or AT_FDCWD for any thread. */
static FILE *open_file(int folder, pid_t thread, const char *name)
{
	char path[PATH_BYTES];

	snprintf(path, sizeof(path), "%s%d/%s", folder == AT_FDCWD ? "/proc/" : "", thread, name);

	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	if (fd >= 0 && !file)
		close(fd);
	return file;
}

static const char *after(const char *line, const char *label)
{
	return strncmp(line, label, strlen(label)) ? NULL : line + strlen(label);
}

bool tasks_read_status(int folder, pid_t thread, struct thread_status *status)
{
	FILE *file = open_file(folder, thread, "status");
	const char *value;
	char line[128];

	*status = (struct thread_status){ 0 };
	if (!file)
		return false;
	while (fgets(line, sizeof(line), file)) {
		if ((value = after(line, "Name:\t")))
			snprintf(status->name, TASK_NAME_BYTES, "%.*s", (int)strcspn(value, "\n"),
				 value);
		else if ((value = after(line, "State:\t")))
			status->state = *value;
		else if ((value = after(line, "TracerPid:")))
			status->tracer = (pid_t)strtol(value, NULL, 10);
		else if ((value = after(line, "voluntary_ctxt_switches:")))
			status->sleeps = strtoull(value, NULL, 10);
	}
	fclose(file);
	return status->state;
}

bool tasks_read_times(int folder, pid_t thread, struct thread_times *times)
{
	FILE *file = open_file(folder, thread, "schedstat");
	char line[128], *next = file ? fgets(line, sizeof(line), file) : NULL;

	if (file)
		fclose(file);
	if (!next)
		return false;
	times->cpu_ns = strtoull(next, &next, 10);
	times->queued_ns = strtoull(next, NULL, 10);
	return true;
}

void tasks_add_process(struct timer *timer, pid_t id)
{
	char path[PATH_BYTES];

	foreach (known, timer->processes)
		if ((*known)->id == id)
			return;
	snprintf(path, sizeof(path), "/proc/%d/task", id);

	DIR *tasks = opendir(path);
	if (!tasks)
		return;

	struct timed_process *process = calloc(1, sizeof(*process));
	if (process && ARRAY_ADD(timer->processes, process)) {
		*process = (struct timed_process){ .id = id, .tasks = tasks };
		return;
	}
	timer->lacks_memory = true;
	free(process);
	closedir(tasks);
}

void tasks_remove_process(struct timer *timer, size_t index)
{
	struct timed_process *process = timer->processes.items[index];

	timer->processes.items[index] = timer->processes.items[--timer->processes.count];
	closedir(process->tasks);
	free(process->threads.items);
	free(process->mappings.items);
	free(process);
}

void tasks_find_children(struct timer *timer, const struct timed_process *process, pid_t thread)
{
	FILE *file = open_file(dirfd(process->tasks), thread, "children");
	size_t capacity = 0;
	char *word = NULL;

	if (!file)
		return;
	while (getdelim(&word, &capacity, ' ', file) > 0)
		tasks_add_process(timer, (pid_t)strtol(word, NULL, 10));
	free(word);
	fclose(file);
}

static int by_id(const void *a, const void *b)
{
	return ORDER(((const struct timed_thread *)a)->id, ((const struct timed_thread *)b)->id);
}

bool tasks_list_threads(struct timer *timer, struct timed_process *process)
{
	size_t known_count = process->threads.count, kept = 0;

	rewinddir(process->tasks);
	for (const struct dirent *entry; (entry = readdir(process->tasks));) {
		struct timed_thread listed = { .id = (pid_t)strtol(entry->d_name, NULL, 10),
					       .listed_in = timer->round };
		struct timed_thread *known = known_count
						     ? bsearch(&listed, process->threads.items,
							       known_count, sizeof(listed), by_id)
						     : NULL;

		if (known)
			known->listed_in = timer->round;
		else if (listed.id)
			timer->lacks_memory |= !ARRAY_ADD(process->threads, listed);
	}
	/* A listing can pass over a thread while another is ending. */
	foreach (thread, process->threads) {
		struct thread_times times;

		if (thread->listed_in == timer->round ||
		    tasks_read_times(dirfd(process->tasks), thread->id, &times))
			process->threads.items[kept++] = *thread;
	}
	process->threads.count = kept;
	ARRAY_SORT(process->threads, by_id);
	return kept;
}

static char next_character(void *file)
{
	int character = getc_unlocked(file);

	return (char)(character == EOF ? 0 : character);
}

/* Both the former list and the file are in the order of their addresses. */
static void read_mappings(struct timer *timer, struct timed_process *process, pid_t thread)
{
	FILE *file = open_file(dirfd(process->tasks), thread, "maps");
	const mapping_list former = process->mappings;
	const struct vma_source source = { next_character, file };
	char path[PATH_MAX];
	size_t next = 0;

	if (!file)
		return;
	process->mappings = (mapping_list){ 0 };
	for (struct vma vma; vma_read(&source, &vma, path, sizeof(path));) {
		if (!(vma.flags & VMA_EXECUTABLE) || vma.end <= vma.start)
			continue;
		while (next < former.count && former.items[next].start < vma.start)
			next++;
		if (next == former.count ||
		    memcmp(&former.items[next], &vma, offsetof(struct vma, flags)) != 0)
			write_mapping(timer->writer,
				      (struct recording_mapping){
					      process->space, .stamp = ++timer->stamp,
					      .start = vma.start, .end = vma.end,
					      .file_offset = vma.offset, .path = path });
		timer->lacks_memory |= !ARRAY_ADD(process->mappings, vma);
	}
	free(former.items);
	fclose(file);
}

static bool has_code_at(const struct timed_process *process, uint64_t address)
{
	foreach (mapping, process->mappings)
		if (address >= mapping->start && address < mapping->end)
			return true;
	return false;
}

/* An exec needs no new space, since its mappings hide the former ones. */
struct recording_origin tasks_describe(struct timer *timer, struct timed_process *process,
				       struct timed_thread *thread, uint64_t address)
{
	int64_t start_ns = os_time_ns();

	if (!process->space)
		process->space = write_space(timer->writer,
					     (struct recording_space){ .process_id = process->id });
	if (!thread->number)
		thread->number =
			write_thread(timer->writer, process->space, thread->id, thread->name);
	if (start_ns >= process->mappings_due_ns || !has_code_at(process, address)) {
		int64_t cpu_ns = timer_own_cpu_ns();

		read_mappings(timer, process, thread->id);
		process->mappings_due_ns =
			start_ns + MAPPINGS_PATIENCE * (timer_own_cpu_ns() - cpu_ns);
	}
	return (struct recording_origin){ process->space, thread->number, timer->stamp };
}
