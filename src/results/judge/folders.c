/* Two folders of saved results, with a file for each benchmark. */
#include "judge.h"

#include "base/words.h"
#include "os/folder.h"
#include "results/read/read.h"

#include <errno.h>

#define ENDING ".json"
#define MAX_FILES 16384u
#define GROUP_BYTES 1024u

struct folder {
	const char *path;
	struct folder_names names;
	size_t next;
};

static int list_results(struct folder *folder)
{
	struct folder_names *names = &folder->names;
	int error = folder_list(names, folder->path);
	size_t kept = 0;

	foreach (name, *names) {
		const char *dot = strrchr(*name, '.');

		if (dot && words_equal(dot, ENDING))
			names->items[kept++] = *name;
		else
			free(*name);
	}
	names->count = kept;
	if (!error && !kept)
		return fail(TARE_EINVAL, "'%s' has no *" ENDING " file; save the results there",
			    folder->path);
	if (!error && kept > MAX_FILES)
		return fail(TARE_ETOOMANY, "'%s' has over %u results; split it", folder->path,
			    MAX_FILES);
	return error;
}

/* `path` gets the label that the results go by. */
static int load_next(struct figures *figures, struct text *path, const struct folder *folder,
		     const struct metrics *metrics)
{
	bool has_slash = folder->path[strlen(folder->path) - 1] == '/';

	text_printf(path, "%s%s%s", folder->path, has_slash ? "" : "/",
		    folder->names.items[folder->next]);
	if (path->has_failed)
		return fail_out_of_memory();

	FILE *file = fopen(path->data, "rb");
	if (!file)
		return fail(TARE_EIO,
			    "cannot open '%s': %s; fix that, or take it out of the folder",
			    path->data, strerror(errno));

	int error = figures_read(figures, file, path->data, metrics);
	fclose(file);
	return error;
}

static int judge_next(struct findings *findings, const struct folder folders[2])
{
	struct figures sides[2] = { 0 };
	struct text paths[2] = { 0 };
	int error = 0;

	for (int i = 0; i < 2 && !error; i++)
		error = load_next(&sides[i], &paths[i], &folders[i], &findings->metrics);
	if (!error)
		error = judge_figures(findings, &sides[0], &sides[1]);
	for (int i = 0; i < 2; i++) {
		figures_free(&sides[i]);
		text_free(&paths[i]);
	}
	return error;
}

/* Below 0 if the next name is only in the old folder, and above if only in the new. */
static int order_next(const struct folder *old, const struct folder *new)
{
	if (old->next == old->names.count || new->next == new->names.count)
		return old->next == old->names.count ? 1 : -1;
	return strcmp(old->names.items[old->next], new->names.items[new->next]);
}

int judge_folders(struct findings *findings)
{
	struct folder folders[2] = { { .path = findings->old_label },
				     { .path = findings->new_label } };
	char group[GROUP_BYTES];
	int error = list_results(&folders[0]);

	if (!error)
		error = list_results(&folders[1]);
	while (!error && (folders[0].next < folders[0].names.count ||
			  folders[1].next < folders[1].names.count)) {
		int order = order_next(&folders[0], &folders[1]);
		const char *name = folders[order > 0].names.items[folders[order > 0].next];

		findings->group = group;
		snprintf(group, sizeof(group), "%.*s", (int)(strlen(name) - strlen(ENDING)), name);
		if (order)
			findings_add_missing(findings, "", order < 0);
		else
			error = judge_next(findings, folders);
		folders[0].next += order <= 0;
		folders[1].next += order >= 0;
	}
	findings->group = NULL;
	folder_names_free(&folders[0].names);
	folder_names_free(&folders[1].names);
	return error;
}
