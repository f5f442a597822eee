#include "code_map.h"

#include "soft/hosts/linux/maps.h"
#include "soft/observers/journal/journal.h"

#define ELF_MAGIC 0x464c457f
#define PE_MAGIC 0x5a4d

bool code_map_describe(uint64_t address, struct journal_mapping *mapping)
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

bool code_is_image(uint64_t header)
{
	if (!kernel_can_read(header))
		return false;

	int32_t magic = load32(pointer_to(header));
	return magic == ELF_MAGIC || (uint16_t)magic == PE_MAGIC;
}

/* Most linkers keep a segment as far from the header in memory as it is in the file. */
static bool is_part_of_image(struct maps *maps, const struct vma *code)
{
	struct vma other;

	if (code_is_image(code->start - code->offset))
		return true;
	for (other.end = 0; code->inode && maps_next(maps, other.end, VMA_READABLE, &other, NULL);)
		if (other.inode == code->inode && !other.offset)
			return code_is_image(other.start);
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
	    (!(vma->flags & (VMA_READABLE | VMA_WRITABLE)) && !kernel_can_read(address)))
		return CODE_NONE;
	if (vma->flags & (VMA_WRITABLE | VMA_SHARED) || !is_part_of_image(maps, vma))
		return CODE_VOLATILE;
	/* The vDSO is an image with no file behind it. */
	return vma->inode && may_change_unseen(map, maps, vma->inode) ? CODE_VOLATILE : CODE_STABLE;
}

static struct code_range ask_kernel(struct code_map *map, uint64_t address, uint64_t *inode)
{
	struct code_range range = { page_floor(address), page_floor(address) + PAGE_BYTES,
				    CODE_NONE };
	struct maps maps;
	struct vma vma;

	*inode = 0;
	/* Checking the bytes at every entry is always safe. */
	if (!maps_open(&maps)) {
		range.class = kernel_can_read(range.start) ? CODE_VOLATILE : CODE_NONE;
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

struct code_range code_map_find(struct code_map *map, uint64_t address)
{
	struct code_range range;
	uint64_t inode;
	uint32_t i = 0;

	spin_acquire(&map->lock);
	while (i < map->count && !code_range_has(&map->known[i].range, address))
		i++;
	if (i < map->count) {
		range = map->known[i].range;
	} else {
		range = ask_kernel(map, address, &inode);
		if (code_is_runnable(range.class) && map->count == MAX_CODE_RANGES) {
			map->count = 0;
			map->overflowed = true;
		}
		if (code_is_runnable(range.class))
			map->known[map->count++] = (struct known_code){ range, inode };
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
		const struct code_range *range = &map->known[i].range;

		if (range->end <= start || range->start >= end)
			continue;
		had_stable_code |= range->class == CODE_STABLE;
		map->known[i] = map->known[--map->count];
	}
	spin_release(&map->lock);
	return had_stable_code;
}

bool code_map_forget_file(struct code_map *map, uint64_t inode, bool has_view)
{
	spin_acquire(&map->lock);
	bool had_stable_code = map->overflowed;
	bool is_changing = has_view || map->overflowed;

	map->overflowed = false;
	for (uint32_t i = map->count; i-- > 0;) {
		const struct known_code *known = &map->known[i];

		if (known->range.class != CODE_STABLE || !known->inode ||
		    code_file_bit(known->inode) != code_file_bit(inode))
			continue;
		had_stable_code = true;
		is_changing |= known->inode == inode;
		map->known[i] = map->known[--map->count];
	}
	if (is_changing && table_reserve(&map->changing_files, 1))
		table_put(&map->changing_files, inode, true);
	spin_release(&map->lock);
	return had_stable_code;
}
