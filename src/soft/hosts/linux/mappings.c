#include "mappings.h"

#include "kernel.h"
#include "maps.h"
#include "soft/observers/journal/journal.h"

#include <linux/fcntl.h>
#include <linux/shm.h>

#define DONTNEED_LOCKED 24 /* Linux 5.18 */
#define ELF_MAGIC 0x464c457f
#define PE_MAGIC 0x5a4d

bool host_describe_mapping(uint64_t address, struct journal_mapping *mapping)
{
	struct maps maps;
	struct vma vma;

	if (!maps_open(&maps))
		return false;

	bool is_found = maps_find(&maps, address, &vma, mapping->path);
	maps_close(&maps);
	if (!is_found)
		return false;
	mapping->start = vma.start;
	mapping->end = vma.end;
	mapping->file_offset = vma.offset;
	mapping->inode = vma.inode;
	return true;
}

/* Whether the header of a program or a library is at this address. */
static bool is_image(uint64_t header)
{
	if (!host_can_read(header))
		return false;

	int32_t magic = load32(pointer_to(header));
	return magic == ELF_MAGIC || (uint16_t)magic == PE_MAGIC;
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
	return table_find(&map->changing_files, inode) || code_files_has_view(map->files, inode);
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
	maps_close(&maps);
	return range;
}

static uint32_t set_range(struct code_range *range, uint64_t start, uint64_t bytes)
{
	uint64_t end = start + page_ceiling(bytes);

	range->start = start;
	range->end = end;
	return end > start;
}

uint32_t mappings_changed_by(const struct soft_cpu *cpu, int64_t result,
			     struct code_range changed[MAX_CHANGED_RANGES])
{
	uint64_t address = cpu->gpr[SOFT_RDI];
	uint64_t bytes = cpu->gpr[SOFT_RSI];
	uint32_t count;

	switch (cpu->gpr[SOFT_RAX]) {
	case __NR_munmap:
	case __NR_mprotect:
	case __NR_pkey_mprotect:
	case __NR_remap_file_pages:
		/* One that fails may have done part of its work. */
		return result == -EINVAL ? 0 : set_range(changed, address, bytes);
	case __NR_mmap:
		return cpu->gpr[SOFT_R10] & MAP_FIXED ? set_range(changed, address, bytes) : 0;
	case __NR_madvise:
		/* This throws away patches to a private view of a file. */
		return cpu->gpr[SOFT_RDX] == MADV_DONTNEED || cpu->gpr[SOFT_RDX] == DONTNEED_LOCKED
			       ? set_range(changed, address, bytes)
			       : 0;
	case __NR_mremap:
		if (kernel_failed(result))
			return 0;
		count = set_range(changed, address, bytes);
		return count + set_range(&changed[count], (uint64_t)result, cpu->gpr[SOFT_RDX]);
	case __NR_shmdt:
		/* The size is not given, but forgetting any of a range forgets all of it. */
		return set_range(changed, address, PAGE_BYTES);
	case __NR_shmat:
		/* Nor is it here, so all that lies above is in doubt. */
		return cpu->gpr[SOFT_RDX] & SHM_REMAP && !kernel_failed(result)
			       ? set_range(changed, (uint64_t)result, UINT64_MAX / 4)
			       : 0;
	default:
		return 0;
	}
}

bool mappings_gives_writable_view(const struct soft_cpu *cpu)
{
	return (cpu->gpr[SOFT_R10] & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED &&
	       (KERNEL(__NR_fcntl, cpu->gpr[SOFT_R8], F_GETFL) & O_ACCMODE) == O_RDWR;
}

bool mappings_is_of_image(const struct soft_cpu *cpu)
{
	uint64_t header = 0;

	KERNEL(__NR_pread64, cpu->gpr[SOFT_R8], &header, sizeof(header), 0);
	return is_image((uint64_t)&header);
}
