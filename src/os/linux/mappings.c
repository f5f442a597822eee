#include "os/mappings.h"

/* Reads digits and the one character after them. */
static uint64_t next_number(const struct vma_source *source, uint32_t base)
{
	uint64_t value = 0;

	for (;;) {
		char digit = source->next(source->context);

		if (digit >= '0' && digit <= '9')
			value = value * base + (uint64_t)(digit - '0');
		else if (digit >= 'a' && digit <= 'f')
			value = value * base + (uint64_t)(digit - 'a' + 10);
		else
			return value;
	}
}

static void read_name(const struct vma_source *source, char *name, size_t name_bytes)
{
	size_t length = 0;

	for (char letter; (letter = source->next(source->context)) && letter != '\n';)
		if (length + 1 < name_bytes && (length || letter != ' '))
			name[length++] = letter;
	if (name_bytes)
		name[length] = '\0';
}

/* Lines look like "start-end rwxp offset major:minor inode path". */
bool vma_read(const struct vma_source *source, struct vma *vma, char *name, size_t name_bytes)
{
	vma->start = next_number(source, 16);
	vma->end = next_number(source, 16);
	if (!vma->end)
		return false;
	vma->flags = 0;
	for (uint32_t bit = 0; bit < 4; bit++)
		if (source->next(source->context) == "rwxs"[bit])
			vma->flags |= 1u << bit;
	source->next(source->context);
	vma->offset = next_number(source, 16);
	next_number(source, 16);
	next_number(source, 16);
	vma->inode = next_number(source, 10);
	read_name(source, name, name_bytes);
	return true;
}
