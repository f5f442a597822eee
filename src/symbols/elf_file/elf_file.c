#include "elf_file.h"

#include "os/lazy_library.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

int elf_load_library(const char *users)
{
	int error = lazy_library_load(LAZY_LIBELF, users);

	if (!error)
		elf_version(EV_CURRENT);
	return error;
}

/* The section headers are the last thing in the image. */
const void *elf_own_vdso(size_t *bytes)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	*bytes = header ? header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) : 0;
	return header;
}

/* Takes over `elf` and `fd`. */
static int adopt(struct elf_file *file, const char *path, Elf *elf, int fd)
{
	char *copy = elf_kind(elf) == ELF_K_ELF ? strdup(path) : NULL;

	*file = (struct elf_file){ copy ? elf : NULL, fd, copy };
	if (copy)
		return 0;
	elf_end(elf);
	if (fd >= 0)
		close(fd);
	return ENOEXEC;
}

int elf_file_open_image(struct elf_file *file, const char *path, const void *image, size_t bytes)
{
	return adopt(file, path, elf_memory((char *)image, bytes), -1);
}

int elf_file_open(struct elf_file *file, const char *path, Elf_Cmd way)
{
	struct stat status;
	size_t bytes;

	*file = (struct elf_file){ 0 };
	if (!strcmp(path, "[vdso]")) {
		const void *image = elf_own_vdso(&bytes);

		return elf_file_open_image(file, path, image, bytes);
	}
	/* Opening a pipe or a device could wait for ever, or do something. */
	if (stat(path, &status))
		return errno;
	if (!S_ISREG(status.st_mode))
		return ENOEXEC;

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? errno : adopt(file, path, elf_begin(fd, way, NULL), fd);
}

void elf_file_close(struct elf_file *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	*file = (struct elf_file){ 0 };
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;

		const char *found = elf_strptr(elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

static struct elf_table table_in(Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header))
		return (struct elf_table){ 0 };
	return (struct elf_table){ elf, elf_getdata(section, NULL), header.sh_link };
}

struct elf_table elf_table_named(Elf *elf, const char *name)
{
	GElf_Shdr header;

	return table_in(elf, elf_section_named(elf, name, &header));
}

struct elf_table elf_table_of(Elf *elf, const GElf_Shdr *relocations)
{
	return table_in(elf, elf_getscn(elf, relocations->sh_link));
}

const char *elf_table_read(const struct elf_table *table, size_t index, GElf_Sym *symbol)
{
	if (!table->symbols || index > INT_MAX || !gelf_getsym(table->symbols, (int)index, symbol))
		return NULL;

	const char *name = elf_strptr(table->elf, table->names, symbol->st_name);
	return name ? name : "";
}

bool elf_table_home(const struct elf_table *table, const GElf_Sym *symbol, GElf_Shdr *home)
{
	return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE &&
	       gelf_getshdr(elf_getscn(table->elf, symbol->st_shndx), home);
}
