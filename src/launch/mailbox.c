#include "mailbox.h"

#include "base/wording.h"
#include "os/folder.h"

#include <inttypes.h>

int mailbox_visit(const struct mailbox *mailbox, int (*visit)(void *context, const char *name),
		  void *context)
{
	struct folder_names names = { 0 };
	int error = folder_list(&names, mailbox->path);

	if (error == TARE_EIO)
		error = mailbox_fail_to_read(mailbox);
	foreach (name, names)
		error = error ? error : visit(context, *name);
	folder_names_free(&names);
	return error;
}

bool mailbox_lacks_calls(const struct mailbox *mailbox, const char *name)
{
	uint32_t bit = name ? region_name_hash(name) % LIFELINE_NAME_BITS : 0;

	if (mailbox->losses && name)
		return mailbox->losses->names[bit / 8] >> bit % 8 & 1;
	for (size_t i = 0; mailbox->losses && i < sizeof(mailbox->losses->names); i++)
		if (mailbox->losses->names[i])
			return true;
	return false;
}

struct ledger_reading {
	const struct mailbox *mailbox;
	struct ledger_sum sum;
};

static int add_chunk(void *context, const char *name)
{
	static _Alignas(struct chunk) char page[LEDGER_CHUNK_BYTES];
	const struct chunk *chunk = (const struct chunk *)page;
	struct ledger_reading *reading = context;
	size_t bytes = sizeof(page);

	if (name[strspn(name, "0123456789abcdef-.")])
		return 0;

	int error = mailbox_read_page(reading->mailbox, name, page, &bytes);
	if (error)
		return error;
	if (bytes < sizeof(page))
		return fail(TARE_EIO,
			    "some of the regions' results were lost, so none are shown: the disk "
			    "was full, or the program met a limit on memory, descriptors or file "
			    "size; raise it, make room in '%s', or set " TEMPORARY_VARIABLE,
			    reading->mailbox->place);
	/* The program was killed between making the file and first writing to it. */
	if (!chunk->magic && chunk->used_bytes <= sizeof(*chunk))
		return 0;
	return ledger_sum_add_chunk(&reading->sum, chunk, bytes, NULL);
}

static void note_losses(const struct mailbox *mailbox, struct result *result)
{
	struct notes *notes = &result->notes;
	uint64_t unfinished_calls = 0;
	char reason[REASON_BYTES];

	foreach (region, result->regions)
		unfinished_calls += region->unfinished_calls;
	if (unfinished_calls)
		notes_add(notes,
			  "Calls that had not ended when their thread or process did are left out: "
			  "%" PRIu64 ".",
			  unfinished_calls);
	if (mailbox_lacks_calls(mailbox, NULL)) {
		flaw_describe(FLAW_CUT_OFF, 0, reason);
		notes_add(notes, "Calls are missing, and perhaps whole regions: %s.", reason);
	} else if (!result->regions.count) {
		notes_add(notes, "No region was entered. Mark some with TARE_REGION(\"name\"), or "
				 "leave out --regions.");
	}
}

int mailbox_read_regions(const struct mailbox *mailbox, struct result *result)
{
	struct ledger_reading reading = { .mailbox = mailbox };
	bool is_outlived = mailbox_is_in_use(mailbox);
	int error = mailbox_gather(mailbox);

	if (error || (error = mailbox_visit(mailbox, add_chunk, &reading))) {
		ledger_sum_free(&reading.sum);
		return error;
	}
	for (struct region_sum *region = reading.sum.regions; region; region = region->next) {
		if (mailbox_lacks_calls(mailbox, region->name))
			region_sum_spoil(region, FLAW_CUT_OFF);
		else if (is_outlived)
			region_sum_spoil(region, FLAW_OUTLIVED);
	}
	error = ledger_sum_finish(&reading.sum, result);
	note_losses(mailbox, result);
	return error;
}
