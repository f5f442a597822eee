/* The environment that a program gets. An int is 0 or a TARE_E* code, with the error set. */
#ifndef LAUNCH_LINUX_ENVIRONMENT_H
#define LAUNCH_LINUX_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

/* NAME=VALUE strings and then NULL, as execve takes them. All zeros is empty. */
struct environment {
	char **variables;
	size_t count;
};

/* Replaces the variable of the same name, if there is one. */
int environment_put(struct environment *environment, const char *variable);
int environment_set(struct environment *environment, const char *name, const char *value);
int environment_put_all(struct environment *environment, const struct environment *added);
/* Fills an empty one with tare's own, or with what --reproducible gives every program. */
int environment_start(struct environment *environment, bool is_reproducible);
void environment_free(struct environment *environment);

#endif
