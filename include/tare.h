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
 * has the cause and the remedy. Any thread may use any set. The library never exits, and only
 * tare_bench_main prints. Text and paths are UTF-8.
 */
#ifndef TARE_H
#define TARE_H

#include <stdint.h>

#define TARE_VERSION "0.3.0"

/* Not dllimport, with which a compiler would load tare_end's address inside a region. */
#if defined(__GNUC__) && !defined(_WIN32)
#define TARE_API __attribute__((visibility("default")))
#else
#define TARE_API
#endif

/* The calling convention, whatever the compiler's default has been set to. */
#if defined(_WIN32) && !defined(_WIN64)
#define TARE_CALL __cdecl
#else
#define TARE_CALL
#endif

/* Errors. */
#define TARE_EINVAL (-1)     /* a null pointer, a bad index, a bad option */
#define TARE_ENOMEM (-2)     /* out of memory or of file descriptors */
#define TARE_EUNKNOWN (-3)   /* no event has that name */
#define TARE_ENOTSUP (-4)    /* this machine or backend cannot count that */
#define TARE_EACCES (-5)     /* the system forbids it */
#define TARE_ETOOMANY (-6)   /* the events do not fit at once, or a limit below was passed */
#define TARE_EINVALID (-7)   /* the result was not counted */
#define TARE_EIO (-8)	     /* a file could not be written */
#define TARE_ERANGE (-9)     /* the buffer is too small */
#define TARE_ECANCELED (-10) /* a benchmark was cancelled; what was measured is kept */
#define TARE_EFAILED (-11)   /* a benchmark failed; the others were run */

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
#ifdef _WIN32
#pragma pack(push, 8)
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
TARE_API int32_t TARE_CALL tare_open(tare **out, const char *events, const char *options);
/* Finds or makes the region of that name. The set owns it. */
TARE_API int32_t TARE_CALL tare_region(tare **out, tare *set, const char *name);
/* The set behind TARE_REGION. It is opened on first use and never closed. */
TARE_API int32_t TARE_CALL tare_default(tare **out);
/* Frees a set and its regions. NULL, a named region and the default set are left alone. */
TARE_API void TARE_CALL tare_close(tare *set);
/* This thread's latest error, or "". The text lasts until the thread's next error. */
TARE_API const char *TARE_CALL tare_last_error(void);
TARE_API const char *TARE_CALL tare_version(void);

/* The markers cannot fail: what goes wrong sticks to the handle and shows at tare_read. */
TARE_API void TARE_CALL tare_begin(tare *t);
/* Begins the region of that name in the default set. */
TARE_API void TARE_CALL tare_begin_named(const char *name);
/* Closes the innermost region that this thread began with one of those two. */
TARE_API void TARE_CALL tare_end(void);

/*
 * event: its position in the set, from 0. quality may be NULL. A result that was not counted gives
 * TARE_EINVALID, TARE_NO_VALUE and TARE_INVALID, and tare_last_error() has the reason.
 */
TARE_API int32_t TARE_CALL tare_read(tare *t, uint32_t scope, uint32_t event, int64_t *value,
				     uint32_t *quality);
/* How many finished calls the scope covers. */
TARE_API int32_t TARE_CALL tare_calls(tare *t, uint32_t scope, uint64_t *calls);
TARE_API int32_t TARE_CALL tare_summarize(tare *t, uint32_t event, tare_summary *summary);
/* Forgets a region's results, or those of a set and all its regions, in every thread. */
TARE_API int32_t TARE_CALL tare_reset(tare *t);

/* These give 0 or NULL for a null handle or an index out of range. */
TARE_API uint32_t TARE_CALL tare_event_count(tare *t);
TARE_API const char *TARE_CALL tare_event_name(tare *t, uint32_t event);
TARE_API const char *TARE_CALL tare_backend(tare *t);
TARE_API const char *TARE_CALL tare_quality_name(uint32_t quality);

/*
 * The table of a set's regions as "text", "json" or "csv". A null set means the default one.
 * *needed, unless NULL, gets the size with the final NUL, also when the result is TARE_ERANGE.
 */
TARE_API int32_t TARE_CALL tare_report(tare *set, const char *format, char *buffer, uint64_t size,
				       uint64_t *needed);
/* The same, replacing the file at `path` atomically. */
TARE_API int32_t TARE_CALL tare_report_file(tare *set, const char *format, const char *path);

/*
 * Benchmarks. One thread at a time may use a harness. Callbacks are cdecl. Set a struct's `size`
 * to its sizeof first. A double that was not measured is a quiet NaN.
 */

/* Bits of a result's `flags`. */
#define TARE_BENCH_UNSTABLE 1u /* the samples disagree; the note says how */
#define TARE_BENCH_EMPTY 2u    /* the body does nothing, as when it was optimised away */
#define TARE_BENCH_PARTIAL 4u  /* it was cancelled before its end */
#define TARE_BENCH_FAILED 8u   /* there is no result; the note says why */

/* Verdicts, on the new against the old. */
#define TARE_SAME 0u
#define TARE_FASTER 1u
#define TARE_SLOWER 2u
#define TARE_INCONCLUSIVE 3u

/* Units. A value in Hz is the rate of something that takes that long. */
#define TARE_UNIT_NS 0u
#define TARE_UNIT_US 1u
#define TARE_UNIT_MS 2u
#define TARE_UNIT_S 3u
#define TARE_UNIT_TICKS 4u  /* of the time-stamp counter */
#define TARE_UNIT_CYCLES 5u /* of the core, at its estimated rate */
#define TARE_UNIT_HZ 6u

#define TARE_MAX_BENCHMARKS 16384u /* in one harness, each size and method counted */

/* A list of benchmarks, with their results. */
typedef struct tare_bench tare_bench;

/* What a benchmark's functions get. They may change all but `size` and `n`. */
typedef struct tare_bench_state {
	uint32_t size;
	uint32_t reserved;
	int64_t n;	/* the size in a sweep, or 0 */
	uint64_t bytes; /* handled by one call, for a rate; likewise `items` */
	uint64_t items;
	void *data;
	const char *error; /* set it to fail the benchmark with that text */
} tare_bench_state;

/* A function that takes no argument may be cast to this. */
typedef void(TARE_CALL *tare_bench_function)(tare_bench_state *state);

/* One benchmark. Only `size`, `name` and `body` are needed; leave the rest 0. */
typedef struct tare_bench_case {
	uint32_t size;
	uint32_t factor; /* unless it is 0, n goes from `first` to `last`, times this each step */
	int64_t first;
	int64_t last;
	uint64_t bytes; /* these three start the state off */
	uint64_t items;
	void *data;
	const char *name;
	tare_bench_function body;
	tare_bench_function setup;  /* unmeasured, before every call of the body */
	tare_bench_function start;  /* unmeasured, before a series of calls at one size */
	tare_bench_function finish; /* and after it */
} tare_bench_case;

typedef struct tare_statistics {
	uint32_t size;
	uint32_t count;
	double min;
	double median;
	double mean;
	double max;
	double variance; /* of a sample: divided by count - 1 */
	double stddev;
	double mad; /* the median absolute deviation, unscaled */
	double low; /* the median's 95% confidence interval */
	double high;
} tare_statistics;

/* All per call. The strings last until the harness next changes. */
typedef struct tare_bench_result {
	uint32_t size;
	uint32_t flags;
	uint32_t samples; /* those that were kept */
	uint32_t set_aside;
	uint32_t cycles_quality;
	uint32_t instructions_quality;
	uint64_t calls; /* in the samples that were kept */
	int64_t n;
	double time_ns; /* the median */
	double cpu_ns;
	double cycles;
	double instructions;
	double bytes_per_second;
	double items_per_second;
	const char *name;
	const char *method;
	const char *note; /* sentences about the numbers, or "" */
} tare_bench_result;

/* A way of reading the time. */
typedef struct tare_bench_method {
	uint32_t size;
	uint32_t is_available;
	uint32_t is_stable;
	uint32_t is_best;   /* the fastest stable one, which is the default */
	double overhead_ns; /* of timing nothing */
	double jitter_ns;
	const char *name;
} tare_bench_method;

typedef struct tare_bench_progress {
	uint32_t size;
	uint32_t index; /* of the benchmark that is running */
	double elapsed_s;
	double left_s;
	const char *name;
} tare_bench_progress;

/* Runs between samples, about 20 times a second. Anything but 0 cancels the run. */
typedef int32_t(TARE_CALL *tare_bench_callback)(const tare_bench_progress *progress, void *context);

typedef struct tare_comparison {
	uint32_t size;
	uint32_t verdict;
	double ratio; /* new over old */
	double low;   /* its interval, with the noise floor in it */
	double high;
	double noise_floor; /* as a fraction */
	double old_value;   /* ns per call */
	double new_value;
} tare_comparison;

/*
 * events: what to count beside cycles and instructions; NULL for the defaults, "none" for nothing.
 * options: NULL, or text such as "budget=2s,method=rdtscp,pin=off".
 */
TARE_API int32_t TARE_CALL tare_bench_open(tare_bench **out, const char *events,
					   const char *options);
TARE_API void TARE_CALL tare_bench_close(tare_bench *bench);
/* Copies the case and its name. A sweep adds a benchmark for each size. */
TARE_API int32_t TARE_CALL tare_bench_add(tare_bench *bench, const tare_bench_case *added);
/* The same for a plain function, with no struct to fill in. */
TARE_API int32_t TARE_CALL tare_bench_add_function(tare_bench *bench, const char *name,
						   void(TARE_CALL *body)(void));
TARE_API int32_t TARE_CALL tare_bench_on_progress(tare_bench *bench, tare_bench_callback callback,
						  void *context);
/* Tries each benchmark briefly, and tells how long tare_bench_run will then take. */
TARE_API int32_t TARE_CALL tare_bench_estimate(tare_bench *bench, double *seconds);
/* Runs the benchmarks that have no result yet, on this thread. */
TARE_API int32_t TARE_CALL tare_bench_run(tare_bench *bench);
/* Ends the run after the present sample. Another thread or a signal handler may call it. */
TARE_API void TARE_CALL tare_bench_cancel(tare_bench *bench);
/* Runs two benchmarks interleaved. A difference within `threshold_percent` does not matter. */
TARE_API int32_t TARE_CALL tare_bench_compare(tare_bench *bench, uint32_t old_index,
					      uint32_t new_index, double threshold_percent,
					      tare_comparison *comparison);

TARE_API uint32_t TARE_CALL tare_bench_count(tare_bench *bench);
/* These three give TARE_EINVALID for what was not measured. `quality` may be NULL. */
TARE_API int32_t TARE_CALL tare_bench_read(tare_bench *bench, uint32_t index,
					   tare_bench_result *result);
TARE_API int32_t TARE_CALL tare_bench_read_time(tare_bench *bench, uint32_t index,
						tare_statistics *ns);
TARE_API int32_t TARE_CALL tare_bench_read_event(tare_bench *bench, uint32_t index,
						 const char *event, double *per_call,
						 uint32_t *quality);
/* The methods, from 0. It gives TARE_EINVAL past the last. */
TARE_API int32_t TARE_CALL tare_bench_read_method(tare_bench *bench, uint32_t index,
						  tare_bench_method *method);
/* As tare_report and tare_report_file, and also as "markdown". */
TARE_API int32_t TARE_CALL tare_bench_report(tare_bench *bench, const char *format, char *buffer,
					     uint64_t size, uint64_t *needed);
TARE_API int32_t TARE_CALL tare_bench_report_file(tare_bench *bench, const char *format,
						  const char *path);

/* Between two TARE_UNIT_*, at the rates that the harness has measured. */
TARE_API int32_t TARE_CALL tare_bench_convert(tare_bench *bench, double value, uint32_t from,
					      uint32_t to, double *converted);
/* The statistics of any finite numbers. */
TARE_API int32_t TARE_CALL tare_describe(const double *values, uint32_t count,
					 tare_statistics *statistics);
TARE_API const char *TARE_CALL tare_verdict_name(uint32_t verdict);

/* For tare_bench_main, which reads the case only when it runs. Not for several threads at once. */
TARE_API int32_t TARE_CALL tare_bench_register(const tare_bench_case *registered);
/* Runs the registered benchmarks as the arguments say, prints them, and gives an exit status. */
TARE_API int32_t TARE_CALL tare_bench_main(int32_t argc, char **argv);

#ifdef _WIN32
#pragma pack(pop)
#endif
#ifdef __cplusplus
}
#endif

#define TARE_JOIN2_(a, b) a##b
#define TARE_JOIN_(a, b) TARE_JOIN2_(a, b)

/* clang-cl has GNU C's extensions, but does not say so. */
#if defined(__GNUC__) || defined(__clang__)
#define TARE_GNU_C_
#endif

/*
 * In GNU C the markers are single asm statements, so that the compiler adds nothing between them.
 * Each calls a thunk that keeps every register, and that undoes what was done to the stack.
 * Define TARE_PLAIN_CALLS to have tare_begin and tare_end call the functions instead.
 */
#if !defined(TARE_GNU_C_)
#elif defined(__x86_64__) && defined(__ELF__)
/* It steps over the red zone. */
#define TARE_CALL_THUNK_(thunk)                                                                    \
	"{lea -128(%%rsp), %%rsp|lea rsp, [rsp - 128]}\n\t"                                        \
	"{call *" thunk "@GOTPCREL(%%rip)|call qword ptr [rip + " thunk "@GOTPCREL]}"
#define TARE_HANDLE_ "D"
#define TARE_NAME_ "r11"
#define TARE_GUARD_ "r10"
#elif defined(__x86_64__) && defined(_WIN32)
#define TARE_CALL_THUNK_(thunk) "call " thunk
#define TARE_HANDLE_ "c"
#define TARE_NAME_ "r11"
#define TARE_GUARD_ "r10"
#elif defined(__i386__) && defined(__ELF__)
/* It borrows EAX to find the GOT. */
#define TARE_CALL_THUNK_(thunk)                                                                    \
	"{|.att_syntax\n\t}push %%eax\n\tcall .Ltare%=\n.Ltare%=:\n\tpop %%eax\n\t"                \
	"lea _GLOBAL_OFFSET_TABLE_ + (. - .Ltare%=)(%%eax), %%eax\n\t"                             \
	"call *" thunk "@GOT(%%eax){|\n\t.intel_syntax noprefix}"
#define TARE_HANDLE_ "d"
#define TARE_NAME_ "edx"
#define TARE_GUARD_ "ecx"
#elif defined(__i386__) && defined(_WIN32)
#define TARE_CALL_THUNK_(thunk) "call _" thunk
#define TARE_HANDLE_ "d"
#define TARE_NAME_ "edx"
#define TARE_GUARD_ "ecx"
#endif

#if defined(TARE_CALL_THUNK_) && !defined(TARE_PLAIN_CALLS)

#define tare_begin(t)                                                                              \
	__extension__({                                                                            \
		(void)sizeof((tare_begin(t), 0)); /* the prototype checks the type */              \
		__asm__ __volatile__(TARE_CALL_THUNK_("tare_thunk_begin")                          \
				     :                                                             \
				     : TARE_HANDLE_((tare *)(t))                                   \
				     : "memory", "cc");                                            \
	})

#define tare_end()                                                                                 \
	__extension__({                                                                            \
		__asm__ __volatile__(TARE_CALL_THUNK_("tare_thunk_end") : : : "memory", "cc");     \
	})

#endif

/* A TARE_REGION's variable. The library notes in it which call has begun, for the end to find. */
struct tare_guard_ {
	uint32_t first_, second_, third_;
};

#ifdef TARE_CALL_THUNK_

#define TARE_POINT_AT_(operand, name) "{lea " operand ", %%" name "|lea " name ", " operand "}\n\t"

#define TARE_BEGIN_SCOPE_(guard, name)                                                             \
	__asm__ __volatile__(TARE_POINT_AT_("%0", TARE_GUARD_) TARE_POINT_AT_("%1", TARE_NAME_)    \
				     TARE_CALL_THUNK_("tare_thunk_enter")                          \
			     : "=m"(guard)                                                         \
			     : "m"(*(name))                                                        \
			     : TARE_GUARD_, TARE_NAME_, "memory", "cc")

#define TARE_LEAVE_(thunk, operand)                                                                \
	__asm__ __volatile__(TARE_POINT_AT_("%0", TARE_GUARD_) TARE_CALL_THUNK_(thunk)             \
			     :                                                                     \
			     : "m"(operand)                                                        \
			     : TARE_GUARD_, "memory", "cc")

/* Without optimisation a cleanup function's argument is stored first; that thunk loads it. */
#ifdef __OPTIMIZE__
#define TARE_END_SCOPE_(pointer) TARE_LEAVE_("tare_thunk_leave", *(pointer))
#else
#define TARE_END_SCOPE_(pointer) TARE_LEAVE_("tare_thunk_unwrap", pointer)
#endif

#else
#define TARE_BEGIN_SCOPE_(guard, name) tare_begin_named(name)
#define TARE_END_SCOPE_(pointer) ((void)(pointer), tare_end())
#endif

/*
 * TARE_REGION("physics"); counts from here to the end of the enclosing scope, however it is left.
 * TARE_KEEP(x); makes the compiler finish computing the scalar variable x here, and forget its
 * value, so that work cannot be moved out of a region or removed.
 */
#if defined(TARE_GNU_C_)

static __inline__ __attribute__((always_inline, unused, no_instrument_function)) void
tare_end_scope_(const struct tare_guard_ *tare_pointer_)
{
	TARE_END_SCOPE_(tare_pointer_);
}

#define TARE_REGION_(guard, name)                                                                  \
	struct tare_guard_ guard __attribute__((cleanup(tare_end_scope_), unused));                \
	TARE_BEGIN_SCOPE_(guard, name)
#define TARE_REGION(name) TARE_REGION_(TARE_JOIN_(tare_guard_, __COUNTER__), name)

#define TARE_KEEP(x) __asm__ __volatile__("" : "+r"(x) : : "memory")

/* The compiler must assume that all behind the pointer is read and written here. */
#define TARE_ESCAPE(pointer) __asm__ __volatile__("" : : "r"(pointer) : "memory")

#define TARE_UNUSED_ __attribute__((unused))
#define TARE_ALIGNED_ __attribute__((aligned(64)))
#define TARE_AT_START_(name) __attribute__((constructor)) static void name(void)

#elif defined(_MSC_VER)

#ifdef __cplusplus
extern "C" void _ReadWriteBarrier(void);

/* They take their arguments in registers, but have plain names. */
extern "C" void __cdecl tare_scope_enter_(void);
extern "C" void __cdecl tare_scope_leave_(void);

struct tare_scope_ {
	tare_guard_ guard_;

	__forceinline explicit tare_scope_(const char *name)
	{
		((void(__fastcall *)(void *, const char *))(void *)tare_scope_enter_)(this, name);
	}
	__forceinline ~tare_scope_()
	{
		((void(__fastcall *)(void *))(void *)tare_scope_leave_)(this);
	}
};

#define TARE_REGION(name) tare_scope_ TARE_JOIN_(tare_guard_, __COUNTER__)(name)
#define TARE_AT_START_(name)                                                                       \
	static void name(void);                                                                    \
	static const int name##called_ = (name(), 0);                                              \
	static void name(void)
#else
void _ReadWriteBarrier(void);

/* The C runtime calls what is in this section. The pointer is public, or it could be dropped. */
#pragma section(".CRT$XCU", read)
#ifdef _WIN64
#define TARE_INCLUDE_ "/include:"
#else
#define TARE_INCLUDE_ "/include:_"
#endif
#define TARE_AT_START_(name)                                                                       \
	static void __cdecl name(void);                                                            \
	__declspec(allocate(".CRT$XCU")) void(__cdecl * name##pointer_)(void) = name;              \
	__pragma(comment(linker, TARE_INCLUDE_ #name "pointer_")) static void __cdecl name(void)
#endif

#pragma intrinsic(_ReadWriteBarrier)

/* With no asm, these cost a store or two. */
#define TARE_ESCAPE(pointer)                                                                       \
	do {                                                                                       \
		const volatile void *volatile tare_escaped_ = (pointer);                           \
		(void)tare_escaped_;                                                               \
		_ReadWriteBarrier();                                                               \
	} while (0)
#define TARE_KEEP(x) TARE_ESCAPE(&(x))

#define TARE_UNUSED_ __pragma(warning(suppress : 4100))
#define TARE_ALIGNED_

#endif

/*
 * TARE_BENCH(name) { ... } defines a benchmark. The block is one call, and may use `state`, a
 * tare_bench_state *. These may follow it in the same file:
 *
 *	TARE_BENCH_SIZES(name, first, last, factor);
 *	TARE_BENCH_SETUP(name) { ... }
 *	TARE_BENCH_START(name) { ... }
 *	TARE_BENCH_FINISH(name) { ... }
 */
#ifdef TARE_AT_START_

#define TARE_BENCH_PART_(owner, part, more)                                                        \
	static void TARE_CALL owner##part##_(tare_bench_state *) TARE_ALIGNED_;                    \
	TARE_AT_START_(owner##set_##part##_)                                                       \
	{                                                                                          \
		(owner).part = owner##part##_;                                                     \
		more;                                                                              \
	}                                                                                          \
	static void TARE_CALL owner##part##_(TARE_UNUSED_ tare_bench_state *state)

#define TARE_BENCH(id)                                                                             \
	static tare_bench_case tare_case_##id##_;                                                  \
	TARE_BENCH_PART_(tare_case_##id##_, body,                                                  \
			 tare_case_##id##_.size = sizeof(tare_bench_case);                         \
			 tare_case_##id##_.name = #id; tare_bench_register(&tare_case_##id##_))
#define TARE_BENCH_SETUP(id) TARE_BENCH_PART_(tare_case_##id##_, setup, (void)0)
#define TARE_BENCH_START(id) TARE_BENCH_PART_(tare_case_##id##_, start, (void)0)
#define TARE_BENCH_FINISH(id) TARE_BENCH_PART_(tare_case_##id##_, finish, (void)0)
#define TARE_BENCH_SIZES(id, from, to, times)                                                      \
	TARE_AT_START_(tare_set_sizes_of_##id)                                                     \
	{                                                                                          \
		tare_case_##id##_.first = (from);                                                  \
		tare_case_##id##_.last = (to);                                                     \
		tare_case_##id##_.factor = (times);                                                \
	}                                                                                          \
	struct tare_bench

#endif

/* TARE_BENCH_MAIN(); defines main. */
#define TARE_BENCH_MAIN()                                                                          \
	int TARE_CALL main(int argc, char **argv)                                                  \
	{                                                                                          \
		return tare_bench_main(argc, argv);                                                \
	}                                                                                          \
	int TARE_CALL main(int, char **)

#endif
