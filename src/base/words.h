/* Reads the comma-separated lists that users write for events and options. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Copies the next word and moves `*list` past it. Commas and white space separate words. Gives the
 * word's full length, which is 0 at the end and `size` or more if the copy was cut.
 */
size_t words_next(const char **list, char *word, size_t size);
/* These ignore case, in ASCII whatever the locale. */
bool words_equal(const char *a, const char *b);
bool words_contain(const char *text, const char *part);

/* Finds the candidate that is nearest to a misspelt word. Start with only `word` set. */
struct suggestion {
	const char *word;
	const char *best; /* NULL until a candidate is near enough */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
