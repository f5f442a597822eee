#include "folder.h"

static int add_name(void *names, const char *name)
{
	if (name[0] == '.')
		return 0;

	char *copy = strdup(name);
	if (copy && ARRAY_ADD(*(struct folder_names *)names, copy))
		return 0;
	free(copy);
	return fail_out_of_memory();
}

static int order_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

int folder_list(struct folder_names *names, const char *path)
{
	int error = folder_visit(path, add_name, names);

	ARRAY_SORT(*names, order_names);
	return error;
}

void folder_names_free(struct folder_names *names)
{
	foreach (name, *names)
		free(*name);
	free(names->items);
}
