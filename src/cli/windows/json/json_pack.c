/* Makes a value from a format, as printf makes text. */
#include "jansson.h"

#include <stdarg.h>
#include <string.h>

/* After a failure it goes on to the end, so that every reference it was handed is dropped. */
struct packer {
	const char *format;
	va_list arguments;
	bool has_failed;
};

static json_t *pack_value(struct packer *packer);

static char peek(struct packer *packer)
{
	packer->format += strspn(packer->format, " \t\n,:");
	return *packer->format;
}

static bool take(struct packer *packer, char letter)
{
	if (peek(packer) != letter)
		return false;
	packer->format++;
	return true;
}

static json_t *required(struct packer *packer, json_t *value)
{
	packer->has_failed |= !value;
	return value;
}

/* A null argument stands for null after '?', and for nothing after '*'. */
static json_t *pack_pointer(struct packer *packer, json_t *value, bool is_given)
{
	bool is_nullable = take(packer, '?');
	bool is_optional = !is_nullable && take(packer, '*');

	if (!is_given && (is_nullable || is_optional))
		return is_nullable ? json_null() : NULL;
	return required(packer, value);
}

static json_t *pack_members(struct packer *packer, json_t *parent, char closer)
{
	while (!take(packer, closer)) {
		if (!peek(packer) || (closer == '}' && !take(packer, 's'))) {
			packer->has_failed = true;
			packer->format = "";
			break;
		}

		const char *key = closer == '}' ? va_arg(packer->arguments, const char *) : NULL;
		json_t *value = pack_value(packer);
		if (value && (closer == '}' ? json_object_set_new(parent, key, value)
					    : json_array_append_new(parent, value)))
			packer->has_failed = true;
	}
	return required(packer, parent);
}

static json_t *pack_value(struct packer *packer)
{
	if (take(packer, '{'))
		return pack_members(packer, json_object(), '}');
	if (take(packer, '['))
		return pack_members(packer, json_array(), ']');
	if (take(packer, 's')) {
		const char *string = va_arg(packer->arguments, const char *);

		return pack_pointer(packer, json_string(string), string);
	}
	if (peek(packer) == 'o' || peek(packer) == 'O') {
		json_t *value = va_arg(packer->arguments, json_t *);

		return pack_pointer(packer, *packer->format++ == 'O' ? json_incref(value) : value,
				    value);
	}
	if (take(packer, 'b'))
		return json_boolean(va_arg(packer->arguments, int));
	if (take(packer, 'i'))
		return required(packer, json_integer(va_arg(packer->arguments, int)));
	if (take(packer, 'I'))
		return required(packer, json_integer(va_arg(packer->arguments, json_int_t)));
	if (take(packer, 'f'))
		return required(packer, json_real(va_arg(packer->arguments, double)));
	if (take(packer, 'n'))
		return json_null();
	packer->format = "";
	return required(packer, NULL);
}

json_t *json_pack(const char *format, ...)
{
	struct packer packer = { .format = format };

	va_start(packer.arguments, format);
	json_t *value = pack_value(&packer);
	va_end(packer.arguments);
	if (!packer.has_failed && !peek(&packer))
		return value;
	json_decref(value);
	return NULL;
}
