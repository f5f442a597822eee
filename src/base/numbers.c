#include "numbers.h"

#include "words.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

#define MAX_SECONDS 86400

static const struct {
	const char *name;
	double ns;
} time_units[] = { { " ns", 1 }, { " us", 1e3 }, { " ms", 1e6 }, { " s", 1e9 } };

static const char *use_dot(char *number)
{
	const char *point = localeconv()->decimal_point;
	char *found = strstr(number, point);

	if (found) {
		const char *rest = found + strlen(point);

		*found = '.';
		memmove(found + 1, rest, strlen(rest) + 1);
	}
	return number;
}

const char *numbers_exact(char buffer[NUMBER_BYTES], double value, const char *absent)
{
	if (!is_number(value))
		return absent;
	snprintf(buffer, NUMBER_BYTES, "%.15g", value);
	return use_dot(buffer);
}

const char *numbers_fixed(char buffer[NUMBER_BYTES], double value, int decimals, const char *unit)
{
	if (!is_number(value))
		return "-";
	snprintf(buffer, NUMBER_BYTES, __builtin_fabs(value) < 1e15 ? "%.*f%s" : "%.*e%s", decimals,
		 value, unit);
	return use_dot(buffer);
}

static const char *with_three_digits(char buffer[NUMBER_BYTES], double value, const char *unit)
{
	return numbers_fixed(buffer, value, value < 99.995 ? 2 : 1, unit);
}

const char *numbers_count(char buffer[NUMBER_BYTES], double value)
{
	if (value >= 0 && value < 1e18 && (value >= 1000 || value == (double)(int64_t)value))
		return text_number(buffer, (int64_t)(value + 0.5));
	return with_three_digits(buffer, value, "");
}

const char *numbers_time(char buffer[NUMBER_BYTES], double time_ns)
{
	size_t unit = 0;

	while (unit + 1 < ARRAY_COUNT(time_units) && time_ns >= time_units[unit + 1].ns)
		unit++;
	return with_three_digits(buffer, time_ns / time_units[unit].ns, time_units[unit].name);
}

const char *numbers_rate(char buffer[NUMBER_BYTES], double value, const char *unit)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	char suffix[NUMBER_BYTES / 2];
	size_t prefix = 0;

	for (; prefix + 1 < ARRAY_COUNT(prefixes) && value >= 1000; prefix++)
		value /= 1000;
	snprintf(suffix, sizeof(suffix), " %s%s", prefixes[prefix], unit);
	return with_three_digits(buffer, value, suffix);
}

const char *numbers_read(const char *text, double *value)
{
	double whole = 0, divisor = 1;
	bool has_digit = false, has_point = false;

	for (; (*text >= '0' && *text <= '9') || (*text == '.' && !has_point); text++) {
		if (*text == '.') {
			has_point = true;
			continue;
		}
		whole = whole * 10 + (*text - '0');
		divisor *= has_point ? 10 : 1;
		has_digit = true;
	}
	*value = whole / divisor;
	return has_digit && is_number(*value) ? text : NULL;
}

bool numbers_read_seconds(const char *text, double *seconds)
{
	const char *name = numbers_read(text, seconds);

	for (size_t unit = 0; name && unit < ARRAY_COUNT(time_units); unit++) {
		if (!words_equal(*name ? name : "s", time_units[unit].name + 1))
			continue;
		*seconds = *seconds * time_units[unit].ns / 1e9;
		return *seconds >= 1e-6 && *seconds <= MAX_SECONDS;
	}
	return false;
}
