#include "running_file.h"

#include "soft/hosts/linux/program/task.h"

#include <linux/memfd.h>
#include <linux/resource.h>
#include <linux/stat.h>

#define MAX_LINKS 40u
#define COPY_PREFIX "tare:"
#define DELETED " (deleted)"
#define MEMFD_NAME_BYTES 250u
#define MEMFD_EXEC 0x10u /* MFD_EXEC, from Linux 6.3 */
#define PERMISSION_BITS 0777u
/* A process that has just called exec has no file until its launcher has begun. */
#define LAUNCH_WAITS 2000u
#define LAUNCH_WAIT_NS 500000

char *descriptor_path(char path[DESCRIPTOR_PATH_BYTES], int fd)
{
	return string_append_number(string_append(path, "/proc/thread-self/fd/"), (uint32_t)fd);
}

bool read_link(int folder, const char *path, char name[SOFT_PATH_BYTES])
{
	int64_t length = KERNEL(__NR_readlinkat, folder, path, name, SOFT_PATH_BYTES - 1);

	if (length > 0)
		name[length] = '\0';
	return length > 0;
}

/* Each half of a byte becomes a letter. */
static void name_copy(char name[MEMFD_NAME_BYTES], const struct exe_link *link)
{
	const uint8_t *origin = (const uint8_t *)&link->file.origin;
	char *end = string_append(name, COPY_PREFIX);

	for (size_t i = 0; i < 2 * sizeof(link->file.origin); i++)
		*end++ = (char)('a' + (origin[i / 2] >> i % 2 * 4 & 15));
	string_copy(end, link->name, (size_t)(name + MEMFD_NAME_BYTES - end));
}

bool copy_name_undo(char name[SOFT_PATH_BYTES], struct file_origin *origin)
{
	const char *letters = string_after(name, "/memfd:" COPY_PREFIX);
	size_t count = 2 * sizeof(*origin);

	if (!letters || string_length(letters) < count + sizeof(DELETED) || letters[count] != '/')
		return false;
	for (size_t i = 0; i < count; i += 2)
		((uint8_t *)origin)[i / 2] =
			(uint8_t)(((letters[i] - 'a') & 15) | ((letters[i + 1] - 'a') & 15) << 4);
	string_copy(name, letters + count, string_length(letters + count) + 2 - sizeof(DELETED));
	return true;
}

void running_file_hold(struct running_file *file, int fd, char name[SOFT_PATH_BYTES])
{
	char path[DESCRIPTOR_PATH_BYTES];
	struct stat status;

	zero_bytes(&status, sizeof(status));
	KERNEL(__NR_fstat, fd, &status);
	file->bytes = (uint64_t)status.st_size;
	file->origin = (struct file_origin){ { status.st_dev, status.st_ino },
					     status.st_uid,
					     status.st_gid };
	file->modified[0] = status.st_mtime;
	file->modified[1] = status.st_mtime_nsec;
	file->mode = status.st_mode;
	descriptor_path(path, fd);
	if (read_link(AT_FDCWD, path, name))
		copy_name_undo(name, &file->origin);

	uint64_t bytes = file->bytes <= kernel_limit(RLIMIT_AS) / 32 ? page_ceiling(file->bytes)
								     : PAGE_BYTES;
	int64_t address = KERNEL(__NR_mmap, 0, bytes, PROT_READ, MAP_PRIVATE, fd, 0);
	if (kernel_failed(address))
		return;
	file->address = (uint64_t)address;
	file->mapped_bytes = bytes;
	KERNEL(__NR_madvise, address, bytes, MADV_DONTDUMP);
}

static const char *in_folder(struct exe_link *link, const char *name)
{
	string_append(link->base, name);
	return link->path;
}

/* The id that the folder's process has in its own namespace, or 0 if this is no such folder. */
static int32_t process_of_folder(struct exe_link *link)
{
	char text[PAGE_BYTES];
	struct stat status;
	uint32_t id = 0;

	status.st_mode = 0;
	KERNEL(__NR_newfstatat, link->folder, in_folder(link, "auxv"), &status,
	       AT_SYMLINK_NOFOLLOW);
	if (!S_ISREG(status.st_mode))
		return 0;

	int64_t fd = KERNEL(__NR_openat, link->folder, in_folder(link, "status"), O_CLOEXEC);
	/* With no descriptor to find out by, the likeliest is tried. Its mapping is the proof. */
	if (fd < 0)
		return host_process_id();

	int64_t length = KERNEL(__NR_read, fd, text, sizeof(text) - 1);
	kernel_close(fd);
	text[length < 0 ? 0 : length] = '\0';
	for (int64_t i = 0; i < length; i++) {
		const char *at = string_after(text + i, "\nTgid:");

		for (at = at ? at : string_after(text + i, "\nNStgid:"); at && *at && *at != '\n';
		     at++)
			id = *at == '\t' ? 0 : 10 * id + (uint32_t)(*at - '0');
	}
	return (int32_t)id;
}

static const char *mapping_path(struct exe_link *link, const char *way_up)
{
	char *end = string_append(string_append(link->base, way_up), "map_files/");

	end = string_append(string_append_digits(end, link->file.address, 16), "-");
	string_append_digits(end, link->file.address + link->file.mapped_bytes, 16);
	return link->path;
}

/* Only a process's folder lists mappings, and a thread's lies two below it. */
static bool read_name_of_mapping(struct exe_link *link, const struct running_file *file)
{
	copy_bytes(&link->file, file, sizeof(*file));
	return read_link(link->folder, mapping_path(link, ""), link->name) ||
	       read_link(link->folder, mapping_path(link, "../../"), link->name);
}

/* Gives 1 if it is found, 0 if it may yet be, and -1 if no such process is being counted. */
static int find_on_board(struct exe_link *link, int32_t id)
{
	const struct board_header *header = space.board.header;
	int found = -1;

	for (uint64_t i = lesser(header->record_count, space.board.record_limit); i--;) {
		const struct record *record = &header->records[i];
		const struct heritage *heritage = &record->heritage;

		if (record->has_exited || record->verdict ||
		    id != (heritage->pid_namespace ? record->process_id : heritage->witness_id))
			continue;
		if (read_name_of_mapping(link, &heritage->file))
			return 1;
		found = 0;
	}
	return found;
}

/* A process's folder lists no mappings after its first thread ends. Each thread's id has one. */
static void find_own(struct exe_link *link)
{
	link->base = string_append_number(string_append(link->path, "/proc/"),
					  (uint32_t)KERNEL(__NR_gettid));
	link->base = string_append(link->base, "/");
	if (!read_name_of_mapping(link, &space.file))
		string_append(link->name, space.executable_path);
}

static bool find_file(struct exe_link *link, int32_t id)
{
	const int64_t pause[2] = { 0, LAUNCH_WAIT_NS };
	int found = 0;

	if (id == KERNEL(__NR_getpid)) {
		if (!read_name_of_mapping(link, &space.file) && find_on_board(link, id) <= 0)
			find_own(link);
		return true;
	}
	for (uint32_t i = 0; i < LAUNCH_WAITS && !(found = find_on_board(link, id)); i++)
		KERNEL(__NR_nanosleep, pause, 0);
	return found > 0;
}

bool exe_link_find(struct exe_link *link, int folder, const char *path, bool follows_links)
{
	struct file_origin origin;

	if (!space.board.header || !file_is(folder, path, &space.board.header->plan.launcher))
		return false;
	link->folder = folder;
	link->fd = -1;
	string_copy(link->path, path, SOFT_PATH_BYTES);
	for (uint32_t i = 0; i < MAX_LINKS && read_link(folder, link->path, link->name); i++) {
		link->base = (char *)string_last_part(link->path);

		int32_t id = string_equals(link->base, "exe") ? process_of_folder(link) : 0;
		if (id) {
			bool is_found = find_file(link, id);

			copy_name_undo(link->name, &origin);
			return is_found;
		}

		char *next = link->name[0] == '/' ? link->path : link->base;
		if (!follows_links)
			return false;
		string_copy(next, link->name, (size_t)(link->path + SOFT_PATH_BYTES - next));
	}
	return false;
}

static int64_t write_all(int64_t fd, uint64_t address, uint64_t bytes, uint64_t offset)
{
	for (uint64_t done = 0; done < bytes;) {
		int64_t count =
			KERNEL(__NR_pwrite64, fd, address + done, bytes - done, offset + done);

		if (count <= 0)
			return count ? count : -EIO;
		done += (uint64_t)count;
	}
	return 0;
}

static int64_t fill_from_other_process(int64_t copy, struct exe_link *link)
{
	const struct running_file *file = &link->file;
	int64_t memory = KERNEL(__NR_openat, link->folder, in_folder(link, "mem"), O_CLOEXEC);
	int64_t error = memory < 0 ? memory : 0;
	char page[PAGE_BYTES];

	for (uint64_t at = 0; at < file->bytes && !error; at += PAGE_BYTES) {
		uint64_t bytes = lesser(file->bytes - at, PAGE_BYTES);

		error = KERNEL(__NR_pread64, memory, page, bytes, file->address + at) ==
					(int64_t)bytes
				? write_all(copy, (uint64_t)page, bytes, at)
				: -EIO;
	}
	kernel_close(memory);
	return error;
}

static int64_t fill_copy(int64_t copy, struct exe_link *link)
{
	if (link->file.mapped_bytes < link->file.bytes)
		return -ENOMEM;
	return file_ids_match(link->file.origin.id, &space.file.origin.id)
		       ? write_all(copy, space.file.address, link->file.bytes, 0)
		       : fill_from_other_process(copy, link);
}

static int make_copy(struct exe_link *link, bool needs_bytes)
{
	const struct running_file *file = &link->file;
	const uint64_t times[4] = { file->modified[0], file->modified[1], file->modified[0],
				    file->modified[1] };
	char name[MEMFD_NAME_BYTES];

	/* Or the program would get SIGXFSZ. */
	if (file->bytes > kernel_limit(RLIMIT_FSIZE))
		return -EFBIG;
	name_copy(name, link);

	int64_t copy =
		KERNEL(__NR_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING | MEMFD_EXEC);
	if (copy == -EINVAL)
		copy = KERNEL(__NR_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (copy < 0)
		return (int)copy;

	int64_t error =
		needs_bytes ? fill_copy(copy, link) : KERNEL(__NR_ftruncate, copy, file->bytes);
	if (error) {
		kernel_close(copy);
		return (int)error;
	}
	KERNEL(__NR_fchmod, copy, file->mode & PERMISSION_BITS);
	KERNEL(__NR_utimensat, copy, 0, times, 0);
	KERNEL(__NR_fcntl, copy, F_ADD_SEALS,
	       F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE);
	return (int)copy;
}

/* By a descriptor, since the name may lead elsewhere a moment later. */
static int open_file(struct exe_link *link, bool needs_bytes)
{
	int fd = (int)KERNEL(__NR_open, link->name, O_PATH | O_CLOEXEC);

	if (fd >= 0 && file_is(fd, "", &link->file.origin.id))
		return fd;
	kernel_close(fd);
	fd = (int)KERNEL(__NR_openat, link->folder, mapping_path(link, ""), O_PATH | O_CLOEXEC);
	if (fd < 0)
		fd = (int)KERNEL(__NR_openat, link->folder, mapping_path(link, "../../"),
				 O_PATH | O_CLOEXEC);
	return fd < 0 ? make_copy(link, needs_bytes) : fd;
}

/* The program's own call may need the lowest free descriptor, or the only one. */
static int move_aside(int fd)
{
	int moved = (int)KERNEL(__NR_fcntl, fd, F_DUPFD_CLOEXEC, fd + 1);

	kernel_close(fd);
	return moved;
}

int exe_link_open(struct exe_link *link, bool needs_bytes)
{
	int fd = open_file(link, needs_bytes);

	link->fd = fd < 0 ? fd : move_aside(fd);
	if (link->fd >= 0) {
		descriptor_path(link->path, link->fd);
		if (file_id_of(AT_FDCWD, link->path).inode)
			return 0;
		kernel_close(link->fd);
		link->fd = -ENOENT;
	}
	string_append(link->path, link->name);
	return file_is(AT_FDCWD, link->name, &link->file.origin.id) ? 0 : link->fd;
}
