/*
 * own_file FATE: moves, replaces or deletes its own file, or runs again from a memfd. It then
 * prints what each spelling of /proc/self/exe leads to, for each kind of call, and executes it by
 * each.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXE "/proc/self/exe"

static struct stat original;

static bool is_original(const struct stat *status)
{
	return status->st_dev == original.st_dev && status->st_ino == original.st_ino &&
	       status->st_size == original.st_size && status->st_uid == original.st_uid &&
	       status->st_mode == original.st_mode &&
	       status->st_mtim.tv_nsec == original.st_mtim.tv_nsec;
}

static void print_link(int folder, const char *path)
{
	char name[PATH_MAX] = "";

	printf(" %zd", readlinkat(folder, path, name, 5));
	if (readlinkat(folder, path, name, sizeof(name) - 1) > 0)
		printf(" '%s'", strncmp(name, "/proc/", 6) ? name : "in /proc");
}

static void print_opened(long fd)
{
	struct stat status = { 0 };
	char path[32];
	uint8_t bytes[4096];
	uint32_t hash = 0;

	printf(" [%ld %d", fd, fd < 0 ? errno : !fstat((int)fd, &status) && is_original(&status));
	for (ssize_t count; (count = read((int)fd, bytes, sizeof(bytes))) > 0;)
		for (ssize_t i = 0; i < count; i++)
			hash = 31 * hash + bytes[i];
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%ld", fd);
	print_link(AT_FDCWD, path);
	printf(" %x]", hash);
	close((int)fd);
}

static void execute(int folder, const char *path, int flags)
{
	char name[] = "again", *const arguments[] = { name, name, NULL };
	char inode[32], *const variables[] = { inode, NULL };

	snprintf(inode, sizeof(inode), "INODE=%lu", original.st_ino);
	fflush(stdout);
	if (!fork()) {
		syscall(SYS_execveat, folder, path, arguments, variables, flags);
		printf(" exec: %d", errno);
		exit(0);
	}
	wait(NULL);
}

static void examine(const char *label, int folder, const char *path)
{
	struct open_how how = { .flags = O_RDONLY };
	struct stat status = { 0 };
	struct statx extended = { 0 };

	printf("%s:", label);
	print_link(folder, path);
	printf(" %d", !fstatat(folder, path, &status, 0) && is_original(&status));
	printf(" %d",
	       !statx(folder, path, 0, STATX_BASIC_STATS, &extended) &&
		       extended.stx_ino == original.st_ino &&
		       makedev(extended.stx_dev_major, extended.stx_dev_minor) == original.st_dev);
	printf(" %d",
	       !fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) && S_ISLNK(status.st_mode));
	printf(" %d", faccessat(folder, path, W_OK, 0));
	print_opened(openat(folder, path, O_RDONLY));
	print_opened(openat(folder, path, O_RDONLY | O_NOFOLLOW));
	print_opened(syscall(SYS_openat2, folder, path, &how, sizeof(how)));
	how.resolve = RESOLVE_NO_MAGICLINKS;
	print_opened(syscall(SYS_openat2, folder, path, &how, sizeof(how)));
	execute(folder, path, 0);
	execute(folder, path, AT_SYMLINK_NOFOLLOW);
	printf("\n");
}

static void *examine_in_thread(void *unused)
{
	char path[64];

	examine("thread-self", AT_FDCWD, "/proc/thread-self/exe");
	snprintf(path, sizeof(path), "/proc/%d/task/%d/exe", getpid(), gettid());
	examine("task", AT_FDCWD, path);
	return unused;
}

static void examine_spellings(void)
{
	int self = open("/proc/self", O_PATH), link = open(EXE, O_PATH | O_NOFOLLOW);
	char path[64];
	pthread_t thread;

	examine("plain", AT_FDCWD, EXE);
	examine("roundabout", AT_FDCWD, "//proc/./self/../self//fd/../exe");
	examine("descriptor", self, "exe");
	snprintf(path, sizeof(path), "/proc/%d/exe", getpid());
	examine("number", AT_FDCWD, path);
	if (symlink(EXE, "exe") || symlink("exe", "second") || symlink("/proc/self", "me"))
		exit(1);
	examine("a link of that name", AT_FDCWD, "./exe");
	examine("two links", AT_FDCWD, "second");
	examine("a linked folder", AT_FDCWD, "me/exe");
	print_link(link, "");
	pthread_create(&thread, NULL, examine_in_thread, NULL);
	pthread_join(thread, NULL);
	if (fchdir(self))
		exit(1);
	examine("current folder", AT_FDCWD, "exe");
}

static int run_from_memory(void)
{
	char name[] = "stay", *const arguments[] = { name, name, NULL };
	int memory = memfd_create("image", MFD_CLOEXEC), file = open(EXE, O_RDONLY | O_CLOEXEC);

	if (sendfile(memory, file, NULL, (size_t)original.st_size) == original.st_size)
		fexecve(memory, arguments, environ);
	return 1;
}

int main(int count, char **words)
{
	const char *fate = words[count - 1], *inode = getenv("INODE");

	if (stat(inode || !strcmp(fate, "stay") ? EXE : words[0], &original))
		return 1;
	if (inode) {
		printf(" again: %d", original.st_ino == strtoul(inode, NULL, 10));
		print_link(AT_FDCWD, EXE);
		print_opened(open(EXE, O_RDONLY));
		return 0;
	}
	if (!strcmp(fate, "memfd"))
		return run_from_memory();
	if ((!strcmp(fate, "move") && rename(words[0], "moved")) ||
	    (!strcmp(fate, "replace") && rename("other", words[0])) ||
	    (!strcmp(fate, "delete") && unlink(words[0])))
		return 1;
	if (!strcmp(fate, "keep")) {
		print_opened(open(EXE, O_WRONLY));
		printf(" %d", linkat(AT_FDCWD, EXE, AT_FDCWD, "linked", AT_SYMLINK_FOLLOW));
		print_opened(open("linked", O_RDONLY));
	}
	examine_spellings();
	return 0;
}
