/* Collects the pages of marks that a program's threads leave in a folder (timeline_page.h). */
#pragma once

#include "base/map.h"
#include "recorder.h"

/* All zeros is one that collects nothing. */
struct mark_collector {
	struct recording_writer *writer;
	const struct mailbox *mailbox;
	const char *axis;
	uint32_t quality;
	struct map threads, spaces, regions; /* the recording's numbers for them */
	int folder;			     /* the mailbox's, during marks_collect */
	bool has_ended;
	uint32_t flaw;	   /* for which marks were dropped */
	uint64_t left_out; /* calls of regions that do not count the axis's event */
	uint64_t gaps;	   /* each has been written as a loss of one mark */
	bool has_spoilt_pages;
	bool has_lost_marks; /* the program had nowhere to put them */
};

/* Opens the launch's mailbox, and tells the program of it. `event` is NULL for real time. */
int marks_start(struct mark_collector *collector, struct recording_writer *writer,
		struct launch *launch, const char *event, uint32_t quality);
/* Writes the pages that are finished; or all of them, once the program has ended. */
void marks_collect(struct mark_collector *collector, bool has_ended);
/* Notes what is missing from the timeline; false if nothing is. */
bool marks_note_fault(const struct mark_collector *collector, struct notes *notes);
void marks_free(struct mark_collector *collector);
