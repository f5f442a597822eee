/* Finds what tells one build of a module from another. The file need not be trusted. */
#include "writer.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SEGMENTS 128u
#define MAX_NOTE_BYTES 4096u
#define NS_PER_SECOND UINT64_C(1000000000)

/* A file, or if `memory` is set an image in memory. */
struct source {
	int fd;
	const uint8_t *memory;
	size_t bytes;
};

static bool read_at(const struct source *source, void *buffer, size_t bytes, uint64_t offset)
{
	if (offset > source->bytes || bytes > source->bytes - offset)
		return false;
	if (!source->memory)
		return pread(source->fd, buffer, bytes, (off_t)offset) == (ssize_t)bytes;
	memcpy(buffer, source->memory + offset, bytes);
	return true;
}

static void search_notes(struct recording_mapping *mapping, const struct source *source,
			 const Elf64_Phdr *segment)
{
	uint8_t notes[MAX_NOTE_BYTES];
	size_t bytes = segment->p_filesz < sizeof(notes) ? segment->p_filesz : sizeof(notes);
	size_t padding = segment->p_align == 8 ? 7 : 3;
	Elf64_Nhdr note;

	if (!read_at(source, notes, bytes, segment->p_offset))
		return;
	for (size_t at = 0; at + sizeof(note) <= bytes;) {
		memcpy(&note, notes + at, sizeof(note));

		size_t name = at + sizeof(note);
		size_t content = (name + note.n_namesz + padding) & ~padding;
		if (content + note.n_descsz > bytes)
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) &&
		    note.n_descsz <= sizeof(mapping->build_id)) {
			memcpy(mapping->build_id, notes + content, note.n_descsz);
			mapping->build_id_bytes = note.n_descsz;
			return;
		}
		at = (content + note.n_descsz + padding) & ~padding;
	}
}

static void find_build_id(struct recording_mapping *mapping, const struct source *source)
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	Elf64_Ehdr header;

	if (mapping->build_id_bytes || !read_at(source, &header, sizeof(header), 0) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > MAX_SEGMENTS ||
	    !read_at(source, segments, header.e_phnum * sizeof(*segments), header.e_phoff))
		return;
	for (uint32_t i = 0; i < header.e_phnum && !mapping->build_id_bytes; i++)
		if (segments[i].p_type == PT_NOTE)
			search_notes(mapping, source, &segments[i]);
}

/* The section headers are the last thing in the image. */
static void identify_vdso(struct recording_mapping *mapping)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t bytes = header ? header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) : 0;

	if (!bytes || bytes > RECORDING_MAX_IMAGE_BYTES)
		return;
	mapping->image = (const uint8_t *)header;
	mapping->image_bytes = (uint32_t)bytes;
	find_build_id(mapping, &(struct source){ -1, mapping->image, bytes });
}

static void identify_file(struct recording_mapping *mapping)
{
	struct stat status;

	/* Merely opening a device can have effects. */
	if (stat(mapping->path, &status) || !S_ISREG(status.st_mode))
		return;
	mapping->file_bytes = (uint64_t)status.st_size;
	mapping->file_changed_ns = (int64_t)((uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND +
					     (uint64_t)status.st_mtim.tv_nsec);

	int fd = open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return;
	find_build_id(mapping, &(struct source){ fd, NULL, mapping->file_bytes });
	close(fd);
}

enum mapping_kind recording_mapping_kind(const char *name)
{
	/* The kernel's names for memory that no file holds. */
	static const char *const pretenders[] = { "//anon", "/memfd:", "/dev/zero", "/SYSV",
						  "/anon_hugepage" };

	if (name[0] != '/')
		return strcmp(name, "[vdso]") ? MAPPING_ANONYMOUS : MAPPING_VDSO;
	for (size_t i = 0; i < sizeof(pretenders) / sizeof(*pretenders); i++)
		if (!strncmp(name, pretenders[i], strlen(pretenders[i])))
			return MAPPING_ANONYMOUS;
	return MAPPING_FILE;
}

void recording_identify_mapping(struct recording_mapping *mapping)
{
	if (mapping->kind == MAPPING_VDSO)
		identify_vdso(mapping);
	else if (mapping->kind == MAPPING_FILE && mapping->path)
		identify_file(mapping);
}
