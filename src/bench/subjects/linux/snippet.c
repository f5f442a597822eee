/*
 * Wraps a snippet in two loops, of N copies and of 2N, whose difference is N copies alone. The
 * snippet may change any register, so the loops keep what they need in memory beside the code.
 */
#include "bench/subjects/worker.h"

#include "assembler.h"
#include "base/units.h"
#include "os/clock.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define SCRATCH_AREAS 5u
#define MAX_SCRATCH_BYTES ((size_t)256 << 20)
#define MIN_SCRATCH_BYTES ((size_t)256 << 10)
/* Of a capped address space, one area takes at most this part. */
#define SCRATCH_SHARE 16u
/* 3N copies should fit the cache of decoded instructions, and yet hide the loop's counter. */
#define COPIES_BYTES 512
#define MAX_COPIES 128
#define MAX_COPIES_NS 5e3
#define TRIALS 3

/* In the page before the code. The loops' text has the same offsets. */
struct frame {
	uint64_t scratch[SCRATCH_AREAS];
	uint64_t stack_pointer;
	uint32_t passes_left;
	uint32_t sse_controls;
};

static const char entries[] = ".set frame, . - 4096\n"
			      "jmp loop1\n"
			      ".p2align 4\n"
			      "jmp loop2\n";
#define ENTRY_BYTES 16u

static const char prologue[] = ".irp kept, rbx, rbp, r12, r13, r14, r15\n"
			       "push \\kept\n"
			       ".endr\n"
			       "mov [rip + frame + 40], rsp\n"
			       "mov [rip + frame + 48], esi\n"
			       "stmxcsr [rip + frame + 52]\n"
			       "mov rdi, [rip + frame]\n"
			       "mov rsi, [rip + frame + 8]\n"
			       "mov rbp, [rip + frame + 16]\n"
			       "mov r14, [rip + frame + 24]\n"
			       "mov rsp, [rip + frame + 32]\n"
			       ".irp other, rax, rbx, rcx, rdx, r8, r9, r10, r11, r12, r13, r15\n"
			       "xor \\other, \\other\n"
			       ".endr\n"
			       ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
			       "xorps xmm\\n, xmm\\n\n"
			       ".endr\n";

static const char epilogue[] = "dec dword ptr [rip + frame + 48]\n"
			       "jnz 1b\n"
			       "mov rsp, [rip + frame + 40]\n"
			       "ldmxcsr [rip + frame + 52]\n"
			       "cld\n"
			       ".irp kept, r15, r14, r13, r12, rbp, rbx\n"
			       "pop \\kept\n"
			       ".endr\n";

struct snippet {
	struct machine_code init, body;
	struct frame frame;
};

static void put_bytes(struct text *text, const struct machine_code *code)
{
	for (size_t i = 0; i < code->size; i++)
		text_printf(text, "%s%u", i % 32 ? "," : "\n.byte ", code->bytes[i]);
	text_add(text, "\n");
}

static void put_loop(struct text *text, const struct snippet *snippet, uint32_t times,
		     uint32_t copies)
{
	/* Upper halves that are left dirty slow the SSE code that follows. */
	const char *clean = cpu_features() & CPU_HAS_AVX ? "vzeroupper\n" : "";

	text_printf(text, ".p2align 6\nloop%u:\n%s%s", times, clean, prologue);
	put_bytes(text, &snippet->init);
	text_printf(text, ".p2align 6\n1:\n.rept %u", times * copies);
	put_bytes(text, &snippet->body);
	text_printf(text, ".endr\n%s%sret\n", epilogue, clean);
}

static int fail_to_map(void)
{
	return fail(TARE_ENOMEM,
		    "cannot map memory for the snippet: %s; see the limits in 'ulimit -a'",
		    strerror(errno));
}

static int load_loops(const struct snippet *snippet, const struct machine_code *code,
		      struct source *source)
{
	uint8_t *frame = mmap(NULL, PAGE_BYTES + code->size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (frame == MAP_FAILED)
		return fail_to_map();

	uint8_t *start = frame + PAGE_BYTES;
	memcpy(frame, &snippet->frame, sizeof(snippet->frame));
	memcpy(start, code->bytes, code->size);
	source->baseline = (loop_function)start;
	source->loop = (loop_function)(start + ENTRY_BYTES);
	return mprotect(start, code->size, PROT_READ | PROT_EXEC) ? fail_to_map() : 0;
}

static int build_loops(const struct snippet *snippet, uint32_t copies, struct source *source)
{
	struct machine_code code = { 0 };
	struct text text = { 0 };

	text_add(&text, entries);
	put_loop(&text, snippet, 1, copies);
	put_loop(&text, snippet, 2, copies);
	source->calls_per_pass = copies;

	int error = text.has_failed ? fail_out_of_memory()
				    : assembler_run(&code, text.data, SYNTAX_INTEL,
						    "the loop around --asm");
	if (!error)
		error = load_loops(snippet, &code, source);
	free(code.bytes);
	text_free(&text);
	return error;
}

static size_t choose_scratch_bytes(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	size_t bytes = MAX_SCRATCH_BYTES;

	getrlimit(RLIMIT_AS, &limit);
	while (bytes > MIN_SCRATCH_BYTES && bytes > limit.rlim_cur / SCRATCH_SHARE)
		bytes /= 2;
	return bytes;
}

/* Each register points at the middle of an area, and the word there at itself, for a chase. */
static int map_scratch(struct frame *frame)
{
	size_t bytes = choose_scratch_bytes();

	for (uint32_t i = 0; i < SCRATCH_AREAS; i++) {
		uint8_t *area = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		if (area == MAP_FAILED)
			return fail_to_map();

		/* At other offsets in a page, or a store to one would delay loads from another. */
		uint8_t *middle = area + bytes / 2 + (i + 1) * (PAGE_BYTES / 8);
		frame->scratch[i] = (uintptr_t)middle;
		memcpy(middle, &frame->scratch[i], sizeof(frame->scratch[i]));
	}
	return 0;
}

/* The least time of a pass, over the trials or until one proves slow. */
static double try_loop(struct board *board, loop_function loop)
{
	double least_ns = __builtin_inf();

	for (int trial = 0; trial < TRIALS && !(trial && least_ns > 1e8); trial++) {
		int64_t start_ns = os_time_ns();

		loop(NULL, 1);
		cpu_mask_floats();
		least_ns = smaller_of((double)(os_time_ns() - start_ns), least_ns);
		board->beats++;
	}
	return least_ns;
}

static int build(struct board *board, struct snippet *snippet, struct source *source)
{
	const struct job *job = &board->job;
	int error = assembler_run(&snippet->body, job->text, job->syntax, "--asm");

	if (!error && !snippet->body.size)
		error = fail(TARE_EINVAL, "--asm has no instructions; give some, such as 'nop'");
	if (!error && job->init[0])
		error = assembler_run(&snippet->init, job->init, job->syntax, "--init");
	if (error || (error = map_scratch(&snippet->frame)) ||
	    (error = build_loops(snippet, 1, source)) || board->depth == JOB_CHECK)
		return error;

	board->stage = STAGE_TIMING;

	double copy_ns = try_loop(board, source->loop) - try_loop(board, source->baseline);
	double most = smaller_of(COPIES_BYTES / (double)snippet->body.size,
				 MAX_COPIES_NS / larger_of(copy_ns, 1));
	uint32_t copies = 1;

	/* A power of two, so that runs mostly agree on it. */
	while (copies < MAX_COPIES && 2 * copies <= most)
		copies *= 2;
	board->stage = STAGE_LOADING;
	return copies > 1 ? build_loops(snippet, copies, source) : 0;
}

int snippet_load(struct board *board, struct source *source)
{
	struct snippet snippet = { 0 };
	int error = build(board, &snippet, source);

	free(snippet.init.bytes);
	free(snippet.body.bytes);
	return error;
}
