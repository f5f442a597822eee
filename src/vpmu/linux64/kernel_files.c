/* The files that stand for the kernel's, under `tare run`. */
#include "base/text.h"
#include "vpmu/vpmu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATH_BYTES (VIRTUAL_FOLDER_BYTES + 128u)
#define PMU_FOLDER "/sys/bus/event_source/devices/cpu"

static const struct {
	const char *path;
	const char *text;
} settings[] = {
	{ "/proc/sys/kernel/perf_event_paranoid", "2\n" },
	{ "/proc/sys/kernel/nmi_watchdog", "0\n" },
	{ PMU_FOLDER "/type", "4\n" },
	{ PMU_FOLDER "/rdpmc", "2\n" },
	{ "/sys/devices/cpu/type", "4\n" },
	{ "/sys/devices/cpu/rdpmc", "2\n" },
};

static int make_file(const char *folder, const char *name, const char *text, struct stat *status)
{
	char path[PATH_BYTES];

	snprintf(path, sizeof(path), "%s%s", folder, name);
	for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, S_IRWXU);
		*slash = '/';
	}

	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	bool is_made = fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text) &&
		       !fstat(fd, status);
	int error = is_made ? 0
			    : fail(TARE_EIO,
				   "cannot write '%s': %s; set TMPDIR to a folder with room in it",
				   path, strerror(errno));
	if (fd >= 0)
		close(fd);
	return error;
}

int virtual_fill_folder(struct virtual_setup *setup)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	struct stat status = { 0 };
	char name[sizeof("/dev/cpu//msr") + NUMBER_BYTES];
	int error = make_file(setup->folder, VIRTUAL_TOKEN_PATH, "", &status);

	setup->folder_device = status.st_dev;
	setup->token_inode = status.st_ino;
	for (size_t i = 0; i < ARRAY_COUNT(settings) && !error; i++)
		error = make_file(setup->folder, settings[i].path, settings[i].text, &status);
	for (; setup->cpu_count < cpus && setup->cpu_count < VIRTUAL_MAX_CPUS && !error;
	     setup->cpu_count++) {
		snprintf(name, sizeof(name), "/dev/cpu/%u/msr", setup->cpu_count);
		error = make_file(setup->folder, name, "", &status);
		setup->msr_inodes[setup->cpu_count] = status.st_ino;
	}
	return error;
}
