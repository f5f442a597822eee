/* What tells one run, and one build of a module, from another. No file need be trusted. */
#include "writer.h"

#include "base/error.h"
#include "base/units.h"
#include "os/host.h"
#include "symbols/elf_file/elf_file.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MAX_NOTE_BYTES 4096u

/* NOLINTNEXTLINE(misc-redundant-expression): that they are equal is the point */
_Static_assert(RECORDING_NO_RANK == HOST_NO_RANK, "a rank is copied as it is");

static int64_t in_ns(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * (uint64_t)NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

void recording_describe_host(struct recording_run *run)
{
	static char directory[PATH_MAX];
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	run->host = host_name();
	run->cpu = host_cpu_brand();
	run->directory = getcwd(directory, sizeof(directory));
	run->tare_version = TARE_VERSION;
	run->rank = host_rank();
	run->start_unix_ns = in_ns(now);
}

static void search_notes(struct recording_mapping *mapping, Elf *elf, const GElf_Phdr *segment)
{
	size_t bytes = segment->p_filesz < MAX_NOTE_BYTES ? segment->p_filesz : MAX_NOTE_BYTES;
	Elf_Data *notes = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, bytes,
					       segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	size_t name, content;
	GElf_Nhdr note;

	for (size_t at = 0; (at = gelf_getnote(notes, at, &note, &name, &content));) {
		const char *start = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(start + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) &&
		    note.n_descsz <= sizeof(mapping->build_id)) {
			memcpy(mapping->build_id, start + content, note.n_descsz);
			mapping->build_id_bytes = note.n_descsz;
			return;
		}
	}
}

/* libdw can do this, but loading it would add half a millisecond to each recording. */
static void find_build_id(struct recording_mapping *mapping, const char *path)
{
	struct elf_file file;
	GElf_Phdr segment;

	/* It is read and not mapped, since a build may be writing it. */
	if (mapping->build_id_bytes || elf_load_library("build ids") ||
	    elf_file_open(&file, path, ELF_C_READ))
		return;
	for (int i = 0; !mapping->build_id_bytes && gelf_getphdr(file.elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			search_notes(mapping, file.elf, &segment);
	elf_file_close(&file);
}

static void identify_vdso(struct recording_mapping *mapping)
{
	size_t bytes;
	const void *image = elf_own_vdso(&bytes);

	if (!bytes || bytes > RECORDING_MAX_IMAGE_BYTES)
		return;
	mapping->image = image;
	mapping->image_bytes = (uint32_t)bytes;
	find_build_id(mapping, "[vdso]");
}

static void identify_file(struct recording_mapping *mapping)
{
	struct stat status;

	if (stat(mapping->path, &status) || !S_ISREG(status.st_mode))
		return;
	mapping->file_bytes = (uint64_t)status.st_size;
	mapping->file_changed_ns = in_ns(status.st_mtim);
	find_build_id(mapping, mapping->path);
}

enum mapping_kind recording_mapping_kind(const char *name)
{
	/* The kernel's names for memory that no file holds. */
	static const char *const pretenders[] = { "//anon", "/memfd:", "/dev/zero", "/SYSV",
						  "/anon_hugepage" };

	if (name[0] != '/')
		return strcmp(name, "[vdso]") ? MAPPING_ANONYMOUS : MAPPING_VDSO;
	for (size_t i = 0; i < ARRAY_COUNT(pretenders); i++)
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
