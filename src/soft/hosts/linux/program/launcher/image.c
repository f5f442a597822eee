#include "image.h"

#define USER_SPACE_END (UINT64_C(1) << 47)
#define MAX_ALIGNMENT (UINT64_C(1) << 30)

static enum soft_verdict check_header(const Elf64_Ehdr *header, size_t bytes_read)
{
	if (bytes_read < SELFMAG || load32(header->e_ident) != load32(ELFMAG))
		return SOFT_UNKNOWN_FORMAT;
	if (bytes_read < sizeof(Elf32_Ehdr))
		return SOFT_TRUNCATED;
	/* The machine is at the same place in both classes. */
	if (header->e_ident[EI_CLASS] == ELFCLASS32 &&
	    (header->e_machine == EM_386 || header->e_machine == EM_X86_64))
		return SOFT_32_BIT;
	if (header->e_machine != EM_X86_64)
		return SOFT_FOREIGN;
	if (bytes_read < sizeof(*header))
		return SOFT_TRUNCATED;
	if ((header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
	    header->e_phentsize != sizeof(Elf64_Phdr) || !header->e_phnum ||
	    header->e_phnum > MAX_SEGMENTS)
		return SOFT_MALFORMED;
	return SOFT_LOADABLE;
}

static bool is_in_file(uint64_t offset, uint64_t bytes, uint64_t file_bytes)
{
	return offset <= file_bytes && bytes <= file_bytes - offset;
}

static enum soft_verdict add_loadable(struct image *image, const Elf64_Phdr *segment,
				      uint64_t file_bytes)
{
	uint64_t alignment = segment->p_align;

	if (segment->p_filesz > segment->p_memsz || segment->p_vaddr >= USER_SPACE_END ||
	    segment->p_memsz >= USER_SPACE_END - segment->p_vaddr ||
	    (segment->p_filesz && (segment->p_vaddr - segment->p_offset) % PAGE_BYTES))
		return SOFT_MALFORMED;
	if (segment->p_filesz && !is_in_file(segment->p_offset, segment->p_filesz, file_bytes))
		return SOFT_TRUNCATED;
	image->start = lesser(image->start, page_floor(segment->p_vaddr));
	image->end = greater(image->end, page_ceiling(segment->p_vaddr + segment->p_memsz));
	if (alignment > image->alignment && alignment <= MAX_ALIGNMENT &&
	    !(alignment & (alignment - 1)))
		image->alignment = alignment;
	if (image->header.e_phoff - segment->p_offset < segment->p_filesz)
		image->segments_address =
			segment->p_vaddr + image->header.e_phoff - segment->p_offset;
	return SOFT_LOADABLE;
}

static enum soft_verdict read_interpreter(struct image *image, const Elf64_Phdr *segment,
					  image_reader *read, void *context, uint64_t file_bytes)
{
	if (segment->p_filesz < 2 || segment->p_filesz > sizeof(image->interpreter))
		return SOFT_MALFORMED;
	if (!is_in_file(segment->p_offset, segment->p_filesz, file_bytes) ||
	    read(context, image->interpreter, segment->p_filesz, segment->p_offset) !=
		    segment->p_filesz)
		return SOFT_TRUNCATED;
	return image->interpreter[segment->p_filesz - 1] || !image->interpreter[0] ? SOFT_MALFORMED
										   : SOFT_LOADABLE;
}

enum soft_verdict image_parse(struct image *image, image_reader *read, void *context,
			      uint64_t file_bytes)
{
	const Elf64_Ehdr *header = &image->header;
	enum soft_verdict verdict =
		check_header(header, read(context, &image->header, sizeof(*header), 0));

	image->start = USER_SPACE_END;
	image->end = image->segments_address = 0;
	image->alignment = PAGE_BYTES;
	image->has_executable_stack = false;
	image->interpreter[0] = '\0';
	if (verdict)
		return verdict;

	size_t table_bytes = header->e_phnum * sizeof(Elf64_Phdr);
	if (!is_in_file(header->e_phoff, table_bytes, file_bytes) ||
	    read(context, image->segments, table_bytes, header->e_phoff) != table_bytes)
		return SOFT_TRUNCATED;
	for (uint32_t i = 0; i < header->e_phnum && !verdict; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD)
			verdict = add_loadable(image, segment, file_bytes);
		else if (segment->p_type == PT_INTERP && !image->interpreter[0])
			verdict = read_interpreter(image, segment, read, context, file_bytes);
		else if (segment->p_type == PT_GNU_STACK)
			image->has_executable_stack = segment->p_flags & PF_X;
	}
	return !verdict && image->start >= image->end ? SOFT_MALFORMED : verdict;
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

/* As the kernel does it: all that follows the interpreter is one argument. */
bool script_line_parse(struct script_line *line)
{
	char *const limit = line->text + SCRIPT_LINE_BYTES - 1;
	char *at = line->text + 2;
	char *end = at;

	if (line->text[0] != '#' || line->text[1] != '!')
		return false;
	while (end < limit && *end && *end != '\n')
		end++;

	bool is_cut = *end && *end != '\n';
	while (at < end && is_blank(*at))
		at++;
	line->interpreter = at;
	while (at < end && !is_blank(*at))
		at++;
	if (at == line->interpreter || (is_cut && at == end))
		return false;
	while (is_blank(end[-1]))
		end--;
	*end = '\0';
	while (at < end && is_blank(*at))
		*at++ = '\0';
	line->argument = at < end ? at : NULL;
	return true;
}
