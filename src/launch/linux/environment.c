#include "environment.h"

#include "count/count.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int put_at(struct environment *environment, size_t index, const char *variable)
{
	char **grown = reallocarray(environment->variables, environment->count + 2, sizeof(char *));

	if (!grown)
		return fail_out_of_memory();
	environment->variables = grown;
	grown[environment->count] = grown[environment->count + 1] = NULL;

	char *copy = strdup(variable);
	if (!copy)
		return fail_out_of_memory();
	free(grown[index]);
	grown[index] = copy;
	environment->count += index == environment->count;
	return 0;
}

int environment_put(struct environment *environment, const char *variable)
{
	size_t length = strcspn(variable, "=") + 1;
	size_t index = 0;

	while (index < environment->count &&
	       strncmp(environment->variables[index], variable, length) != 0)
		index++;
	return put_at(environment, index, variable);
}

int environment_set(struct environment *environment, const char *name, const char *value)
{
	struct text variable = { 0 };

	text_printf(&variable, "%s=%s", name, value);

	int error = variable.has_failed ? fail_out_of_memory()
					: environment_put(environment, variable.data);
	text_free(&variable);
	return error;
}

int environment_put_all(struct environment *environment, const struct environment *added)
{
	int error = 0;

	for (size_t i = 0; i < added->count && !error; i++)
		error = environment_put(environment, added->variables[i]);
	return error;
}

static int inherit(struct environment *environment)
{
	int error = 0;

	environment->variables = calloc(1, sizeof(char *));
	if (!environment->variables)
		return fail_out_of_memory();
	for (char **variable = environ; *variable && !error; variable++)
		error = put_at(environment, environment->count, *variable);
	return error;
}

static int fix(struct environment *environment)
{
	static const char *const fixed[] = { "PATH=/usr/local/bin:/usr/bin:/bin",
					     "HOME=/nonexistent", "LC_ALL=C", "TZ=UTC0" };
	int error = 0;

	for (size_t i = 0; i < ARRAY_COUNT(fixed) && !error; i++)
		error = environment_put(environment, fixed[i]);
	return error;
}

int environment_start(struct environment *environment, bool is_reproducible)
{
	return is_reproducible ? fix(environment) : inherit(environment);
}

void environment_free(struct environment *environment)
{
	while (environment->count)
		free(environment->variables[--environment->count]);
	free(environment->variables);
	environment->variables = NULL;
}
