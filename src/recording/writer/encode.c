/* From items to the bytes of their records. */
#include "state.h"

#define MAX_NUMBER_BYTES 10u

/* Where the next bytes go, or NULL. */
static uint8_t *reserve(struct coder *out, size_t bytes)
{
	if (out->length + bytes >= out->capacity &&
	    !array_reach(&out->data, &out->capacity, out->length + bytes, 1))
		out->has_failed = true;
	return out->has_failed ? NULL : out->data + out->length;
}

static uint8_t *store_number(uint8_t *next, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*next++ = (uint8_t)(number | 0x80);
	*next++ = (uint8_t)number;
	return next;
}

static void put(struct coder *out, uint64_t number)
{
	uint8_t *next = reserve(out, MAX_NUMBER_BYTES);

	if (next)
		out->length = (size_t)(store_number(next, number) - out->data);
}

/* 0, -1, 1, -2... are stored as 0, 1, 2, 3... */
static void put_signed(struct coder *out, int64_t number)
{
	put(out, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

static void put_change(struct coder *out, uint64_t *previous, uint64_t number)
{
	put_signed(out, (int64_t)(number - *previous));
	*previous = number;
}

static void put_raw(struct coder *out, const void *data, size_t bytes)
{
	uint8_t *next = reserve(out, bytes);

	if (!next || !bytes)
		return;
	memcpy(next, data, bytes);
	out->length += bytes;
}

static void put_bytes(struct coder *out, const void *data, size_t bytes)
{
	put(out, bytes);
	put_raw(out, data, bytes);
}

static void put_string(struct coder *out, const char *string)
{
	put_raw(out, string, string ? strnlen(string, RECORDING_MAX_STRING_BYTES) : 0);
	put(out, 0);
}

/* As store_number. Most ids have one byte or two, in an order that cannot be predicted. */
static uint8_t *store_id(uint8_t *next, uint32_t id)
{
	_Static_assert(RECORDING_MAX_ROUTES <= 1u << 28, "an id has at most four bytes");
	if (id >= 1u << 14)
		return store_number(next, id);

	uint32_t has_two = (id + 0x3f80) >> 14;
	uint16_t bytes = (uint16_t)(id + (id & 0x3f80) + (has_two << 7));

	memcpy(next, &bytes, sizeof(bytes));
	return next + 1 + has_two;
}

static void code_ids(struct coder *out, const uint32_t *ids, size_t count)
{
	uint8_t *next = reserve(out, count * sizeof(*ids));

	if (!next)
		return;
	for (size_t i = 0; i < count; i++)
		next = store_id(next, ids[i]);
	out->length = (size_t)(next - out->data);
}

/* None of these changes the item. */
#define NUMBER(field) put(coder, field)
#define UP_TO(field, most) put(coder, field)
#define SIGNED(field) put_signed(coder, field)
#define CHANGE(field, previous) put_change(coder, &(previous), (uint64_t)(field))
#define ABOVE(field, base) put(coder, (field) - (base))
#define BELOW(field, base) put(coder, (base) - (field))
#define STRING(field) put_string(coder, field)
#define BYTES(pointer, count, most) put_bytes(coder, pointer, count)
#define ARRAY_BYTES(array, count) put_bytes(coder, array, count)
#define IMPLIED(field, value) (void)0
#define ROWS(list, room) (void *)(list)
#include "recording/layout.h"

void recording_encode(struct coder *out, const struct recording_item *item)
{
	uint8_t length[MAX_NUMBER_BYTES];

	put(out, item->kind);

	size_t start = out->length;
	layouts[item->kind](out, (struct recording_item *)item);

	size_t body_bytes = out->length - start;
	size_t length_bytes = (size_t)(store_number(length, body_bytes) - length);
	if (!reserve(out, length_bytes))
		return;
	memmove(out->data + start + length_bytes, out->data + start, body_bytes);
	memcpy(out->data + start, length, length_bytes);
	out->length += length_bytes;
}
