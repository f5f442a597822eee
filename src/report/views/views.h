/*
 * The views of `tare report`. Each adds members to one JSON document, which is then written as it
 * is, turned into text, or put into the page. What gives an int gives 0 or a TARE_E* code, with the
 * error set.
 */
#ifndef REPORT_VIEWS_H
#define REPORT_VIEWS_H

#include "report/request.h"
#include "report/sink.h"
#include "results/write/document.h"

/* A gap in what is known of the code gets a note if it has this much of the cost. */
#define LEAST_NOTED_PERCENT 1.0

/* Some files, summed. */
struct subject {
	const struct report_request *request;
	const struct input *inputs;
	size_t input_count;
	struct profile profile; /* holds only notes if the files are results of `tare stat` */
	json_t *document;
};

/* Reads the files, and describes them in the document. */
int subject_load(struct subject *subject);
/* Adds the profile's notes to the document. */
void subject_add_notes(struct subject *subject);
/* The document's command, with spaces between its words. */
void subject_add_command(struct text *text, const json_t *document);
/* `ranks` has each file's `events` and `regions`. Adds their sums and spreads to the document. */
void ranks_merge(json_t *document, json_t *ranks);
/* Reads a result of `tare stat`, or a library's report of regions, as a rank. */
int ranks_read_result(const struct input *input, json_t **rank);
/* TARE_INVALID unless it has a value and a known quality. */
uint32_t ranks_quality_of(const json_t *event);
void ranks_add_events(json_t *object, const struct event_result *events, uint32_t count);
void ranks_add_spread(json_t *object, const struct spread *spread, size_t rank_count);

int view_functions(struct subject *subject);
int view_lines(struct subject *subject);
int view_callers(struct subject *subject);
int view_annotations(struct subject *subject);
int view_branches(struct subject *subject);
int view_frames(struct subject *subject);
int view_differences(struct subject *newer, struct subject *older);

/* What the views share. */

/* Errors that say what to record or ask for instead. */
int subject_require_thread(const struct subject *subject);
int subject_require_costs(const struct subject *subject);
bool subject_wants_module(const struct subject *subject, uint64_t module);
/* Of the chosen event's sum. */
double subject_percent(const struct subject *subject, uint64_t cost);
/* Whether only its address or its module stands for it. */
bool function_is_unnamed(const struct function *function);
/* Notes such code if it matters, and how to get names for it. */
void subject_note_unnamed(struct subject *subject);
/* Those that cost anything, the dearest first. The caller frees the items. */
number_list subject_functions_in_order(const struct subject *subject);
/* Those that the request names, or an error with a suggestion. */
int subject_functions_named(const struct subject *subject, number_list *found);
json_t *describe_function(const struct subject *subject, uint32_t function);
/* Sets `key` to the chosen event's value, and "KEY_values" to one for each of `columns`. */
void set_costs(json_t *object, const struct profile *profile, const char *key,
	       const uint64_t *values);
json_t *describe_source(struct subject *subject, uint32_t function);
json_t *describe_instructions(const struct subject *subject, uint32_t function);
json_t *describe_branches(const struct subject *subject, uint32_t most);
/* The first object with that `name`, or NULL. */
json_t *find_named(const json_t *array, const char *name);
/* False if memory ran out while any JSON was made. */
bool is_document_sound(void);

static inline void set_count(json_t *object, const char *key, uint64_t value)
{
	json_object_set_new(object, key, json_integer((json_int_t)value));
}

static inline void set_string(json_t *object, const char *key, const char *string)
{
	json_object_set_new(object, key, document_string(string));
}

/* 0 if it is missing or null. */
static inline int64_t count_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* Adds to the count under that key, which may be missing so far. */
static inline void add_count(json_t *object, const char *key, uint64_t more)
{
	uint64_t sum = (uint64_t)count_in(object, key);

	count_add(&sum, more);
	set_count(object, key, sum);
}

void print_document(struct text *text, const json_t *document,
		    const struct report_request *request);
int page_put(struct sink *sink, struct subject *subject);

#endif
