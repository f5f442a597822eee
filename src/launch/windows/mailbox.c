/* Windows has no lifeline and no spare pages: the mailbox is only a folder. */
#include "launch/mailbox.h"

#include "os/clock.h"
#include "os/folder.h"
#include "os/process.h"
#include "os/windows/windows_os.h"

#include <inttypes.h>

/* Gives memory to free, or NULL. */
static wchar_t *path_in(const struct mailbox *mailbox, const char *name)
{
	struct text joined = { 0 };

	text_printf(&joined, "%s\\%s", mailbox->path, name);

	wchar_t *path = joined.has_failed ? NULL : windows_path(joined.data);
	text_free(&joined);
	return path;
}

static int fail_in(const char *action, const char *folder)
{
	char reason[WINDOWS_REASON_BYTES];

	return fail(TARE_EIO, "cannot %s '%s': %s; set TMP to a folder that you can write to",
		    action, folder, windows_reason(reason, GetLastError()));
}

int mailbox_make(struct mailbox *mailbox)
{
	static wchar_t temporary[LONGEST_PATH];
	char *parent = GetTempPathW(LONGEST_PATH, temporary) ? windows_narrow(temporary) : NULL;
	struct text folder = { 0 };

	if (parent)
		text_printf(&folder, "%stare-%x-%" PRIx64, parent, os_process_id(), os_time_ns());
	free(parent);
	if (!folder.length || folder.has_failed)
		return fail_out_of_memory();

	wchar_t *path = windows_path(folder.data);
	int error = path && CreateDirectoryW(path, NULL) ? 0 : fail_in("make", folder.data);
	free(path);
	if (error)
		text_free(&folder);
	mailbox->place = mailbox->path = folder.data;
	return error;
}

int mailbox_gather(const struct mailbox *mailbox)
{
	(void)mailbox;
	return 0;
}

int mailbox_fail_to_read(const struct mailbox *mailbox)
{
	return fail_in("read the regions' results in", mailbox->path);
}

/* A child of the program may still have it open. */
int mailbox_read_page(const struct mailbox *mailbox, const char *name, void *page, size_t *bytes)
{
	wchar_t *path = path_in(mailbox, name);
	HANDLE file = path ? CreateFileW(path, GENERIC_READ,
					 FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
					 NULL, OPEN_EXISTING, 0, NULL)
			   : INVALID_HANDLE_VALUE;
	DWORD count = 0;
	int error =
		file != INVALID_HANDLE_VALUE && ReadFile(file, page, (DWORD)*bytes, &count, NULL)
			? 0
			: mailbox_fail_to_read(mailbox);

	if (file != INVALID_HANDLE_VALUE)
		CloseHandle(file);
	free(path);
	*bytes = count;
	return error;
}

bool mailbox_is_in_use(const struct mailbox *mailbox)
{
	(void)mailbox;
	return false;
}

static int delete_page(void *mailbox, const char *name)
{
	wchar_t *path = path_in(mailbox, name);

	if (path)
		DeleteFileW(path);
	free(path);
	return 0;
}

void mailbox_remove(struct mailbox *mailbox)
{
	wchar_t *whole = mailbox->path ? windows_path(mailbox->path) : NULL;

	if (whole && folder_exists(mailbox->path)) {
		folder_visit(mailbox->path, delete_page, mailbox);
		RemoveDirectoryW(whole);
	}
	free(whole);
	free(mailbox->path);
	*mailbox = (struct mailbox){ 0 };
}
