/* The sections and symbols of an ELF file of tare's own width. A damaged one just has fewer. */
#ifndef BENCH_LINUX_ELF_FILE_H
#define BENCH_LINUX_ELF_FILE_H

#include <link.h>
#include <stdint.h>

typedef ElfW(Shdr) elf_section;
typedef ElfW(Sym) elf_symbol;

struct elf_file {
	const uint8_t *bytes;
	size_t size;
	const elf_section *sections;
	uint32_t section_count;
	uint32_t names_index; /* of the section with the sections' names */
};

/* A file that cannot be read has no sections. The descriptor may be closed afterwards. */
void elf_file_map(struct elf_file *file, int fd);
void elf_file_unmap(struct elf_file *file);
/* Sets how many items of that size the section has: 0 if it lies outside the file. */
const void *elf_file_items(const struct elf_file *file, uint32_t section, size_t item_bytes,
			   size_t *count);
/* From that string table, or "". */
const char *elf_file_string(const struct elf_file *file, uint32_t section, size_t offset);

#endif
