/* Collects the ledgers that a program's named regions leave in a folder. */
#include "stat.h"
#include "stat_portable.h"
#include "temporary_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static int fail_to_read(void)
{
	return fail(TARE_EIO,
		    "cannot read the regions' results in '%s': %s; set TMPDIR to a folder that the "
		    "program leaves alone",
		    temporary_folder_parent(), strerror(errno));
}

static int add_file(struct report *report, const char *folder, const char *name,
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
		     : regions_add_chunk(report, chunk, (size_t)bytes, temporary_folder_parent(),
					 "TMPDIR");
}

static int is_chunk_name(const struct dirent *entry)
{
	return regions_is_chunk_name(entry->d_name);
}

int regions_read_folder(struct stat_results *results, const char *folder)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_chunk_name, alphasort);

	if (count < 0)
		return fail_to_read();

	struct chunk *chunk = malloc(LEDGER_CHUNK_BYTES);
	int error = chunk ? 0 : fail_out_of_memory();
	for (int i = 0; i < count; i++) {
		if (!error)
			error = add_file(&results->regions, folder, entries[i]->d_name, chunk);
		free(entries[i]);
	}
	free(entries);
	free(chunk);
	if (error)
		return error;
	report_finish(&results->regions);
	results->totals.count = results->plan->events.count;
	regions_leave_uncounted(results->totals.events, &results->plan->events);
	return results->regions.regions ? 0 : results_add_note(results, NO_REGION_NOTE);
}
