#include "value.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DIGITS 80

static bool read_digits(const char *text, size_t length, int base, uint64_t *bits)
{
	const char *digits = base == 16	  ? "0123456789abcdefABCDEF"
			     : base == 10 ? "0123456789"
			     : base == 8  ? "01234567"
					  : "01";
	char copy[MAX_DIGITS];

	if (!length || length >= sizeof(copy) || strspn(text, digits) < length)
		return false;
	memcpy(copy, text, length);
	copy[length] = '\0';
	errno = 0;
	*bits = strtoull(copy, NULL, base);
	return !errno;
}

struct value value_parse_hex(const char *text)
{
	uint64_t bits;

	return read_digits(text, strlen(text), 16, &bits) ? value_of(bits) : value_unknown(text);
}

/* Cuts C's suffix off, and notes what it says of the type. */
static void take_type(char *text, bool *is_long, bool *is_unsigned)
{
	size_t length = strlen(text);

	if (length > 3 && !strcmp(text + length - 3, "i64")) {
		*is_long = true;
		length -= 3;
	}
	for (; length && strchr("ul", text[length - 1]); length--)
		*(text[length - 1] == 'u' ? is_unsigned : is_long) = true;
	text[length] = '\0';
}

/* Gives the base, or 0 if it is not a number. */
static int read_number(const char *text, enum dialect dialect, uint64_t *bits)
{
	static const struct {
		char letter;
		int base;
	} suffixes[] = { { 'h', 16 }, { 'b', 2 },  { 'y', 2 }, { 'o', 8 },
			 { 'q', 8 },  { 't', 10 }, { 'd', 10 } };
	size_t length = strlen(text);
	bool has_zero = length > 1 && text[0] == '0';

	if (has_zero && strchr("xh", text[1]) && read_digits(text + 2, length - 2, 16, bits))
		return 16;
	if (has_zero && text[1] == 'b' && read_digits(text + 2, length - 2, 2, bits))
		return 2;
	for (size_t i = 0; length && i < (dialect == DIALECT_INTEL ? 7u : 2u); i++)
		if (text[length - 1] == suffixes[i].letter &&
		    read_digits(text, length - 1, suffixes[i].base, bits))
			return suffixes[i].base;
	if (!has_zero)
		return read_digits(text, length, 10, bits) ? 10 : 0;
	if (dialect != DIALECT_INTEL)
		return read_digits(text, length, 8, bits) ? 8 : 0;
	/* 0100 is decimal to MASM, octal to MSVC and hex to RosAsm; 0ff can only be hex. */
	return read_digits(text, length, 16, bits) && (*bits < 8 || strpbrk(text, "abcdef")) ? 16
											     : 0;
}

struct value value_parse(const char *text, enum dialect dialect)
{
	struct value value = value_of(0);
	bool is_long = dialect != DIALECT_C, is_unsigned = false;
	char plain[MAX_DIGITS];
	size_t length = 0;

	for (const char *at = text; *at; at++) {
		if (length == sizeof(plain) - 1)
			return value_unknown(text);
		if (*at != '_' && *at != '\'')
			plain[length++] = (char)tolower((unsigned char)*at);
	}
	plain[length] = '\0';
	take_type(plain, &is_long, &is_unsigned);

	int base = read_number(plain, dialect, &value.bits);
	if (!base)
		return value_unknown(text);
	value.is_narrow =
		!is_long && value.bits <= (base == 10 && !is_unsigned ? INT32_MAX : UINT32_MAX);
	value.is_signed = !is_unsigned && value.bits <= (value.is_narrow ? INT32_MAX : INT64_MAX);
	value.marks = base == 10 ? MARK_DECIMAL : base == 8 ? MARK_OCTAL : 0;
	return value;
}

struct value value_cast(struct value value, uint32_t width_bits, bool is_signed)
{
	uint64_t upper = ~mask_of(width_bits), sign = BIT(width_bits - 1);

	value.bits &= ~upper;
	value.known |= upper;
	if (is_signed && !(value.known & sign))
		value.known &= ~upper;
	else if (is_signed && (value.bits & sign))
		value.bits |= upper;
	value.is_narrow = width_bits <= 32;
	value.is_signed = is_signed || width_bits < 32;
	return value;
}

static struct value fit(struct value value)
{
	value.bits &= value.known;
	value.marks &= (uint8_t)~MARK_DECIMAL;
	return value_cast(value, value.is_narrow ? 32 : 64, value.is_signed);
}

static struct value shift(struct value value, bool is_left, struct value count)
{
	if (!value_is_known(count) || count.bits > 63) {
		value.known = 0;
	} else if (is_left) {
		if (value.is_narrow && count.bits >= 32) {
			value.is_narrow = false;
			value.marks |= value.bits ? MARK_LONG_SHIFT : 0;
		}
		value.bits <<= count.bits;
		value.known = ~(~value.known << count.bits);
	} else if (value.is_signed) {
		value.bits = (uint64_t)((int64_t)value.bits >> count.bits);
		value.known = (uint64_t)((int64_t)value.known >> count.bits);
	} else {
		value.bits >>= count.bits;
		value.known = ~(~value.known >> count.bits);
	}
	return fit(value);
}

/* Returns false if the result is not defined. */
static bool calculate(const char *symbol, uint64_t a, uint64_t b, bool is_signed, uint64_t *result)
{
	bool is_less = is_signed ? (int64_t)a < (int64_t)b : a < b;

	switch (symbol[0]) {
	case '+':
	case '-':
		*result = symbol[0] == '+' ? a + b : a - b;
		return true;
	case '*':
		*result = a * b;
		return true;
	case '/':
	case '%':
		if (!b || (is_signed && ((a | b) >> 63)))
			return false;
		*result = symbol[0] == '/' ? a / b : a % b;
		return true;
	case '<':
	case '>':
		*result = a == b ? symbol[1] == '=' : is_less == (symbol[0] == '<');
		return true;
	case '=':
	case '!':
		*result = (a == b) == (symbol[0] == '=');
		return true;
	default:
		*result = symbol[0] == '&' ? a && b : a || b;
		return true;
	}
}

struct value value_apply(const char *symbol, struct value left, struct value right)
{
	struct value result = left;

	result.marks |= right.marks;
	result.culprit = value_is_known(left) || !left.culprit ? right.culprit : left.culprit;
	if (!strcmp(symbol, "<<") || !strcmp(symbol, ">>"))
		return shift(result, symbol[0] == '<', right);
	if (left.is_narrow == right.is_narrow)
		result.is_signed = left.is_signed && right.is_signed;
	else if (left.is_narrow)
		result.is_signed = right.is_signed;
	result.is_narrow = left.is_narrow && right.is_narrow;
	/* An int that meets an unsigned one becomes one too, which a comparison would show. */
	if (result.is_narrow) {
		left = value_cast(left, 32, result.is_signed);
		right = value_cast(right, 32, result.is_signed);
	}
	result.known = left.known & right.known;
	if (!strcmp(symbol, "&")) {
		result.bits = left.bits & right.bits;
		result.known |= (left.known & ~left.bits) | (right.known & ~right.bits);
	} else if (!strcmp(symbol, "|")) {
		result.bits = left.bits | right.bits;
		result.known |= result.bits;
	} else if (!strcmp(symbol, "^")) {
		result.bits = left.bits ^ right.bits;
	} else if (!value_is_known(result) ||
		   !calculate(symbol, left.bits, right.bits, result.is_signed, &result.bits)) {
		result.known = 0;
	}
	return fit(result);
}

struct value value_not(struct value value)
{
	value.bits = ~value.bits;
	return fit(value);
}

struct value value_negate(struct value value)
{
	value.bits = 0 - value.bits;
	value.known = value_is_known(value) ? UINT64_MAX : 0;
	return fit(value);
}

struct value value_either(struct value a, struct value b)
{
	a.known &= b.known & ~(a.bits ^ b.bits);
	a.bits &= a.known;
	a.marks |= b.marks;
	a.culprit = a.culprit ? a.culprit : b.culprit;
	return a;
}

struct value value_join(struct value high, struct value low)
{
	struct value upper = shift(value_cast(high, 64, false), true, value_of(32));
	struct value joined = value_apply("|", value_cast(low, 32, false), upper);

	if (!high.bits)
		joined.marks |= low.marks & MARK_DECIMAL;
	return joined;
}

struct value value_high(struct value value)
{
	return shift(value_cast(value, 64, false), false, value_of(32));
}
