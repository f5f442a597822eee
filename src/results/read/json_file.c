/* JSON as it is really saved: in any text that tare reads, and with Google's bare NaN. */
#include "formats.h"

#include "os/text_input.h"

#include <setjmp.h>
#include <strings.h>

#define MAX_FILE_BYTES (256u << 20)

/* How long the word at `at` is, if it stands for a number that JSON lacks. */
static size_t odd_number_length(const char *at)
{
	static const char *const spellings[] = { "nan", "inf", "infinity" };
	size_t sign = *at == '-', length = strspn(at + sign, "afintyAFINTY");

	for (size_t i = 0; i < ARRAY_COUNT(spellings); i++)
		if (length == strlen(spellings[i]) && !strncasecmp(at + sign, spellings[i], length))
			return sign + length;
	return 0;
}

/* `to` needs a third more room than `from`. Gives the length. */
static size_t replace_odd_numbers(char *to, const char *from)
{
	bool is_in_string = false;
	size_t length = 0;

	while (*from) {
		size_t odd = is_in_string ? 0 : odd_number_length(from);

		if (odd) {
			length += (size_t)sprintf(to + length, "null");
			from += odd;
			continue;
		}
		is_in_string ^= *from == '"';
		if (*from == '\\' && from[1])
			to[length++] = *from++;
		to[length++] = *from++;
	}
	return length;
}

/* Out of memory, Jansson's parser would abort or lose a byte, so it is left at once. */
static jmp_buf parser_exit;

static void *allocate_or_leave(size_t bytes)
{
	void *memory = malloc(bytes);

	if (!memory)
		longjmp(parser_exit, 1);
	return memory;
}

/* Fails only for want of memory. Bad text leaves NULL, and `problem` says why. */
static int parse(json_t **document, const char *text, size_t length, size_t flags,
		 json_error_t *problem)
{
	if (setjmp(parser_exit)) {
		json_set_alloc_funcs(malloc, free);
		return fail_out_of_memory();
	}
	json_set_alloc_funcs(allocate_or_leave, free);
	*document = json_loadb(text, length, flags, problem);
	json_set_alloc_funcs(malloc, free);
	return 0;
}

static int parse_utf8(json_t **document, const char *text, const char *label, const char *remedy,
		      size_t flags)
{
	json_error_t problem;

	if (!text[strspn(text, " \t\r\n")])
		return fail(TARE_EINVAL, "'%s' is empty; %s", label, remedy);
	if (text[strspn(text, " \t\r\n")] != '{')
		return fail(TARE_EINVAL, "'%s' is not a JSON result file; %s", label, remedy);

	char *clean = malloc(strlen(text) / 3 * 4 + 4);
	if (!clean)
		return fail_out_of_memory();

	size_t length = replace_odd_numbers(clean, text);
	int error = parse(document, clean, length, flags, &problem);

	free(clean);
	if (error || *document)
		return error;
	if ((size_t)problem.position >= length)
		return fail(TARE_EINVAL,
			    "'%s' is truncated: its JSON stops at line %d; save it again", label,
			    problem.line);
	return fail(TARE_EINVAL, "'%s' is not valid JSON at line %d: %s; save it again", label,
		    problem.line, problem.text);
}

int json_file_read(json_t **document, FILE *file, const char *label, const char *remedy,
		   size_t flags)
{
	const struct text_source source = { label, remedy, MAX_FILE_BYTES };
	struct text text;
	int error = text_input_read(&text, file, &source);

	if (!error)
		error = parse_utf8(document, text.data, label, remedy, flags);
	text_free(&text);
	return error;
}
