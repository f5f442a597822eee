/*
 * What the code at an address is called, and where its source is. One `struct symbols` stands for
 * one ELF file or one perf map. Addresses are the file's own, as objdump shows them.
 *
 * Separate debug files are found by build id and by .gnu_debuglink, on this machine only, which
 * includes debuginfod's cache. Strings last until symbols_close, and are the user's text. Nothing
 * here is for two threads at once.
 */
#pragma once

#include "base/text.h"

#define SYMBOLS_MAX_FRAMES 64u

struct symbols;

struct symbols_request {
	const char *path;	 /* of the ELF file; "[vdso]" is this process's, or `image` */
	const uint8_t *build_id; /* that the file must have, if `build_id_bytes` is not 0 */
	size_t build_id_bytes;
	/* What a file with no build id must have instead; 0 for any. */
	uint64_t file_bytes;
	int64_t file_changed_ns;
	/* The file's contents, if they are at hand. They must last until the close. */
	const uint8_t *image;
	size_t image_bytes;
	/* More places to look, up to a NULL: the file itself, or folders. May be NULL. */
	const char *const *places;
	bool is_for_unwinding; /* then no names are read, which would take far longer */
};

struct symbol {
	uint64_t start, end;
	const char *raw_name; /* NULL if only the unwind tables know of the function */
	const char *name;     /* demangled; or as "libz.so.1+0x3a40" */
};

struct source_frame {
	const char *function;
	const char *file; /* NULL if unknown */
	uint32_t line;	  /* 0 if unknown */
};

/* Gives 0, or TARE_ENOTSUP with the error set. symbols_open does this by itself. */
int symbols_load_libraries(void);
/*
 * Gives TARE_EIO if there is no such file or it is not ELF, TARE_EINVALID if it is not the one
 * asked for, and TARE_ENOTSUP without libdw, each with the error set.
 */
int symbols_open(struct symbols **out, const struct symbols_request *request);
/* From the text of a JIT's /tmp/perf-PID.map. Its addresses are those of the running program. */
int symbols_open_map(struct symbols **out, const char *text, size_t bytes);
/*
 * The text of that file, for the caller to free. NULL if there is none, or it is older than the
 * run, or another user's.
 */
char *symbols_read_live_map(int32_t process_id, int64_t start_unix_ns, size_t *bytes);
/* Takes NULL, as do all below, and then knows nothing. */
void symbols_close(struct symbols *symbols);

/*
 * 0, or the errno of a lack of memory or descriptors that any of these has met. From then on, names
 * and lines that there are may be missing.
 */
int symbols_shortage(void);
/* Looks at errno, which is all that tells such a lack from a file's lack of data. */
void symbols_notice_shortage(void);

/* Each keeps its file open, and a build may run thousands. A child should keep its own limit. */
void symbols_raise_file_limit(void);

struct symbols_layout {
	const char *path;	       /* where the file was found */
	uint64_t code_start, code_end; /* around its executable segments */
	bool is_relocatable;	       /* a PIE or a library */
	bool is_32_bit;
};

/* All zeros for a perf map. */
struct symbols_layout symbols_layout(const struct symbols *symbols);

/* Whether it is a file with no symbol table, for which no debug file was found either. */
bool symbols_are_stripped(const struct symbols *symbols);

/* Between a place in the file, as mmap counts, and the file's own address for it. */
bool symbols_address_of_offset(const struct symbols *symbols, uint64_t offset, uint64_t *address);
bool symbols_offset_of_address(const struct symbols *symbols, uint64_t address, uint64_t *offset);

/* NULL if none holds the address. PLT stubs are functions, named as "puts@plt". */
const struct symbol *symbols_function_at(struct symbols *symbols, uint64_t address);

/*
 * Gives how many frames it filled in: first the innermost inlined function, with the address's own
 * line, and last the function that holds it, with the line of the inlined call. 0 if no function
 * and no line is known.
 */
size_t symbols_frames_at(struct symbols *symbols, uint64_t address,
			 struct source_frame frames[SYMBOLS_MAX_FRAMES]);

/* The file's bytes from the address to the end of its segment, or NULL. */
const uint8_t *symbols_code_at(const struct symbols *symbols, uint64_t address, size_t *bytes);

/*
 * Whether a user who wrote `pattern` means this function. It may be the whole name, or the name
 * without parameters or a suffix such as ".cold" or ".isra.0", and may have * and ? in it.
 */
bool symbols_name_matches(const char *pattern, const char *name);

/* The same for a file. "libz", "libz.so.1" and "libz*" all mean /usr/lib/libz.so.1.2.13. */
bool symbols_path_matches(const char *pattern, const char *path);

/* Visits each function that matches, by any of its names, in address order. Gives their number. */
typedef void symbol_visitor(void *context, const struct symbol *symbol);
size_t symbols_find(struct symbols *symbols, const char *pattern, symbol_visitor *visit,
		    void *context);

/*
 * Adds "parse+0x1c (json.c:212)", or as much of that as is known, fit for a terminal. False, with
 * nothing added, if no function holds the address.
 */
bool symbols_describe(struct symbols *symbols, uint64_t address, struct text *text);
