#include "words.h"

#include "utf8.h"

#include <string.h>

#define SEPARATORS ", \t\r\n"
#define MAX_COMPARED_BYTES 96u

size_t words_next(const char **list, char *word, size_t size)
{
	/* A list is often a file's contents, as in -e "$(cat events.txt)". */
	const char *start = utf8_skip_mark(*list);

	start += strspn(start, SEPARATORS);

	size_t length = strcspn(start, SEPARATORS);
	size_t copied = length < size ? length : size - 1;

	memcpy(word, start, copied);
	word[copied] = '\0';
	*list = start + length;
	return length;
}

static int lower(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool starts_with(const char *text, const char *start)
{
	while (*start && lower(*text) == lower(*start)) {
		text++;
		start++;
	}
	return !*start;
}

bool words_equal(const char *a, const char *b)
{
	return strlen(a) == strlen(b) && starts_with(a, b);
}

bool words_contain(const char *text, const char *part)
{
	while (*text && !starts_with(text, part))
		text++;
	return *text || !*part;
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Levenshtein's, over the leading bytes. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t length = smaller(strlen(b), MAX_COMPARED_BYTES);
	size_t row[MAX_COMPARED_BYTES + 1];

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < MAX_COMPARED_BYTES; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (lower(a[i]) != lower(b[j - 1]));

			diagonal = row[j];
			row[j] = smaller(replaced, smaller(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->word);
	size_t limit = length / 3 + 1;
	size_t distance = edit_distance(suggestion->word, candidate);

	if (length >= 3 && starts_with(candidate, suggestion->word))
		distance = smaller(distance, limit);
	if (distance <= limit && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
