#include "temporary_folder.h"

#include "base/text.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* So that the walk works under any limit on descriptors. */
#define MAX_OPEN_FOLDERS 1
#define PARENT_DIED SIGUSR1

const char *temporary_folder_parent(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	(void)remove(path);
	return 0;
}

static void remove_tree(const char *path)
{
	/* The walk needs a descriptor, and the reason for leaving may be that there is none. */
	if (rmdir(path))
		nftw(path, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static _Noreturn void be_janitor(const char *path, pid_t parent)
{
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	/* Whoever reads tare's output must not wait for this process too. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	sigemptyset(&signals);
	sigaddset(&signals, PARENT_DIED);
	if (prctl(PR_SET_PDEATHSIG, PARENT_DIED))
		_exit(EXIT_FAILURE);
	while (getppid() == parent)
		sigwaitinfo(&signals, NULL);
	remove_tree(path);
	_exit(EXIT_SUCCESS);
}

int temporary_folder_make(struct temporary_folder *folder)
{
	char *parent = realpath(temporary_folder_parent(), NULL);
	struct text path = { 0 };
	pid_t self = getpid();

	if (parent)
		text_printf(&path, "%s/tare-XXXXXX", parent);
	folder->path = parent && !path.has_failed ? mkdtemp(path.data) : NULL;
	if (!folder->path) {
		error_set(
			"cannot make a folder in '%s': %s; set TMPDIR to one that you can write to",
			temporary_folder_parent(), strerror(errno));
		text_free(&path);
	}
	free(parent);
	if (!folder->path)
		return TARE_EIO;
	folder->janitor = fork();
	if (!folder->janitor)
		be_janitor(folder->path, self);
	/* It must be out of tare's process group before the program starts, to outlive a kill of
	 * all. */
	if (folder->janitor > 0)
		setpgid(folder->janitor, folder->janitor);
	return 0;
}

void temporary_folder_remove(struct temporary_folder *folder)
{
	if (!folder->path)
		return;
	remove_tree(folder->path);
	if (folder->janitor > 0 && !kill(folder->janitor, SIGKILL))
		waitpid(folder->janitor, NULL, 0);
	free(folder->path);
	*folder = (struct temporary_folder){ 0 };
}
