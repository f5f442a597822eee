#include "launch/run.h"
#include "os/linux/temporary_folder.h"
#include "os/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEW_FILE (O_CREAT | O_EXCL | O_CLOEXEC)
#define SPARE_HEADER_BYTES offsetof(struct spare_file, pages)

/* The lifeline is in a limit of the whole process, so there can be only one. */
static struct {
	struct temporary_folder top;
	int spare_file; /* a descriptor, or 0 */
	struct lifeline_variables *variables;
	int losses_id;
} own;

/* Its pages stay holes until they are taken. Without it, less can be handed over. */
static int make_spare_file(const char *folder)
{
	struct write_signals held;
	struct text path = { 0 };

	text_printf(&path, "%s" SPARE_FILE_ENDING, folder);

	int fd = path.has_failed ? -1 : open(path.data, O_RDWR | NEW_FILE, 0600);
	write_signals_hold(&held);
	if (fd >= 0 && (posix_fallocate(fd, 0, SPARE_HEADER_BYTES) ||
			ftruncate(fd, sizeof(struct spare_file)) || fchmod(fd, 0666))) {
		unlink(path.data);
		close(fd);
		fd = -1;
	}
	write_signals_release(&held);
	text_free(&path);
	return fd < 0 ? 0 : fd;
}

/*
 * Only root's program can become another user. That user may write the spare file, whose name none
 * but the program knows. A folder that it could write would not be safe for root to remove.
 */
static char *make_hidden_folder(void)
{
	struct text path = { 0 };
	uint64_t secret[2];

	if (geteuid() || getrandom(secret, sizeof(secret), GRND_NONBLOCK) != sizeof(secret))
		return NULL;
	text_printf(&path, "%s/%016" PRIx64 "%016" PRIx64, own.top.path, secret[0], secret[1]);
	if (path.has_failed || mkdir(path.data, 0700) || chmod(own.top.path, 0711)) {
		text_free(&path);
		return NULL;
	}
	own.spare_file = make_spare_file(path.data);
	return path.data;
}

int mailbox_make(struct mailbox *mailbox)
{
	int error = temporary_folder_make(&own.top);

	if (error)
		return error;
	mailbox->place = temporary_folder_parent();
	mailbox->path = make_hidden_folder();
	if (!mailbox->path)
		mailbox->path = strdup(own.top.path);
	return mailbox->path ? 0 : fail_out_of_memory();
}

/* It goes when the last process lets go of it. Until then, Linux lets others attach it. */
static void *make_segment(size_t bytes, int mode, int *id)
{
	*id = shmget(IPC_PRIVATE, bytes, mode);
	if (*id < 0)
		return NULL;

	uint32_t *magic = shmat(*id, NULL, 0);
	shmctl(*id, IPC_RMID, NULL);
	if (magic == MAP_FAILED)
		return NULL;
	madvise(magic, bytes, MADV_DONTFORK);
	*magic = LIFELINE_MAGIC;
	return magic;
}

/* As NAME=VALUE, which the program will get; or "". */
static const char *find_variable(const struct launch *launch, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = launch->variables.count; i--;)
		if (!strncmp(launch->variables.items[i], name, length) &&
		    launch->variables.items[i][length] == '=')
			return launch->variables.items[i];

	/* What getenv gives lies within the whole variable. */
	const char *value = launch->settings.is_reproducible ? NULL : getenv(name);
	return value ? value - length - 1 : "";
}

void lifeline_throw(struct launch *launch)
{
	struct mailbox *mailbox = &launch->mailbox;
	const char *names[] = { mailbox->variable, TIMELINE_AXIS_VARIABLE, "TARE_EVENTS",
				"TARE_OPTIONS" };
	struct rlimit limit;
	size_t bytes = 0;
	int variables_id;

	if (!mailbox->variable || getrlimit(RLIMIT_LOCKS, &limit))
		return;
	for (size_t i = 0; i < ARRAY_COUNT(names); i++)
		bytes += strlen(find_variable(launch, names[i])) + 1;
	own.variables = make_segment(sizeof(*own.variables) + bytes, 0600, &variables_id);
	if (own.variables)
		mailbox->losses = make_segment(sizeof(*mailbox->losses), 0666, &own.losses_id);
	if (!mailbox->losses)
		return;

	char *text = own.variables->text;
	for (size_t i = 0; i < ARRAY_COUNT(names); i++)
		text = stpcpy(text, find_variable(launch, names[i])) + 1;
	own.variables->bytes = (uint32_t)bytes;
	limit.rlim_cur = (LIFELINE_TAG << LIFELINE_ID_BITS | (uint64_t)variables_id)
				 << LIFELINE_ID_BITS |
			 (uint64_t)own.losses_id;
	setrlimit(RLIMIT_LOCKS, &limit);
}

static int open_page(const struct mailbox *mailbox, const char *name, int flags)
{
	char path[PATH_MAX + NAME_MAX + 1];

	snprintf(path, sizeof(path), "%s/%s", mailbox->path, name);
	return open(path, flags, 0600);
}

/* The file is another user's to write, so nothing in it is trusted. False sets errno. */
static bool copy_spare_page(const struct mailbox *mailbox, uint32_t index)
{
	static char page[SPARE_PAGE_BYTES];
	char name[SPARE_NAME_BYTES + 1] = { 0 };
	size_t name_at = offsetof(struct spare_file, names) + (size_t)index * SPARE_NAME_BYTES;
	size_t page_at = SPARE_HEADER_BYTES + (size_t)index * SPARE_PAGE_BYTES;

	if (pread(own.spare_file, name, SPARE_NAME_BYTES, (off_t)name_at) < 0)
		return false;
	if (!name[0] || name[0] == '.' || strchr(name, '/'))
		return true;

	ssize_t bytes = pread(own.spare_file, page, sizeof(page), (off_t)page_at);
	int fd = bytes < 0 ? -1 : open_page(mailbox, name, O_WRONLY | NEW_FILE);
	if (fd < 0)
		return false;

	/* A file that is too short reads as a loss. */
	bool is_written = write(fd, page, (size_t)bytes) >= 0;
	return !close(fd) && is_written;
}

int mailbox_gather(const struct mailbox *mailbox)
{
	uint32_t count = 0;

	if (!own.spare_file || pread(own.spare_file, &count, sizeof(count), 0) < 0)
		return 0;
	for (uint32_t i = 0; i < count && i < SPARE_PAGES; i++)
		if (!copy_spare_page(mailbox, i))
			return fail(
				TARE_EIO,
				"cannot gather the program's results in '%s': %s; set TMPDIR to a "
				"folder with room",
				mailbox->place, strerror(errno));
	return 0;
}

int mailbox_fail_to_read(const struct mailbox *mailbox)
{
	return fail(TARE_EIO,
		    "cannot read the regions' results in '%s': %s; set TMPDIR to a folder that the "
		    "program leaves alone",
		    mailbox->place, strerror(errno));
}

int mailbox_read_page(const struct mailbox *mailbox, const char *name, void *page, size_t *bytes)
{
	int fd = open_page(mailbox, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	ssize_t count = fd < 0 ? -1 : read(fd, page, *bytes);
	int error = count < 0 ? mailbox_fail_to_read(mailbox) : 0;

	if (fd >= 0)
		close(fd);
	*bytes = (size_t)count;
	return error;
}

bool mailbox_is_in_use(const struct mailbox *mailbox)
{
	struct shmid_ds status;

	return mailbox->losses && !shmctl(own.losses_id, IPC_STAT, &status) &&
	       status.shm_nattch > 1;
}

void mailbox_remove(struct mailbox *mailbox)
{
	if (own.spare_file)
		close(own.spare_file);
	if (own.variables)
		shmdt(own.variables);
	if (mailbox->losses)
		shmdt(mailbox->losses);
	temporary_folder_remove(&own.top);
	free(mailbox->path);
	*mailbox = (struct mailbox){ 0 };
	memset(&own, 0, sizeof(own));
}
