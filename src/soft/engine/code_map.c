#include "code_map.h"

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
		range = host_find_code(map, address, &inode);
		if (range.class != CODE_NONE && map->count == MAX_CODE_RANGES) {
			map->count = 0;
			map->overflowed = true;
		}
		if (range.class != CODE_NONE)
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
