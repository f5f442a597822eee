/* Two folders of saved results, with a file for each benchmark. */
#include "judge.h"

#include "base/words.h"
#include "os/folder.h"
#include "results/read/read.h"

#include <errno.h>

#define ENDING ".json"
#define MAX_FILES 16384u
#define GROUP_BYTES 1024u

static int list_results(struct folder_names *names, const char *folder)
{
	int error = folder_list(names, folder);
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
			    folder);
	if (!error && kept > MAX_FILES)
		return fail(TARE_ETOOMANY, "'%s' has over %u results; split it", folder, MAX_FILES);
	return error;
}

/* `path` gets the label that the results go by. */
static int load(struct figures *figures, struct text *path, const char *folder, const char *name,
		const struct metrics *metrics)
{
	bool has_slash = folder[strlen(folder) - 1] == '/';

	text_printf(path, "%s%s%s", folder, has_slash ? "" : "/", name);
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

static int judge_file(struct findings *findings, const char *name)
{
	struct figures sides[2] = { 0 };
	struct text paths[2] = { 0 };
	int error = 0;

	for (int i = 0; i < 2 && !error; i++)
		error = load(&sides[i], &paths[i], i ? findings->new_label : findings->old_label,
			     name, &findings->metrics);
	if (!error)
		error = judge_figures(findings, &sides[0], &sides[1]);
	for (int i = 0; i < 2; i++) {
		figures_free(&sides[i]);
		text_free(&paths[i]);
	}
	return error;
}

int judge_folders(struct findings *findings)
{
	struct folder_names old = { 0 }, new = { 0 };
	char group[GROUP_BYTES];
	int error = list_results(&old, findings->old_label);

	if (!error)
		error = list_results(&new, findings->new_label);
	findings->group = group;
	for (size_t i = 0, k = 0; !error && (i < old.count || k < new.count);) {
		/* Below 0 if only the old folder has the name, and above if only the new. */
		int order = i == old.count   ? 1
			    : k == new.count ? -1
					     : strcmp(old.items[i], new.items[k]);
		const char *name = order > 0 ? new.items[k] : old.items[i];

		snprintf(group, sizeof(group), "%.*s", (int)(strlen(name) - strlen(ENDING)), name);
		if (order)
			findings_add_missing(findings, "", order < 0);
		else
			error = judge_file(findings, name);
		i += order <= 0;
		k += order >= 0;
	}
	findings->group = NULL;
	folder_names_free(&old);
	folder_names_free(&new);
	return error;
}
