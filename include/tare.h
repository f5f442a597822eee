/*
 * tare: what a piece of x86 code costs, with the cost of measuring taken off.
 *
 *	tare *set;
 *	tare_open(&set, "instructions,branches", NULL);
 *	tare_begin(set);
 *	work();
 *	tare_end();
 *	tare_read(set, TARE_LAST, 0, &instructions, &quality);
 *
 * A function that returns int32_t gives 0 or a negative TARE_E* code, and tare_last_error() then
 * has the cause and the remedy. Any thread may use any handle. The library never prints or exits.
 */
#ifndef TARE_H
#define TARE_H

#include <stdint.h>

#define TARE_VERSION "0.1.0"

#if defined(__GNUC__)
#define TARE_API __attribute__((visibility("default")))
#else
#define TARE_API
#endif

/* Errors. */
#define TARE_EINVAL (-1)   /* a null pointer, a bad index, a bad option */
#define TARE_ENOMEM (-2)   /* out of memory or of file descriptors */
#define TARE_EUNKNOWN (-3) /* no event has that name */
#define TARE_ENOTSUP (-4)  /* this machine or backend cannot count that */
#define TARE_EACCES (-5)   /* the system forbids it */
#define TARE_ETOOMANY (-6) /* the events do not fit at once, or a limit below was passed */
#define TARE_EINVALID (-7) /* the result was not counted */
#define TARE_EIO (-8)	   /* a file could not be written */
#define TARE_ERANGE (-9)   /* the buffer is too small */

/* Scopes of a read. */
#define TARE_LAST 0u   /* this thread's latest finished call */
#define TARE_THREAD 1u /* the sum of this thread's calls */
#define TARE_ALL 2u    /* the sum over all threads, ended ones too */

/* Qualities, from the most trustworthy to the least. A sum has the worst of its parts. */
#define TARE_EXACT 0u	  /* counted one by one */
#define TARE_MEASURED 1u  /* from a hardware counter or a clock, less tare's share; may be < 0 */
#define TARE_SIMULATED 2u /* from a documented model */
#define TARE_ESTIMATED 3u /* derived, such as a count scaled after multiplexing */
#define TARE_INVALID 4u	  /* not counted; the value is TARE_NO_VALUE */

#define TARE_NO_VALUE INT64_MIN

/* Limits. */
#define TARE_MAX_EVENTS 24u	 /* in one set */
#define TARE_MAX_DEPTH 256u	 /* regions open at once in one thread */
#define TARE_MAX_REGIONS 16384u	 /* names in one set */
#define TARE_MAX_NAME_BYTES 255u /* in a region's name */

#ifdef __cplusplus
extern "C" {
#endif

/* A set of events, or a named region of one. */
typedef struct tare tare;

/* One event of one region, over all threads. Set `size` to sizeof(tare_summary) first. */
typedef struct tare_summary {
	uint32_t size;
	uint32_t quality;
	uint64_t calls;
	int64_t total;
	int64_t min; /* this and the next three are per call */
	int64_t median;
	int64_t p99;
	int64_t max;
	uint32_t median_quality; /* `quality`, or TARE_ESTIMATED if interpolated (within 1/64) */
	uint32_t p99_quality;
} tare_summary;

/*
 * events: text such as "instructions,branches". NULL means $TARE_EVENTS, or else "@basic".
 * options: text such as "backend=soft,pin". NULL means $TARE_OPTIONS, or else none.
 */
TARE_API int32_t tare_open(tare **out, const char *events, const char *options);
/* Finds or makes the region of that name. The set owns it. */
TARE_API int32_t tare_region(tare **out, tare *set, const char *name);
/* The set behind TARE_REGION. It is opened on first use and never closed. */
TARE_API int32_t tare_default(tare **out);
/* Frees a set and its regions. NULL, a named region and the default set are left alone. */
TARE_API void tare_close(tare *set);
/* This thread's latest error, or "". The text lasts until the thread's next error. */
TARE_API const char *tare_last_error(void);
TARE_API const char *tare_version(void);

/* The markers cannot fail: what goes wrong sticks to the handle and shows at tare_read. */
TARE_API void tare_begin(tare *t);
/* Begins the region of that name in the default set. */
TARE_API void tare_begin_named(const char *name);
/* Closes this thread's innermost region. */
TARE_API void tare_end(void);

/*
 * event: its position in the set, from 0. quality may be NULL. A result that was not counted gives
 * TARE_EINVALID, TARE_NO_VALUE and TARE_INVALID, and tare_last_error() has the reason.
 */
TARE_API int32_t tare_read(tare *t, uint32_t scope, uint32_t event, int64_t *value,
			   uint32_t *quality);
/* How many finished calls the scope covers. */
TARE_API int32_t tare_calls(tare *t, uint32_t scope, uint64_t *calls);
TARE_API int32_t tare_summarize(tare *t, uint32_t event, tare_summary *summary);
/* Forgets a region's results, or those of a set and all its regions, in every thread. */
TARE_API int32_t tare_reset(tare *t);

/* These give 0 or NULL for a null handle or an index out of range. */
TARE_API uint32_t tare_event_count(tare *t);
TARE_API const char *tare_event_name(tare *t, uint32_t event);
TARE_API const char *tare_backend(tare *t);
TARE_API const char *tare_quality_name(uint32_t quality);

/*
 * The table of a set's regions as "text", "json" or "csv". A null set means the default one.
 * *needed, unless NULL, gets the size with the final NUL, also when the result is TARE_ERANGE.
 */
TARE_API int32_t tare_report(tare *set, const char *format, char *buffer, uint64_t size,
			     uint64_t *needed);
/* The same, replacing the file at `path` atomically. */
TARE_API int32_t tare_report_file(tare *set, const char *format, const char *path);

#ifdef __cplusplus
}
#endif

#define TARE_JOIN2_(a, b) a##b
#define TARE_JOIN_(a, b) TARE_JOIN2_(a, b)

/*
 * In GNU C the markers are single asm statements, so that the compiler adds nothing between them.
 * Each steps over the red zone and calls a thunk that keeps every register and steps back.
 * Define TARE_PLAIN_CALLS to call the functions instead.
 */
#if defined(__GNUC__) && defined(__x86_64__) && defined(__ELF__) && !defined(TARE_PLAIN_CALLS)

#define TARE_CALL_THUNK_(thunk)                                                                    \
	"{lea -128(%%rsp), %%rsp|lea rsp, [rsp - 128]}\n\t"                                        \
	"{call *" thunk "@GOTPCREL(%%rip)|call qword ptr [rip + " thunk "@GOTPCREL]}"

#define tare_begin(t)                                                                              \
	__extension__({                                                                            \
		(void)sizeof((tare_begin(t), 0)); /* the prototype checks the type */              \
		__asm__ __volatile__(TARE_CALL_THUNK_("tare_thunk_begin")                          \
				     :                                                             \
				     : "D"((tare *)(t))                                            \
				     : "memory", "cc");                                            \
	})

#define tare_end()                                                                                 \
	__extension__({                                                                            \
		__asm__ __volatile__(TARE_CALL_THUNK_("tare_thunk_end") : : : "memory", "cc");     \
	})

#define TARE_BEGIN_SCOPE_(name)                                                                    \
	__asm__ __volatile__(                                                                      \
		"{lea %0, %%r11|lea r11, %0}\n\t" TARE_CALL_THUNK_("tare_thunk_named")             \
		:                                                                                  \
		: "m"(*(name))                                                                     \
		: "r11", "memory", "cc")

/* Without optimisation a cleanup function's argument is stored first; that thunk takes it off. */
#ifdef __OPTIMIZE__
#define TARE_END_SCOPE_() tare_end()
#else
#define TARE_END_SCOPE_()                                                                          \
	__asm__ __volatile__(TARE_CALL_THUNK_("tare_thunk_cleanup") : : : "memory", "cc")
#endif

#else
#define TARE_BEGIN_SCOPE_(name) tare_begin_named(name)
#define TARE_END_SCOPE_() tare_end()
#endif

/*
 * TARE_REGION("physics"); counts from here to the end of the enclosing scope, however it is left.
 * TARE_KEEP(x); makes the compiler finish computing the scalar variable x here, and forget its
 * value, so that work cannot be moved out of a region or removed.
 */
#if defined(__GNUC__)

static __inline__ __attribute__((always_inline, unused, no_instrument_function)) void
tare_end_scope_(const char *guard __attribute__((unused)))
{
	TARE_END_SCOPE_();
}

#define TARE_REGION(name)                                                                          \
	char TARE_JOIN_(tare_guard_, __COUNTER__)                                                  \
		__attribute__((cleanup(tare_end_scope_), unused));                                 \
	TARE_BEGIN_SCOPE_(name)

#define TARE_KEEP(x) __asm__ __volatile__("" : "+r"(x) : : "memory")

#endif

#endif
