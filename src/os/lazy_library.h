/*
 * The shared libraries that are loaded on first use. Once one is loaded, call its functions by
 * name; linux/lazy_library.c lists them. Linux only.
 *
 * Linked in the ordinary way, they would slow the start of tare and of every program that links
 * libtare: by 0.6 ms for libdw and zstd, and by 41,000 relocations for libpfm4. And a library that
 * `tare bench` loads would get the system's zlib, even if it was built against another.
 */
#pragma once

enum lazy_library {
	LAZY_LIBDW,
	LAZY_LIBELF,
	LAZY_LIBPFM,
	LAZY_ZLIB,
	LAZY_ZSTD
};

/*
 * Gives NULL, or the dynamic linker's reason, which lasts until this thread next uses it. The
 * library stays loaded.
 */
const char *lazy_library_try(enum lazy_library library);
/*
 * The same, but gives 0 or TARE_ENOTSUP. The error says that `users`, a plural, need the library,
 * and errno is then the lazy_library_shortage.
 */
int lazy_library_load(enum lazy_library library, const char *users);
/* EMFILE or ENOMEM if such a reason is no fault of the library; else 0. */
int lazy_library_shortage(const char *reason);
