/* Reads the JSON of `tare stat`, or of a library's report of regions. */
#include "report/views/views.h"

#include "results/read/json_file.h"

#include <errno.h>

#define NEWEST_VERSION 1

static int parse(const struct input *input, json_t **document)
{
	static const struct json_reader reader = {
		"write it with 'tare stat --format json -o FILE'", 0
	};
	FILE *file = fopen(input_path(input), "re");

	if (!file)
		return input_fail_to_read(input, errno);

	int error = json_file_read(document, file, input->name, &reader);
	fclose(file);
	return error;
}

static bool has_sound_events(const json_t *holder)
{
	const json_t *events = json_object_get(holder, "events");
	json_t *event;
	size_t i;

	json_array_foreach (events, i, event) {
		const json_t *value = json_object_get(event, "value");

		if (!document_member(event, "name")[0] ||
		    (!json_is_null(value) && ranks_quality_of(event) == TARE_INVALID))
			return false;
	}
	return json_is_array(events) && json_array_size(events) <= TARE_MAX_EVENTS;
}

static int check(const struct input *input, const json_t *document)
{
	const char *format = document_member(document, "format");
	bool is_stat = !strcmp(format, "tare-stat");
	bool is_sound = !is_stat || has_sound_events(document);
	json_t *region;
	size_t i;

	if (!is_stat && strcmp(format, "tare-regions") != 0)
		return fail(TARE_EINVAL,
			    "'%s' is JSON, but not from 'tare stat'; give such a result, or a "
			    "recording",
			    input->name);
	if (count_in(document, "version") > NEWEST_VERSION)
		return fail(TARE_EINVAL, "'%s' is from a later version of tare; read it with that",
			    input->name);
	json_array_foreach (json_object_get(document, "regions"), i, region)
		is_sound &= has_sound_events(region) && count_in(region, "calls") >= 0;
	if (!is_sound)
		return fail(TARE_EINVAL,
			    "'%s' is damaged: each event needs a name, a quality and a whole "
			    "number; run 'tare stat' again",
			    input->name);
	return 0;
}

/* With -r, or in a region, these are over runs or calls. Here they would be taken for ranks'. */
static void drop_spreads(json_t *holder)
{
	json_t *event;
	size_t i;

	json_array_foreach (json_object_get(holder, "events"), i, event) {
		json_object_del(event, "min");
		json_object_del(event, "max");
	}
}

int ranks_read_result(const struct input *input, json_t **rank)
{
	static const char *const kept[] = { "rank",    "host",	      "backend",
					    "command", "exit_status", "signal" };
	static const char *const lists[] = { "events", "ratios", "regions", "notes" };
	json_t *document = NULL, *region;
	int error = parse(input, &document);
	size_t i;

	if (error || (error = check(input, document))) {
		json_decref(document);
		return error;
	}
	*rank = json_pack("{s:o, s:b, s:[]}", "file", document_string(input->name), "is_whole",
			  true, "events");
	for (i = 0; i < ARRAY_COUNT(kept); i++) {
		json_t *value = json_object_get(document, kept[i]);

		json_object_set(*rank, kept[i], value ? value : json_null());
	}
	for (i = 0; i < ARRAY_COUNT(lists); i++)
		json_object_set(*rank, lists[i], json_object_get(document, lists[i]));
	drop_spreads(*rank);
	json_array_foreach (json_object_get(*rank, "regions"), i, region)
		drop_spreads(region);
	json_decref(document);
	return 0;
}
