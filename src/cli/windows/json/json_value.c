#include "json_value.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void *(*allocator)(size_t) = malloc;
static void (*releaser)(void *) = free;

void json_set_alloc_funcs(void *(*allocate)(size_t), void (*release)(void *))
{
	allocator = allocate;
	releaser = release;
}

void *json_allocate(size_t bytes)
{
	return allocator(bytes);
}

void json_release(void *memory)
{
	releaser(memory);
}

static json_t *make(enum json_kind kind, size_t string_bytes)
{
	json_t *value = json_allocate(sizeof(*value) + string_bytes);

	if (value)
		*value = (json_t){ .kind = kind, .references = 1 };
	return value;
}

static bool is(const json_t *value, enum json_kind kind)
{
	return value && value->kind == kind;
}

json_t *json_incref(json_t *value)
{
	if (value && value->references)
		value->references++;
	return value;
}

void json_decref(json_t *value)
{
	if (!value || !value->references || --value->references)
		return;
	for (size_t i = 0; i < value->count; i++) {
		json_decref(value->members[i].key);
		json_decref(value->members[i].value);
	}
	json_release(value->members);
	json_release(value);
}

json_t *json_null(void)
{
	static json_t null = { .kind = JSON_NULL };

	return &null;
}

json_t *json_boolean(bool is_true)
{
	static json_t yes = { .kind = JSON_TRUE }, no = { .kind = JSON_FALSE };

	return is_true ? &yes : &no;
}

json_t *json_integer(json_int_t number)
{
	json_t *value = make(JSON_INTEGER, 0);

	if (value)
		value->integer = number;
	return value;
}

json_t *json_real(double number)
{
	json_t *value = __builtin_isfinite(number) ? make(JSON_REAL, 0) : NULL;

	if (value)
		value->real = number;
	return value;
}

static bool is_utf8(const uint8_t *next)
{
	static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };

	while (*next) {
		uint32_t more = (uint32_t)((*next >= 0xc0) + (*next >= 0xe0) + (*next >= 0xf0));
		uint32_t point = *next++ & (more ? 0x7fu >> more : 0xffu);

		if (!more && point >= 0x80)
			return false;
		for (uint32_t i = 0; i < more; i++) {
			if ((*next & 0xc0) != 0x80)
				return false;
			point = point << 6 | (*next++ & 0x3fu);
		}
		if (point < least[more] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
			return false;
	}
	return true;
}

json_t *json_string(const char *string)
{
	json_t *value = string && is_utf8((const uint8_t *)string)
				? make(JSON_STRING, strlen(string) + 1)
				: NULL;

	if (value)
		memcpy(value->string, string, strlen(string) + 1);
	return value;
}

json_t *json_array(void)
{
	return make(JSON_ARRAY, 0);
}

json_t *json_object(void)
{
	return make(JSON_OBJECT, 0);
}

bool json_is_null(const json_t *value)
{
	return is(value, JSON_NULL);
}

bool json_is_true(const json_t *value)
{
	return is(value, JSON_TRUE);
}

bool json_is_integer(const json_t *value)
{
	return is(value, JSON_INTEGER);
}

bool json_is_number(const json_t *value)
{
	return is(value, JSON_INTEGER) || is(value, JSON_REAL);
}

bool json_is_string(const json_t *value)
{
	return is(value, JSON_STRING);
}

bool json_is_array(const json_t *value)
{
	return is(value, JSON_ARRAY);
}

bool json_is_object(const json_t *value)
{
	return is(value, JSON_OBJECT);
}

json_int_t json_integer_value(const json_t *value)
{
	return is(value, JSON_INTEGER) ? value->integer : 0;
}

double json_number_value(const json_t *value)
{
	return is(value, JSON_REAL) ? value->real : (double)json_integer_value(value);
}

const char *json_string_value(const json_t *value)
{
	return is(value, JSON_STRING) ? value->string : NULL;
}

size_t json_array_size(const json_t *array)
{
	return is(array, JSON_ARRAY) ? array->count : 0;
}

json_t *json_array_get(const json_t *array, size_t index)
{
	return index < json_array_size(array) ? array->members[index].value : NULL;
}

static size_t *chain_of(const json_t *object, const char *key)
{
	uint32_t hash = 2166136261u; /* FNV-1a */

	while (*key)
		hash = (hash ^ (uint8_t)*key++) * 16777619u;
	return &object->members[hash % object->capacity].first_in_chain;
}

static struct json_member *find(const json_t *object, const char *key)
{
	size_t link = is(object, JSON_OBJECT) && key && object->count ? *chain_of(object, key) : 0;

	while (link && strcmp(object->members[link - 1].key->string, key) != 0)
		link = object->members[link - 1].next_in_chain;
	return link ? &object->members[link - 1] : NULL;
}

json_t *json_object_get(const json_t *object, const char *key)
{
	const struct json_member *member = find(object, key);

	return member ? member->value : NULL;
}

static void put_last(json_t *parent, json_t *key, json_t *value)
{
	struct json_member *member = &parent->members[parent->count++];

	member->key = key;
	member->value = value;
	if (!key)
		return;

	size_t *chain = chain_of(parent, key->string);
	member->next_in_chain = *chain;
	*chain = parent->count;
}

static bool make_room(json_t *parent)
{
	struct json_member *former = parent->members;
	size_t count = parent->count, capacity = 2 * count + 3;

	if (count < parent->capacity)
		return true;

	struct json_member *members = capacity <= SIZE_MAX / sizeof(*members)
					      ? json_allocate(capacity * sizeof(*members))
					      : NULL;
	if (!members)
		return false;
	parent->members = memset(members, 0, capacity * sizeof(*members));
	parent->capacity = capacity;
	parent->count = 0;
	for (size_t i = 0; i < count; i++)
		put_last(parent, former[i].key, former[i].value);
	json_release(former);
	return true;
}

int json_array_append_new(json_t *array, json_t *value)
{
	if (!value || !is(array, JSON_ARRAY) || !make_room(array)) {
		json_decref(value);
		return -1;
	}
	put_last(array, NULL, value);
	return 0;
}

int json_array_append(json_t *array, json_t *value)
{
	return json_array_append_new(array, json_incref(value));
}

int json_object_set_new(json_t *object, const char *key, json_t *value)
{
	struct json_member *member = find(object, key);

	if (value && member) {
		json_decref(member->value);
		member->value = value;
		return 0;
	}

	json_t *name =
		value && is(object, JSON_OBJECT) && make_room(object) ? json_string(key) : NULL;
	if (!name) {
		json_decref(value);
		return -1;
	}
	put_last(object, name, value);
	return 0;
}

int json_object_update(json_t *object, json_t *other)
{
	int error = is(object, JSON_OBJECT) && is(other, JSON_OBJECT) ? 0 : -1;

	for (size_t i = 0; !error && i < other->count; i++)
		error = json_object_set_new(object, other->members[i].key->string,
					    json_incref(other->members[i].value));
	return error;
}
