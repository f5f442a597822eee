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
static char next_character(void *context)
{
	struct maps *maps = context;

	if (maps->position >= maps->length) {
		maps->length = KERNEL(__NR_read, maps->fd, maps->buffer, sizeof(maps->buffer));
		maps->position = 0;
	}
	return (char)(maps->length > 0 ? maps->buffer[maps->position++] : 0);
}

static bool read_line(struct maps *maps, struct vma *vma, char name[SOFT_PATH_BYTES])
{
	const struct vma_source source = { next_character, maps };
	bool is_read = vma_read(&source, vma, name, name ? SOFT_PATH_BYTES : 0);

	maps->scanned_end = is_read ? vma->end : UINT64_MAX;
	return is_read;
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
