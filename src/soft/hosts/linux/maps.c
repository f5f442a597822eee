/* What the kernel says is mapped in this process: by PROCMAP_QUERY, or else from the text. */
#include "kernel.h"
#include "mappings.h"
#include "os/mappings.h"
#include "soft/observers/journal/journal.h"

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

struct maps {
	int64_t fd;
	uint64_t scanned_end; /* of the latest line that was read */
	int64_t length;
	int64_t position;
	char buffer[4096];
};

/* False with no /proc or no free descriptor. */
static bool maps_open(struct maps *maps)
{
	/* /proc/self/maps is empty once the main thread has ended. */
	maps->fd = KERNEL(__NR_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	maps->scanned_end = 0;
	maps->length = maps->position = 0;
	return maps->fd >= 0;
}

/* Gives 0 at the end of the file. */
static char next_character(void *context)
{
	struct maps *maps = context;

	if (maps->position >= maps->length) {
		maps->length = KERNEL(__NR_read, maps->fd, maps->buffer, sizeof(maps->buffer));
		maps->position = 0;
	}
	return (char)(maps->length > 0 ? maps->buffer[maps->position++] : 0);
}

static bool scan(struct maps *maps, uint64_t address, uint32_t flags, struct vma *vma,
		 char name[SOFT_PATH_BYTES])
{
	const struct vma_source source = { next_character, maps };

	if (address < maps->scanned_end) {
		KERNEL(__NR_lseek, maps->fd, 0, SEEK_SET);
		maps->length = maps->position = 0;
	}
	while (vma_read(&source, vma, name, name ? SOFT_PATH_BYTES : 0)) {
		maps->scanned_end = vma->end;
		if (vma->end > address && (vma->flags & flags) == flags)
			return true;
	}
	maps->scanned_end = UINT64_MAX;
	return false;
}

/* The first mapping that ends above `address` and has all these flags. `name` may be NULL. */
static bool maps_next(struct maps *maps, uint64_t address, uint32_t flags, struct vma *vma,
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

static bool maps_find(struct maps *maps, uint64_t address, struct vma *vma,
		      char name[SOFT_PATH_BYTES])
{
	return maps_next(maps, address, 0, vma, name) && vma->start <= address;
}

bool host_describe_mapping(uint64_t address, struct journal_mapping *mapping)
{
	struct maps maps;
	struct vma vma;

	if (!maps_open(&maps))
		return false;

	bool is_found = maps_find(&maps, address, &vma, mapping->path);
	kernel_close(maps.fd);
	if (!is_found)
		return false;
	mapping->start = vma.start;
	mapping->end = vma.end;
	mapping->file_offset = vma.offset;
	mapping->inode = vma.inode;
	return true;
}

static bool is_image(uint64_t header)
{
	return host_can_read(header) && is_image_magic((uint32_t)load32(pointer_to(header)));
}

/* Most linkers keep a segment as far from the header in memory as it is in the file. */
static bool is_part_of_image(struct maps *maps, const struct vma *code)
{
	struct vma other;

	if (is_image(code->start - code->offset))
		return true;
	for (other.end = 0; code->inode && maps_next(maps, other.end, VMA_READABLE, &other, NULL);)
		if (other.inode == code->inode && !other.offset)
			return is_image(other.start);
	return false;
}

static bool has_writable_view(struct maps *maps, uint64_t inode)
{
	struct vma other;

	for (other.end = 0; maps_next(maps, other.end, VMA_SHARED | VMA_WRITABLE, &other, NULL);)
		if (other.inode == inode)
			return true;
	return false;
}

static bool may_change_unseen(struct code_map *map, struct maps *maps, uint64_t inode)
{
	if (!map->files)
		return has_writable_view(maps, inode);
	/* Before the code is read, so that a write is either read here or reported later. */
	code_files_add(map->files, inode);
	return table_find(&map->changing_files, inode) ||
	       file_filter_has(&map->files->viewed, code_file_bit(inode));
}

static enum code_class class_of(struct code_map *map, struct maps *maps, const struct vma *vma,
				uint64_t address)
{
	if (!(vma->flags & VMA_EXECUTABLE) ||
	    (!(vma->flags & (VMA_READABLE | VMA_WRITABLE)) && !host_can_read(address)))
		return CODE_NONE;
	if (vma->flags & (VMA_WRITABLE | VMA_SHARED) || !is_part_of_image(maps, vma))
		return CODE_VOLATILE;
	/* The vDSO is an image with no file behind it. */
	return vma->inode && may_change_unseen(map, maps, vma->inode) ? CODE_VOLATILE : CODE_STABLE;
}

struct code_range host_find_code(struct code_map *map, uint64_t address, uint64_t *inode)
{
	struct code_range range = { page_floor(address), page_floor(address) + PAGE_BYTES,
				    CODE_NONE };
	struct maps maps;
	struct vma vma;

	*inode = 0;
	/* Checking the bytes at every entry is always safe. */
	if (!maps_open(&maps)) {
		range.class = host_can_read(range.start) ? CODE_VOLATILE : CODE_NONE;
		return range;
	}
	if (maps_find(&maps, address, &vma, NULL)) {
		range = (struct code_range){ vma.start, vma.end,
					     class_of(map, &maps, &vma, address) };
		*inode = vma.inode;
	}
	kernel_close(maps.fd);
	return range;
}
