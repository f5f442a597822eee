#include "dump_line.h"

#define LIBCPUID_LAST_INDEX 31

/* Each take_ function moves past what it names, or returns false. */
static bool take_text(const char **at, const char *text)
{
	const char *next = *at;

	for (; *text; text++, next++)
		if (*next != *text)
			return false;
	*at = next;
	return true;
}

static void skip_any(const char **at, char separator)
{
	while (**at == ' ' || **at == separator)
		++*at;
}

static uint32_t digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return (uint32_t)(c - '0');
	return c >= 'a' && c <= 'f' ? (uint32_t)(c - 'a' + 10) : UINT32_MAX;
}

static bool take_number(const char **at, uint32_t base, uint32_t least_digits, uint32_t *value)
{
	uint32_t digits = 0;

	for (*value = 0; digit_value(**at) < base; ++*at, digits++)
		*value = *value * base + digit_value(**at);
	return digits >= least_digits && digits <= 8;
}

static bool take_register(const char **at, const char *label, uint32_t *value)
{
	skip_any(at, '-');
	take_text(at, label);
	take_text(at, "0x");
	return take_number(at, 16, 8, value) && !(**at >= 'g' && **at <= 'z');
}

static enum model_line_shape take_registers(const char **at, struct model_leaf *leaf)
{
	bool is_whole =
		take_register(at, "eax=", &leaf->eax) && take_register(at, "ebx=", &leaf->ebx) &&
		take_register(at, "ecx=", &leaf->ecx) && take_register(at, "edx=", &leaf->edx);

	return is_whole ? LINE_LEAF : LINE_BROKEN;
}

/* CPUID 00000007: 00000001-239CA7EB-98C027AC-FC1CC410 [SL 00] [comment] */
static enum model_line_shape read_aida(const char *at, struct model_dump_line *line)
{
	skip_any(&at, ' ');
	if (!take_number(&at, 16, 8, &line->leaf.leaf))
		return *at ? LINE_OTHER : LINE_BEGUN;
	skip_any(&at, ':');
	if (take_registers(&at, &line->leaf) != LINE_LEAF)
		return LINE_BROKEN;
	while (*at) {
		if (*at == '[' || *at == ']')
			line->has_open_comment = *at == '[';
		if (!line->has_subleaf && take_text(&at, "[sl "))
			line->has_subleaf = take_number(&at, 16, 1, &line->leaf.subleaf);
		else
			at++;
	}
	return LINE_LEAF;
}

/* basic_cpuid[10]=07280202 00000000 00000000 00000503 */
static enum model_line_shape read_libcpuid(const char *at, uint32_t first,
					   struct model_dump_line *line)
{
	uint32_t index;

	if (!take_number(&at, 10, 1, &index) || !take_text(&at, "]"))
		return LINE_BROKEN;
	skip_any(&at, '=');
	line->leaf.leaf = first + index;
	line->has_subleaf = true;
	line->ends_table = first == LEAF_EXTENDED && index == LIBCPUID_LAST_INDEX;
	return take_registers(&at, &line->leaf);
}

/* 0x00000007 0x00: eax=0x00000001 ebx=0x239ca7eb ecx=0x98c027ac edx=0xfc1cc410 */
static enum model_line_shape read_raw(const char *at, struct model_dump_line *line)
{
	if (!take_number(&at, 16, 8, &line->leaf.leaf))
		return *at ? LINE_OTHER : LINE_BEGUN;
	skip_any(&at, ' ');
	if (take_text(&at, "0x"))
		line->has_subleaf = take_number(&at, 16, 1, &line->leaf.subleaf);
	skip_any(&at, ':');

	const char *label = at;
	if (!take_text(&label, "eax="))
		return at[0] && at[1] && at[2] && at[3] ? LINE_OTHER : LINE_BEGUN;
	return take_registers(&at, &line->leaf);
}

enum model_line_shape model_read_dump_line(const char *text, struct model_dump_line *line)
{
	model_clear(line, sizeof(*line));
	if (take_text(&text, "cpuid "))
		return read_aida(text, line);
	if (take_text(&text, "basic_cpuid["))
		return read_libcpuid(text, 0, line);
	if (take_text(&text, "ext_cpuid["))
		return read_libcpuid(text, LEAF_EXTENDED, line);
	if (take_text(&text, "0x"))
		return read_raw(text, line);
	return LINE_OTHER;
}
