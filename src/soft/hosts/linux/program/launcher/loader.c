#include "loader.h"

#include <linux/resource.h>

/* Other mappings come right up to a relocatable program, so room for its heap is held. */
#define HEAP_RESERVE_BYTES (UINT64_C(64) << 30)
#define LARGEST_FILL_BYTES (UINT64_C(64) << 30)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static int64_t map_zeros(uint64_t start, uint64_t end, uint32_t protection, uint32_t flags)
{
	if (start >= end)
		return 0;
	return KERNEL(__NR_mmap, start, end - start, protection, ANONYMOUS | flags, -1, 0);
}

static int64_t map_segment(const Elf64_Phdr *segment, int fd, uint64_t bias)
{
	uint32_t protection = (segment->p_flags & (PF_R | PF_X) ? PROT_READ : 0) |
			      (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			      (segment->p_flags & PF_X ? PROT_EXEC : 0);
	uint64_t start = page_floor(bias + segment->p_vaddr);
	uint64_t file_end = bias + segment->p_vaddr + segment->p_filesz;
	uint64_t end = page_ceiling(bias + segment->p_vaddr + segment->p_memsz);

	if (segment->p_filesz) {
		int64_t result = KERNEL(__NR_mmap, start, file_end - start, protection,
					MAP_PRIVATE | MAP_FIXED, fd, page_floor(segment->p_offset));

		if (kernel_failed(result))
			return result;
		start = page_ceiling(file_end);
		if (segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
			zero_bytes(pointer_to(file_end), start - file_end);
	}
	return map_zeros(start, end, protection | PROT_READ | PROT_WRITE, MAP_FIXED);
}

/* Gives the bias, or a negative errno. */
static int64_t reserve(const struct image *image, uint64_t heap_bytes)
{
	uint64_t bytes = image->end - image->start + heap_bytes;

	if (image->header.e_type == ET_EXEC) {
		int64_t result = map_zeros(image->start, image->end, PROT_NONE,
					   MAP_FIXED_NOREPLACE | MAP_NORESERVE);

		return kernel_failed(result) ? result : 0;
	}

	int64_t base =
		map_zeros(0, bytes + image->alignment - PAGE_BYTES, PROT_NONE, MAP_NORESERVE);
	if (kernel_failed(base))
		return base;
	return (int64_t)(((uint64_t)base - image->start + image->alignment - 1) &
			 -image->alignment);
}

int64_t loader_map(const struct image *image, int fd, struct heap *heap)
{
	uint64_t heap_bytes =
		lesser(heap && image->header.e_type == ET_DYN ? HEAP_RESERVE_BYTES : 0,
		       page_floor(kernel_limit(RLIMIT_AS) / 32));
	int64_t bias = reserve(image, heap_bytes);
	uint64_t mapped_end = image->start;

	for (uint32_t i = 0; i < image->header.e_phnum && !kernel_failed(bias); i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type != PT_LOAD)
			continue;
		/* The kernel leaves the gaps between segments unmapped. */
		if (page_floor(segment->p_vaddr) > mapped_end)
			host_free(pointer_to((uint64_t)bias + mapped_end),
				  page_floor(segment->p_vaddr) - mapped_end);
		mapped_end = greater(mapped_end, page_ceiling(segment->p_vaddr + segment->p_memsz));

		int64_t result = map_segment(segment, fd, (uint64_t)bias);
		if (kernel_failed(result))
			return result;
	}
	if (heap && !kernel_failed(bias)) {
		heap->start = heap->end = (uint64_t)bias + image->end;
		vacancies_add(&heap->vacancies, heap->start, heap->start + heap_bytes);
	}
	return bias;
}

void loader_fill_above(uint64_t line, struct vacancies *vacancies)
{
	/* Under a limit, the addresses are too dear. */
	if (kernel_limit(RLIMIT_AS) <= INT64_MAX)
		return;
	/* Where addresses are given out upwards, there is no end to what lies above the line. */
	for (uint64_t bytes = LARGEST_FILL_BYTES, filled = 0;
	     bytes >= PAGE_BYTES && filled < 2 * LARGEST_FILL_BYTES;) {
		int64_t start = map_zeros(0, bytes, PROT_NONE, MAP_NORESERVE);

		if (!kernel_failed(start) && (uint64_t)start >= line) {
			vacancies_add(vacancies, (uint64_t)start, (uint64_t)start + bytes);
			filled += bytes;
			continue;
		}
		if (!kernel_failed(start))
			host_free(pointer_to((uint64_t)start), bytes);
		bytes /= 2;
	}
}

static bool heap_grow(struct heap *heap, uint64_t old_top, uint64_t new_top)
{
	uint64_t held_end = old_top + vacancies_bytes_within(&heap->vacancies, old_top, new_top);

	if (vacancies_bytes_within(&heap->vacancies, old_top, held_end) != held_end - old_top ||
	    kernel_failed(
		    map_zeros(held_end, new_top, PROT_READ | PROT_WRITE, MAP_FIXED_NOREPLACE)))
		return false;
	if (kernel_failed(map_zeros(old_top, held_end, PROT_READ | PROT_WRITE, MAP_FIXED))) {
		if (held_end < new_top)
			host_free(pointer_to(held_end), new_top - held_end);
		return false;
	}
	vacancies_remove(&heap->vacancies, old_top, held_end);
	return true;
}

uint64_t heap_move(struct heap *heap, uint64_t end)
{
	uint64_t old_top = page_ceiling(heap->end);
	uint64_t new_top = page_ceiling(end);

	if (end < heap->start || new_top < end ||
	    (new_top > old_top && !heap_grow(heap, old_top, new_top)))
		return heap->end;
	if (new_top < old_top &&
	    !kernel_failed(map_zeros(new_top, old_top, PROT_NONE, MAP_FIXED | MAP_NORESERVE)))
		vacancies_add(&heap->vacancies, new_top, old_top);
	return heap->end = end;
}
