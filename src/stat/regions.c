/* Collects the ledgers that a program's named regions leave in a folder. */
#include "launch/linux/mailbox.h"
#include "portable.h"
#include "stat.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int fail_to_read(void)
{
	return fail(TARE_EIO,
		    "cannot read the regions' results in '%s': %s; set TMPDIR to a folder that the "
		    "program leaves alone",
		    temporary_folder_parent(), strerror(errno));
}

static int add_file(struct ledger_sum *sum, const char *folder, const char *name,
		    struct chunk *chunk)
{
	struct text path = { 0 };

	text_printf(&path, "%s/%s", folder, name);
	if (path.has_failed)
		return fail_out_of_memory();

	int fd = open(path.data, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	ssize_t bytes = fd < 0 ? -1 : read(fd, chunk, LEDGER_CHUNK_BYTES);
	int error = bytes < 0 ? fail_to_read() : 0;

	text_free(&path);
	if (fd >= 0)
		close(fd);
	return error ? error
		     : regions_add_chunk(sum, chunk, (size_t)bytes, temporary_folder_parent(),
					 "TMPDIR");
}

static int is_chunk_name(const struct dirent *entry)
{
	return regions_is_chunk_name(entry->d_name);
}

static int add_folder(struct ledger_sum *sum, const char *folder)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_chunk_name, alphasort);

	if (count < 0)
		return fail_to_read();

	struct chunk *chunk = malloc(LEDGER_CHUNK_BYTES);
	int error = chunk ? 0 : fail_out_of_memory();
	for (int i = 0; i < count; i++) {
		if (!error)
			error = add_file(sum, folder, entries[i]->d_name, chunk);
		free(entries[i]);
	}
	free(entries);
	free(chunk);
	return error;
}

static void note_losses(struct result *result, const struct mailbox *mailbox)
{
	char reason[REASON_BYTES];
	uint64_t unfinished_calls = 0;

	foreach (region, result->regions)
		unfinished_calls += region->unfinished_calls;
	if (unfinished_calls)
		notes_add(&result->notes,
			  "Calls that had not ended when their thread or process did are left out: "
			  "%" PRIu64 ".",
			  unfinished_calls);
	flaw_describe(FLAW_CUT_OFF, 0, reason);
	if (mailbox_lacks_calls(mailbox, NULL))
		notes_add(&result->notes, "Calls are missing, and perhaps whole regions: %s.",
			  reason);
	else if (!result->regions.count)
		notes_add(&result->notes, NO_REGION_NOTE);
}

int regions_collect(struct result *result, const struct plan *plan, const struct mailbox *mailbox)
{
	struct ledger_sum sum = { 0 };
	bool is_outlived = mailbox_is_in_use(mailbox);
	int error = mailbox_gather(mailbox);

	if (error || (error = add_folder(&sum, mailbox->path))) {
		ledger_sum_free(&sum);
		return error;
	}
	for (struct region_sum *region = sum.regions; region; region = region->next) {
		if (mailbox_lacks_calls(mailbox, region->name))
			region_sum_spoil(region, FLAW_CUT_OFF);
		else if (is_outlived)
			region_sum_spoil(region, FLAW_OUTLIVED);
	}
	error = ledger_sum_finish(&sum, result);
	note_losses(result, mailbox);
	return error ? error : regions_leave_uncounted(result, &plan->events);
}
