#include "record.h"

_Static_assert(RECORDING_MAX_CHAIN <= RECORD_MAX_ROWS, "a sample fits the arrays");

struct coder {
	struct cursor cursor;
	uint32_t event_count;
	uint32_t path_count; /* before this record */
	struct record_arrays *arrays;
};

static uint64_t give_up(struct cursor *cursor)
{
	cursor->has_failed = true;
	cursor->next = cursor->end;
	return 0;
}

uint64_t cursor_number(struct cursor *cursor)
{
	uint64_t number = 0;

	for (uint32_t shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
		uint8_t byte = *cursor->next++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return shift == 63 && byte > 1 ? give_up(cursor) : number;
	}
	return give_up(cursor);
}

static uint64_t get(struct coder *in)
{
	return cursor_number(&in->cursor);
}

static uint64_t within(struct coder *in, uint64_t number, uint64_t most)
{
	return number <= most ? number : give_up(&in->cursor);
}

static uint32_t get32(struct coder *in)
{
	return (uint32_t)within(in, get(in), UINT32_MAX);
}

static int64_t get_signed(struct coder *in)
{
	uint64_t number = get(in);

	return (int64_t)(number >> 1 ^ (number & 1 ? UINT64_MAX : 0));
}

static const uint8_t *get_bytes(struct coder *in, uint32_t most, uint32_t *bytes)
{
	*bytes = (uint32_t)within(in, get(in), most);
	if (*bytes > in->cursor.end - in->cursor.next)
		*bytes = (uint32_t)give_up(&in->cursor);
	in->cursor.next += *bytes;
	return *bytes ? in->cursor.next - *bytes : NULL;
}

static void get_array(struct coder *in, uint8_t *array, uint32_t most, uint32_t *bytes)
{
	const uint8_t *found = get_bytes(in, most, bytes);

	if (found)
		memcpy(array, found, *bytes);
}

static const char *get_string(struct coder *in)
{
	const char *string = (const char *)in->cursor.next;
	size_t left = (size_t)(in->cursor.end - in->cursor.next);
	size_t length = strnlen(string, left);

	if (length == left || length > RECORDING_MAX_STRING_BYTES) {
		give_up(&in->cursor);
		return "";
	}
	in->cursor.next += length + 1;
	return string;
}

/* As get32, with no branch on the length, which in a trace cannot be predicted. */
static uint32_t get_id(struct coder *in)
{
	uint32_t bytes;

	if (in->cursor.end - in->cursor.next < (ptrdiff_t)sizeof(bytes))
		return get32(in);
	memcpy(&bytes, in->cursor.next, sizeof(bytes));

	uint32_t stops = ~bytes & 0x80808080;
	if (!stops)
		return get32(in);
	in->cursor.next += __builtin_ctz(stops) / 8 + 1;
	bytes &= stops ^ (stops - 1);
	return (bytes & 0x7f) | (bytes >> 1 & 0x3f80) | (bytes >> 2 & 0x1fc000) |
	       (bytes >> 3 & 0xfe00000);
}

static void code_ids(struct coder *in, uint32_t *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ids[i] = get_id(in);
}

#define MOST_OF(field) (UINT64_MAX >> (64 - 8 * sizeof(field)))
#define SET(field, value) ((field) = (__typeof__(field))(value))

#define NUMBER(field) UP_TO(field, MOST_OF(field))
#define UP_TO(field, most) SET(field, within(coder, get(coder), most))
#define SIGNED(field) SET(field, get_signed(coder))
#define CHANGE(field, previous)                                                                    \
	SET(field, within(coder, (previous) += (uint64_t)get_signed(coder), MOST_OF(field)))
#define ABOVE(field, base) SET(field, (base) + get(coder))
#define BELOW(field, base) SET(field, (base)-within(coder, get(coder), base))
#define STRING(field) ((field) = get_string(coder))
#define BYTES(pointer, count, most) ((pointer) = get_bytes(coder, most, &(count)))
#define ARRAY_BYTES(array, count) get_array(coder, array, sizeof(array), &(count))
#define IMPLIED(field, value) ((field) = (value))
#define ROWS(list, room) ((list) = coder->arrays->room, coder->arrays->room)
#include "recording/layout.h"

bool record_is_known(uint64_t kind)
{
	return kind < ITEM_KINDS && layouts[kind];
}

/* Bytes that are left over are fields that a later version added. */
bool record_decode(struct cursor body, const struct recording_state *state,
		   struct record_arrays *arrays, struct recording_item *item)
{
	struct coder decoder = { body, state->event_count, state->path_count, arrays };

	layouts[item->kind](&decoder, item);
	return !decoder.cursor.has_failed;
}
