#include "code_map.h"

#include "journal_format.h"

#include <linux/fcntl.h>
#include <linux/ioctl.h>

/* PROCMAP_QUERY, from Linux 6.11, is newer than the kernel headers that we must build with. */
struct procmap_query {
	uint64_t size, query_flags, query_address;
	uint64_t vma_start, vma_end, vma_flags, vma_page_size, vma_offset, inode;
	uint32_t device_major, device_minor, name_size, build_id_size;
	uint64_t name_address, build_id_address;
};

#define PROCMAP_QUERY _IOWR('f', 17, struct procmap_query)
#define VMA_READABLE 1u
#define VMA_WRITABLE 2u
#define VMA_EXECUTABLE 4u
#define VMA_SHARED 8u

#define ELF_MAGIC 0x464c457f

struct maps_reader {
	int64_t fd;
	int64_t length;
	int64_t position;
	char buffer[4096];
};

/* Gives 0 at the end of the file. */
static char next_character(struct maps_reader *reader)
{
	if (reader->position >= reader->length) {
		reader->length =
			KERNEL(__NR_read, reader->fd, reader->buffer, sizeof(reader->buffer));
		reader->position = 0;
	}
	return (char)(reader->length > 0 ? reader->buffer[reader->position++] : 0);
}

/* Reads hexadecimal digits and the one character after them. */
static uint64_t next_number(struct maps_reader *reader)
{
	uint64_t value = 0;

	for (;;) {
		char digit = next_character(reader);

		if (digit >= '0' && digit <= '9')
			value = value * 16 + (uint64_t)(digit - '0');
		else if (digit >= 'a' && digit <= 'f')
			value = value * 16 + (uint64_t)(digit - 'a' + 10);
		else
			return value;
	}
}

static void read_name(struct maps_reader *reader, const struct procmap_query *vma)
{
	char *name = pointer_to(vma->name_address);
	char letter = next_character(reader);

	while (letter == ' ')
		letter = next_character(reader);
	for (uint32_t room = vma->name_size; letter && letter != '\n' && room > 1; room--) {
		*name++ = letter;
		letter = next_character(reader);
	}
	*name = '\0';
}

/* Lines look like "start-end rwxp offset major:minor inode path". */
static bool scan_maps(int64_t fd, struct procmap_query *vma)
{
	struct maps_reader reader;

	reader.fd = fd;
	reader.length = reader.position = 0;
	for (;;) {
		vma->vma_start = next_number(&reader);
		vma->vma_end = next_number(&reader);
		if (!vma->vma_end || vma->vma_start > vma->query_address)
			return false;
		if (vma->query_address < vma->vma_end)
			break;
		for (char skipped = ' '; skipped && skipped != '\n';)
			skipped = next_character(&reader);
	}
	vma->vma_flags = 0;
	for (uint32_t bit = 0; bit < 4; bit++)
		if (next_character(&reader) == "rwxs"[bit])
			vma->vma_flags |= 1u << bit;
	next_character(&reader);
	vma->vma_offset = next_number(&reader);
	/* The device comes first. The inode is decimal, but is only ever compared. */
	for (uint32_t field = 0; field < 3; field++)
		vma->inode = next_number(&reader);
	if (vma->name_size)
		read_name(&reader, vma);
	return true;
}

/* Gives 1 and fills in `vma`, 0 if nothing is mapped there, or a negative errno. */
static int query(uint64_t address, struct procmap_query *vma, char name[SOFT_PATH_BYTES])
{
	/* /proc/self/maps is empty once the main thread has ended. */
	int64_t fd = KERNEL(__NR_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return (int)fd;
	zero_bytes(vma, sizeof(*vma));
	vma->size = sizeof(*vma);
	vma->query_address = address;
	vma->name_address = (uint64_t)name;
	vma->name_size = name ? SOFT_PATH_BYTES : 0;

	bool is_found = KERNEL(__NR_ioctl, fd, PROCMAP_QUERY, vma) == 0 || scan_maps(fd, vma);
	KERNEL(__NR_close, fd);
	return is_found;
}

bool code_map_describe(uint64_t address, struct journal_mapping *mapping)
{
	struct procmap_query vma;

	mapping->path[0] = '\0';
	if (query(address, &vma, mapping->path) <= 0)
		return false;
	mapping->start = vma.vma_start;
	mapping->end = vma.vma_end;
	mapping->file_offset = vma.vma_offset;
	mapping->inode = vma.inode;
	return true;
}

static enum code_class class_of(const struct procmap_query *vma)
{
	if (!(vma->vma_flags & VMA_EXECUTABLE))
		return CODE_FORBIDDEN;
	if (!(vma->vma_flags & (VMA_READABLE | VMA_WRITABLE)) &&
	    !kernel_can_read(vma->query_address))
		return CODE_EXECUTE_ONLY;
	if (vma->vma_flags & (VMA_WRITABLE | VMA_SHARED))
		return CODE_VOLATILE;
	/* The vDSO has no file behind it, but it is an ELF image. */
	return vma->inode || load32(pointer_to(vma->vma_start)) == ELF_MAGIC ? CODE_STABLE
									     : CODE_VOLATILE;
}

static struct code_range ask_kernel(uint64_t address)
{
	struct code_range range = { page_floor(address), page_floor(address) + PAGE_BYTES,
				    CODE_UNMAPPED };
	struct procmap_query vma;
	int found = query(address, &vma, NULL);

	if (found > 0)
		return (struct code_range){ vma.vma_start, vma.vma_end, class_of(&vma) };
	/* With no /proc or no free descriptor, checking the bytes at every entry is always safe. */
	if (found < 0 && kernel_can_read(range.start))
		range.class = CODE_VOLATILE;
	return range;
}

struct code_range code_map_find(struct code_map *map, uint64_t address)
{
	struct code_range range;
	uint32_t i = 0;

	spin_acquire(&map->lock);
	while (i < map->count && !code_range_has(&map->ranges[i], address))
		i++;
	if (i < map->count) {
		range = map->ranges[i];
	} else {
		range = ask_kernel(address);
		if (code_is_runnable(range.class) && map->count == MAX_CODE_RANGES) {
			map->count = 0;
			map->overflowed = true;
		}
		if (code_is_runnable(range.class))
			map->ranges[map->count++] = range;
	}
	spin_release(&map->lock);
	return range;
}

bool code_map_forget(struct code_map *map, uint64_t start, uint64_t end)
{
	spin_acquire(&map->lock);
	bool had_stable_code = map->overflowed;

	map->overflowed = false;
	for (uint32_t i = map->count; i-- > 0;) {
		if (map->ranges[i].end <= start || map->ranges[i].start >= end)
			continue;
		had_stable_code |= map->ranges[i].class == CODE_STABLE;
		map->ranges[i] = map->ranges[--map->count];
	}
	spin_release(&map->lock);
	return had_stable_code;
}
