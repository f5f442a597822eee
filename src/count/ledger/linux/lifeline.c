/* The program's end of the lifeline. */
#include "count/ledger/lifeline.h"
#include "count/ledger/ledger.h"
#include "count/ledger/timeline_page.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static const struct lifeline_variables *variables;
static struct lifeline_losses *losses;
static bool is_served_otherwise;

static struct {
	struct spare_file *file;
	uint32_t directory_hash;
} spare;

/* Anyone can set the limit, and the id may be another's in a new namespace. */
static void *attach(uint64_t id, mode_t mode, size_t least_bytes, size_t *bytes)
{
	int number = (int)(id % (UINT64_C(1) << LIFELINE_ID_BITS));
	struct shmid_ds status;

	if (shmctl(number, IPC_STAT, &status) || (status.shm_perm.mode & 0777) != mode ||
	    status.shm_segsz < least_bytes || (mode == 0600 && status.shm_perm.cuid != geteuid()))
		return NULL;

	uint32_t *magic = shmat(number, NULL, mode == 0600 ? SHM_RDONLY : 0);
	if (magic == MAP_FAILED)
		return NULL;
	*bytes = status.shm_segsz;
	if (*magic == LIFELINE_MAGIC)
		return magic;
	shmdt(magic);
	return NULL;
}

static bool is_in_environment(const char *variable)
{
	size_t length = strcspn(variable, "=") + 1;

	for (char **entry = environ; entry && *entry; entry++)
		if (!strncmp(*entry, variable, length))
			return true;
	return false;
}

static const char *find_variable(const char *name)
{
	size_t length = strlen(name);

	/* A program that has kept the folder's variable meant to unset any other. */
	if (is_in_environment(variables->text))
		return NULL;
	for (const char *text = variables->text; text < variables->text + variables->bytes;
	     text += strlen(text) + 1)
		if (!strncmp(text, name, length) && text[length] == '=')
			return text + length + 1;
	return NULL;
}

static void attach_segments(uint64_t limit)
{
	size_t bytes;

	if (limit >> 2 * LIFELINE_ID_BITS != LIFELINE_TAG)
		return;
	losses = attach(limit, 0666, sizeof(*losses), &bytes);
	if (getauxval(AT_SECURE))
		return;

	const struct lifeline_variables *found =
		attach(limit >> LIFELINE_ID_BITS, 0600, sizeof(*found), &bytes);
	if (found && found->bytes && found->bytes <= bytes - sizeof(*found) &&
	    !found->text[found->bytes - 1]) {
		variables = found;
		os_environment_fallback = find_variable;
	}
}

static struct spare_file *map_spare_file(const char *directory)
{
	void *file = MAP_FAILED;
	char path[PATH_MAX];
	struct stat status;

	if (snprintf(path, sizeof(path), "%s" SPARE_FILE_ENDING, directory) >= PATH_MAX)
		return NULL;

	int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && status.st_size == sizeof(struct spare_file))
		file = mmap(NULL, sizeof(struct spare_file), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			    0);
	close(fd);
	if (file == MAP_FAILED)
		return NULL;
	madvise(file, sizeof(struct spare_file), MADV_DONTDUMP);
	return file;
}

/* Before the program's own code, which may give up what it takes to reach any of this. */
static __attribute__((constructor(101))) void join_command(void)
{
	int saved = errno;
	struct rlimit64 limit;

	if (!getrlimit64(RLIMIT_LOCKS, &limit))
		attach_segments(limit.rlim_cur);

	const char *directory = os_environment(LEDGER_DIRECTORY_VARIABLE);
	if (!directory)
		directory = os_environment(TIMELINE_FOLDER_VARIABLE);
	if (directory && !geteuid() && !getrlimit64(RLIMIT_AS, &limit) &&
	    limit.rlim_cur == RLIM64_INFINITY) {
		spare.file = map_spare_file(directory);
		spare.directory_hash = region_name_hash(directory);
	}
	errno = saved;
}

/* The number that follows the label in one of a process's files, or 0. */
static uint64_t read_number(uint64_t process_id, const char *file, const char *label)
{
	char text[2048];

	snprintf(text, sizeof(text), "/proc/%u/%s", (unsigned)process_id, file);

	int fd = open(text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;

	ssize_t length = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[length < 0 ? 0 : length] = '\0';

	const char *found = strstr(text, label);
	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* sudo and su reset the limits too. Reading /proc takes long, so it waits for a sign of them. */
static void search_ancestors(void)
{
	if (losses || getenv(LEDGER_DIRECTORY_VARIABLE) || getenv(TIMELINE_FOLDER_VARIABLE) ||
	    (!getenv("SUDO_USER") && !getenv("MAIL")))
		return;

	int saved = errno;
	for (uint64_t id = (uint64_t)getppid(); id > 1 && !losses;
	     id = read_number(id, "status", "\nPPid:"))
		attach_segments(read_number(id, "limits", "\nMax file locks"));
	errno = saved;
}

void lifeline_search(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, search_ancestors);
}

static void *take_from(struct spare_file *file, const char *name)
{
	uint32_t index = __atomic_load_n(&file->count, __ATOMIC_RELAXED);

	if (index < SPARE_PAGES)
		index = __atomic_fetch_add(&file->count, 1, __ATOMIC_RELAXED);
	/* The space is taken now, or a full disk would be a SIGBUS. Linux before 5.14 cannot. */
	if (index >= SPARE_PAGES ||
	    (madvise(file->pages[index], SPARE_PAGE_BYTES, MADV_POPULATE_WRITE) && errno != EINVAL))
		return NULL;
	snprintf(file->names[index], SPARE_NAME_BYTES, "%s", name);

	/* A size of 0 maps the page again, so that it can be unmapped alone. */
	void *page = mremap(file->pages[index], 0, SPARE_PAGE_BYTES, MREMAP_MAYMOVE);
	return page == MAP_FAILED ? NULL : page;
}

void *lifeline_take_page(const char *directory, const char *name)
{
	if (spare.file && spare.directory_hash == region_name_hash(directory))
		return take_from(spare.file, name);

	struct spare_file *file = map_spare_file(directory);
	void *page = file ? take_from(file, name) : NULL;
	if (file)
		munmap(file, sizeof(*file));
	return page;
}

void lifeline_note_served(const char *variable)
{
	/* With one command inside another, the lifeline is the inner one's. */
	is_served_otherwise = !variables || !strncmp(variables->text, variable, strlen(variable));
}

void lifeline_tell_lost_region(const char *name)
{
	uint32_t bit = name ? region_name_hash(name) % LIFELINE_NAME_BITS : 0;

	if (is_served_otherwise)
		return;
	if (losses && name)
		__atomic_fetch_or(&losses->names[bit / 8], (uint8_t)(1u << bit % 8),
				  __ATOMIC_RELAXED);
	else if (losses)
		memset(losses->names, 0xff, sizeof(losses->names));
}

void lifeline_tell_lost_mark(void)
{
	if (losses)
		__atomic_fetch_add(&losses->marks, 1, __ATOMIC_RELAXED);
}

void lifeline_tell_unmarked_thread(void)
{
	if (losses)
		__atomic_store_n(&losses->has_unmarked_thread, true, __ATOMIC_RELAXED);
}
