#include "assembler.h"

#include "os/write_signals.h"
#include "symbols/elf_file/elf_file.h"

#include <ctype.h>
#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MESSAGE_BYTES 400u
#define SEE_LIMITS "see the limits in 'ulimit -a'"

/* The assembler's standard streams, which are files in memory. */
enum stream {
	SOURCE,
	OBJECT,
	MESSAGES,
	STREAMS
};

static int spawn_assembler(const int fds[STREAMS], int *wait_status)
{
	char as[] = "as", width[] = "--64", output[] = "-o", path[] = "/proc/self/fd/1";
	char *chosen = getenv("AS");
	char *words[] = { chosen && *chosen ? chosen : as, width, output, path, NULL };
	posix_spawn_file_actions_t actions;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < STREAMS; fd++)
		posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);

	int cause = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (cause)
		return fail(TARE_ENOTSUP, "cannot run the assembler '%s': %s; %s", words[0],
			    strerror(cause),
			    cause == ENOMEM || cause == EAGAIN ? SEE_LIMITS
							       : "install binutils, or set AS");
	waitpid(child, wait_status, 0);
	return 0;
}

static int length_of_line(const char *line)
{
	return (int)smaller_of((double)strcspn(line, "\n"), MESSAGE_BYTES);
}

static const char *last_line(const char *text)
{
	for (const char *end; (end = strchr(text, '\n')) && end[1];)
		text = end + 1;
	return text;
}

/* Tells the first error, from a line such as "{standard input}:2: Error: no such instruction". */
static int fail_as_told(int fd, enum syntax syntax, const char *what)
{
	char messages[4096] = "", line[32] = "";

	if (pread(fd, messages, sizeof(messages) - 1, 0) <= 0)
		snprintf(messages, sizeof(messages), "it gave no reason");

	char *error = strstr(messages, ": Error: ");
	if (!error)
		return fail(TARE_EINVAL,
			    "the assembler failed on %s: %.*s; check it and AS, and " SEE_LIMITS,
			    what, length_of_line(last_line(messages)), last_line(messages));

	const char *told = error + strlen(": Error: "), *digits = error;
	while (digits > messages && isdigit((unsigned char)digits[-1]))
		digits--;
	if (digits < error)
		snprintf(line, sizeof(line), " at line %.*s", (int)(error - digits), digits);
	return fail(TARE_EINVAL,
		    "assembler error in %s%s: %.*s; it was read as %s syntax (see --syntax)", what,
		    line, length_of_line(told), told, syntax == SYNTAX_ATT ? "AT&T" : "Intel");
}

static int fail_to_relocate(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, const char *what)
{
	const struct elf_table table = elf_table_of(elf, header);
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++) {
		const char *name = elf_table_read(&table, GELF_R_SYM(relocation.r_info), &symbol);

		if (name && *name && symbol.st_shndx == SHN_UNDEF)
			return fail(TARE_EINVAL,
				    "assembler error in %s: '%s' is neither a register nor a label "
				    "in it; check its spelling",
				    what, name);
	}
	return fail(TARE_EINVAL,
		    "assembler error in %s: it has an absolute address, or uses another section; "
		    "reach labels by [rip + label], and keep data at [rdi]",
		    what);
}

static int copy_code(struct machine_code *code, Elf *elf, const char *what)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			return fail_to_relocate(elf, section, &header, what);

	const Elf_Data *text = elf_getdata(elf_section_named(elf, ".text", &header), NULL);
	if (!text || elf_getident(elf, NULL)[EI_CLASS] != ELFCLASS64)
		return fail(TARE_ENOTSUP,
			    "the assembler made no x86-64 object file; set AS to GNU as");
	code->size = text->d_size;
	if (code->size > MAX_CODE_BYTES)
		return fail(TARE_EINVAL, "%s is too long; give at most %u bytes of code", what,
			    MAX_CODE_BYTES);
	code->bytes = malloc(code->size + 1);
	if (!code->bytes)
		return fail_out_of_memory();
	if (code->size)
		memcpy(code->bytes, text->d_buf, code->size);
	return 0;
}

static int assemble_through(struct machine_code *code, const int fds[STREAMS], const char *text,
			    enum syntax syntax, const char *what)
{
	int wait_status = 0;

	/* On the first line, so that the assembler's line numbers are the user's. */
	if (fds[SOURCE] < 0 || fds[OBJECT] < 0 || fds[MESSAGES] < 0 ||
	    dprintf(fds[SOURCE], "%s; %s\n",
		    syntax == SYNTAX_ATT ? ".att_syntax" : ".intel_syntax noprefix", text) < 0 ||
	    lseek(fds[SOURCE], 0, SEEK_SET))
		return fail(TARE_EIO, "cannot make a file in memory: %s; " SEE_LIMITS,
			    strerror(errno));

	int error = spawn_assembler(fds, &wait_status);
	if (error)
		return error;
	if (wait_status)
		return fail_as_told(fds[MESSAGES], syntax, what);

	Elf *elf = elf_begin(fds[OBJECT], ELF_C_READ, NULL);
	error = copy_code(code, elf, what);
	elf_end(elf);
	return error;
}

static bool looks_like_att(const char *text)
{
	for (; *text; text++) {
		if (*text == '#')
			text += strcspn(text, "\n") - 1;
		else if ((*text == '%' && isalpha((unsigned char)text[1])) ||
			 (*text == '$' && isdigit((unsigned char)text[1])))
			return true;
	}
	return false;
}

int assembler_run(struct machine_code *code, const char *text, enum syntax syntax, const char *what)
{
	struct write_signals held;
	int fds[STREAMS];
	int error = elf_load_library("benchmarks of assembly");

	*code = (struct machine_code){ 0 };
	if (error)
		return error;
	if (syntax == SYNTAX_ANY)
		syntax = looks_like_att(text) ? SYNTAX_ATT : SYNTAX_INTEL;
	for (int i = 0; i < STREAMS; i++)
		fds[i] = memfd_create("tare-assembler", MFD_CLOEXEC);
	/* Files in memory are held to 'ulimit -f' too. */
	write_signals_hold(&held);
	error = assemble_through(code, fds, text, syntax, what);
	write_signals_release(&held);
	for (int i = 0; i < STREAMS; i++)
		if (fds[i] >= 0)
			close(fds[i]);
	return error;
}
