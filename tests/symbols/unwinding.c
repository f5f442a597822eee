/* The unwinder on this process's own code: against the C library's, and on stacks of nonsense. */
#include "capture/capture.h"
#include "capture/unwinder.h"

#include "../support/seeded.h"

#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <ucontext.h>
#include <unistd.h>

#include <cmocka.h>

#define MOST_FRAMES 64
#define STACK_WORDS 64u
#define NONSENSE_STACKS 30000

static const struct recording_origin origin = { .space = 1 };
static struct code code;
static struct unwinder *unwinder;

static int add_module(struct dl_phdr_info *module, size_t bytes, void *unused)
{
	(void)bytes, (void)unused;
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &module->dlpi_phdr[i];
		uint64_t start = module->dlpi_addr + segment->p_vaddr;
		const char *path = module->dlpi_name[0] ? module->dlpi_name : "/proc/self/exe";
		const struct recording_item item = { .kind = ITEM_MAPPING,
						     .mapping = { .space = 1,
								  .kind = MAPPING_FILE,
								  .start = start,
								  .end = start + segment->p_memsz,
								  .file_offset = segment->p_offset,
								  .path = path } };

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			code_observe(&code, &item);
	}
	return 0;
}

static int start(void **state)
{
	(void)state;
	code_observe(&code, &(struct recording_item){ ITEM_SPACE, .space.number = 1 });
	dl_iterate_phdr(add_module, NULL);
	return !(unwinder = unwinder_create(&code));
}

static int end(void **state)
{
	(void)state;
	unwinder_destroy(unwinder);
	code_free(&code);
	return 0;
}

static void *expected[MOST_FRAMES];
static int expected_count;
static struct recording_sample found;

/* The sanitizer would not let the stack be read across frames, so the kernel copies it. */
static __attribute__((noinline)) int look_back(const void *a, const void *b)
{
	static char copy[CAPTURE_MAX_STACK_BYTES];
	struct user_stack stack = { .bytes = copy };
	ucontext_t context;

	(void)a, (void)b;
	getcontext(&context);
	expected_count = backtrace(expected, MOST_FRAMES);

	const greg_t *own = context.uc_mcontext.gregs;
	stack.registers[UNWIND_RIP] = (uint64_t)own[REG_RIP];
	stack.registers[UNWIND_RSP] = (uint64_t)own[REG_RSP];
	stack.registers[UNWIND_RBP] = (uint64_t)own[REG_RBP];
	stack.registers[UNWIND_RBX] = (uint64_t)own[REG_RBX];

	int fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	ssize_t bytes = pread(fd, copy, sizeof(copy), own[REG_RSP]);
	close(fd);
	stack.byte_count = bytes > 0 ? (size_t)bytes : 0;
	found = (struct recording_sample){ .origin = origin };
	unwind_sample(unwinder, &stack, &found);
	return 0;
}

static void the_callers_are_those_that_backtrace_finds(void **state)
{
	char letters[] = "ab";

	(void)state;
	qsort(letters, 2, 1, look_back);

	/* Its list begins inside look_back, or inside the sanitizer's own backtrace. */
	int skipped = expected_count - (int)found.chain_count;
	assert_in_range(skipped, 1, 2);
	assert_true(found.chain_count > 4);
	for (uint32_t i = 0; i < found.chain_count; i++)
		assert_int_equal(found.chain[i], (uintptr_t)expected[skipped + (int)i]);
}

static uint64_t nonsense(uint64_t top)
{
	const struct code_space *space = code.spaces.items;
	const struct code_mapping *mapping = &space->mappings.items[pick(space->mappings.count)];
	const uint64_t words[] = { mapping->start + pick(mapping->end - mapping->start),
				   top + pick(STACK_WORDS + 4) * sizeof(uint64_t),
				   top + pick(STACK_WORDS * sizeof(uint64_t)), -(uint64_t)pick(9) };

	return words[pick(2) ? 0 : pick(ARRAY_COUNT(words))];
}

static void nonsense_gives_only_addresses_of_code(void **state)
{
	uint64_t caller_count = 0;

	(void)state;
	for (int round = 0; round < NONSENSE_STACKS; round++) {
		uint64_t top = pick(8) ? UINT64_C(0x7ffc00000000) : -(uint64_t)pick(256);
		uint64_t words[STACK_WORDS];
		struct user_stack stack = { .byte_count = pick(sizeof(words)) };
		struct recording_sample sample = { .origin = origin };
		struct symbols *symbols;

		for (size_t i = 0; i < STACK_WORDS; i++)
			stack.registers[i % UNWIND_REGISTERS] = words[i] = nonsense(top);
		stack.registers[UNWIND_RSP] = top;

		/* To the very size, so that the sanitizer sees a read past the end. */
		void *copy = malloc(stack.byte_count + !stack.byte_count);
		assert_non_null(copy);
		stack.bytes = memcpy(copy, words, stack.byte_count);
		unwind_sample(unwinder, &stack, &sample);
		free(copy);
		for (uint32_t i = 0; i < sample.chain_count; i++)
			assert_true(code_locate(&code, &origin, &(uint64_t){ sample.chain[i] - 1 },
						&symbols));
		caller_count += sample.chain_count;
	}
	assert_true(caller_count > NONSENSE_STACKS / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_callers_are_those_that_backtrace_finds),
		cmocka_unit_test(nonsense_gives_only_addresses_of_code),
	};

	return cmocka_run_group_tests(tests, start, end);
}
