/*
 * An ELF file through libelf: opening it, and finding its sections and symbols. The file need not
 * be trusted, and a damaged one just has fewer. libelf takes a NULL `Elf *`, and so does all of
 * this.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* All zeros is closed. */
struct elf_file {
	Elf *elf;
	int fd; /* -1 for an image in memory */
	char *path;
};

/* Call it before all else here but elf_own_vdso. It gives what lazy_library_load does. */
int elf_load_library(const char *users);

/* These two give 0 or an errno: ENOEXEC for what is not ELF. "[vdso]" is this process's. */
int elf_file_open(struct elf_file *file, const char *path, Elf_Cmd way);
int elf_file_open_image(struct elf_file *file, const char *path, const void *image, size_t bytes);
void elf_file_close(struct elf_file *file);

/* This process's vDSO as a whole file, or NULL. */
const void *elf_own_vdso(size_t *bytes);

/* The section of that name, if it has contents. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);

struct elf_table {
	Elf *elf;
	Elf_Data *symbols; /* NULL if there is no such table */
	size_t names;	   /* the index of their section */
};

struct elf_table elf_table_named(Elf *elf, const char *name);
/* The symbols that a section of relocations refers to. */
struct elf_table elf_table_of(Elf *elf, const GElf_Shdr *relocations);
/* Gives the symbol's name, which is "" if it has none; or NULL past the last symbol. */
const char *elf_table_read(const struct elf_table *table, size_t index, GElf_Sym *symbol);
/* The section that defines the symbol; false if there is none. */
bool elf_table_home(const struct elf_table *table, const GElf_Sym *symbol, GElf_Shdr *home);
