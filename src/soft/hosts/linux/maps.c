#include "maps.h"

#include "kernel.h"

#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/ioctl.h>

/* PROCMAP_QUERY, from Linux 6.11, is newer than the kernel headers that we must build with. */
struct vma_query {
	uint64_t size, query_flags, query_address;
	uint64_t vma_start, vma_end, vma_flags, vma_page_size, vma_offset, inode;
	uint32_t device_major, device_minor, name_size, build_id_size;
	uint64_t name_address, build_id_address;
};

#define VMA_QUERY _IOWR('f', 17, struct vma_query)
#define COVERING_OR_NEXT 0x10u

bool maps_open(struct maps *maps)
{
	/* /proc/self/maps is empty once the main thread has ended. */
	maps->fd = KERNEL(__NR_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	maps->scanned_end = 0;
	maps->length = maps->position = 0;
	return maps->fd >= 0;
}

void maps_close(struct maps *maps)
{
	KERNEL(__NR_close, maps->fd);
}

/* Gives 0 at the end of the file. */
static char next_character(struct maps *maps)
{
	if (maps->position >= maps->length) {
		maps->length = KERNEL(__NR_read, maps->fd, maps->buffer, sizeof(maps->buffer));
		maps->position = 0;
	}
	return (char)(maps->length > 0 ? maps->buffer[maps->position++] : 0);
}

/* Reads digits and the one character after them. */
static uint64_t next_number(struct maps *maps, uint32_t base)
{
	uint64_t value = 0;

	for (;;) {
		char digit = next_character(maps);

		if (digit >= '0' && digit <= '9')
			value = value * base + (uint64_t)(digit - '0');
		else if (digit >= 'a' && digit <= 'f')
			value = value * base + (uint64_t)(digit - 'a' + 10);
		else
			return value;
	}
}

static void read_rest_of_line(struct maps *maps, char name[SOFT_PATH_BYTES])
{
	char letter = next_character(maps);
	uint32_t length = 0;

	while (letter == ' ')
		letter = next_character(maps);
	for (; letter && letter != '\n'; letter = next_character(maps))
		if (name && length < SOFT_PATH_BYTES - 1)
			name[length++] = letter;
	if (name)
		name[length] = '\0';
}

/* Lines look like "start-end rwxp offset major:minor inode path". */
static bool read_line(struct maps *maps, struct vma *vma, char name[SOFT_PATH_BYTES])
{
	vma->start = next_number(maps, 16);
	vma->end = next_number(maps, 16);
	maps->scanned_end = vma->end ? vma->end : UINT64_MAX;
	if (!vma->end)
		return false;
	vma->flags = 0;
	for (uint32_t bit = 0; bit < 4; bit++)
		if (next_character(maps) == "rwxs"[bit])
			vma->flags |= 1u << bit;
	next_character(maps);
	vma->offset = next_number(maps, 16);
	next_number(maps, 16);
	next_number(maps, 16);
	vma->inode = next_number(maps, 10);
	read_rest_of_line(maps, name);
	return true;
}

static bool scan(struct maps *maps, uint64_t address, uint32_t flags, struct vma *vma,
		 char name[SOFT_PATH_BYTES])
{
	if (address < maps->scanned_end) {
		KERNEL(__NR_lseek, maps->fd, 0, SEEK_SET);
		maps->length = maps->position = 0;
	}
	while (read_line(maps, vma, name))
		if (vma->end > address && (vma->flags & flags) == flags)
			return true;
	return false;
}

bool maps_next(struct maps *maps, uint64_t address, uint32_t flags, struct vma *vma,
	       char name[SOFT_PATH_BYTES])
{
	struct vma_query query;

	zero_bytes(&query, sizeof(query));
	query.size = sizeof(query);
	query.query_flags = COVERING_OR_NEXT | flags;
	query.query_address = address;
	query.name_address = (uint64_t)name;
	query.name_size = name ? SOFT_PATH_BYTES : 0;
	if (name)
		name[0] = '\0';

	int64_t result =
		maps->scanned_end ? -ENOTTY : KERNEL(__NR_ioctl, maps->fd, VMA_QUERY, &query);
	if (result)
		return result != -ENOENT && scan(maps, address, flags, vma, name);
	vma->start = query.vma_start;
	vma->end = query.vma_end;
	vma->offset = query.vma_offset;
	vma->inode = query.inode;
	vma->flags = (uint32_t)query.vma_flags;
	return true;
}
