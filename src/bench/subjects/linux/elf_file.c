#include "elf_file.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static bool has_range(const struct elf_file *file, uint64_t offset, uint64_t bytes)
{
	return offset <= file->size && bytes <= file->size - offset;
}

void elf_file_map(struct elf_file *file, int fd)
{
	struct stat status;

	*file = (struct elf_file){ 0 };
	if (fstat(fd, &status) || status.st_size < (off_t)sizeof(ElfW(Ehdr)))
		return;

	const ElfW(Ehdr) *header =
		mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (header == MAP_FAILED)
		return;
	file->bytes = (const uint8_t *)header;
	file->size = (size_t)status.st_size;
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_shentsize != sizeof(elf_section) ||
	    !has_range(file, header->e_shoff, header->e_shnum * sizeof(elf_section)))
		return;
	file->sections = (const elf_section *)(file->bytes + header->e_shoff);
	file->section_count = header->e_shnum;
	file->names_index = header->e_shstrndx;
}

void elf_file_unmap(struct elf_file *file)
{
	if (file->bytes)
		munmap((void *)file->bytes, file->size);
}

const void *elf_file_items(const struct elf_file *file, uint32_t section, size_t item_bytes,
			   size_t *count)
{
	*count = 0;
	if (section >= file->section_count ||
	    !has_range(file, file->sections[section].sh_offset, file->sections[section].sh_size))
		return NULL;
	*count = file->sections[section].sh_size / item_bytes;
	return file->bytes + file->sections[section].sh_offset;
}

const char *elf_file_string(const struct elf_file *file, uint32_t section, size_t offset)
{
	size_t size;
	const char *strings = elf_file_items(file, section, 1, &size);

	return offset < size && memchr(strings + offset, 0, size - offset) ? strings + offset : "";
}
