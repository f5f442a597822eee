/* Code that is written, rewritten, loaded and unloaded is counted as it is when it runs. */
#include "counting.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_BYTES 4096u
#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)
#define RWX (RW | PROT_EXEC)

/* Enough that the few branches of the test's own code cannot be mistaken for a loop. */
#define MANY 100000u
#define SLACK 1000u

static uint8_t *map_pages(uint32_t count, int protection)
{
	void *pages =
		mmap(NULL, count * PAGE_BYTES, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(pages, MAP_FAILED);
	return pages;
}

/* mov eax, passes; mov ecx, eax; again: dec ecx; jnz again; ret */
static void write_loop(uint8_t *code, uint32_t passes)
{
	static const uint8_t loop[] = {
		0xb8, 0, 0, 0, 0, 0x89, 0xc1, 0xff, 0xc9, 0x75, 0xfc, 0xc3
	};

	memcpy(code, loop, sizeof(loop));
	memcpy(code + 1, &passes, sizeof(passes));
}

static uint32_t call(const void *code)
{
	return ((uint32_t(*)(void))(uintptr_t)code)();
}

static void assert_loops(tare *set, const void *code, uint32_t passes)
{
	tare_begin(set);
	uint32_t result = call(code);
	tare_end();
	assert_int_equal(result, passes);
	assert_int_equal(last_exact(set, CONDITIONAL_BRANCHES), passes);
}

static void rewrite_in_place(uint8_t *code, uint32_t passes)
{
	write_loop(code, passes);
}

static void rewrite_while_not_executable(uint8_t *code, uint32_t passes)
{
	mprotect(code, PAGE_BYTES, RW);
	write_loop(code, passes);
	mprotect(code, PAGE_BYTES, RX);
}

static void rewrite_in_a_new_mapping(uint8_t *code, uint32_t passes)
{
	munmap(code, PAGE_BYTES);
	if (mmap(code, PAGE_BYTES, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == code)
		rewrite_while_not_executable(code, passes);
}

static void assert_follows(tare *set, uint8_t *code, void (*rewrite)(uint8_t *, uint32_t))
{
	uint32_t sum = 0;

	for (uint32_t passes = 1; passes <= 4; passes++) {
		rewrite(code, passes);
		assert_loops(set, code, passes);
		assert_loops(set, code, passes);
	}
	tare_begin(set);
	for (uint32_t i = 1; i <= 4; i++) {
		rewrite(code, i * MANY);
		sum += call(code);
	}
	tare_end();
	assert_int_equal(sum, 10 * MANY);
	assert_in_range(last_exact(set, CONDITIONAL_BRANCHES), sum, sum + SLACK);
}

static void writable_code_is_rewritten(void **state)
{
	assert_follows(*state, map_pages(1, RWX), rewrite_in_place);
}

static void code_that_is_never_writable_and_executable_is_rewritten(void **state)
{
	assert_follows(*state, map_pages(1, RX), rewrite_while_not_executable);
}

static void code_is_unmapped_and_mapped_again(void **state)
{
	assert_follows(*state, map_pages(1, RX), rewrite_in_a_new_mapping);
}

/* A page of the program's own text. */
extern uint8_t text_page[];
__asm__(".pushsection .text\n.p2align 12\ntext_page: .fill 4096, 1, 0xc3\n.popsection");

static void program_text_is_patched(void **state)
{
	assert_follows(*state, text_page, rewrite_while_not_executable);
}

/* Between the two calls there is neither a marker nor a system call. */
static void assert_follows_view(tare *set, const uint8_t *code, uint8_t *view)
{
	write_loop(view, MANY);
	tare_begin(set);
	uint32_t sum = call(code);
	write_loop(view, 2 * MANY);
	sum += call(code);
	tare_end();
	assert_int_equal(sum, 3 * MANY);
	assert_in_range(last_exact(set, CONDITIONAL_BRANCHES), sum, sum + SLACK);
}

static int make_file(const char *header)
{
	int fd = memfd_create("code", 0);

	assert_int_equal(ftruncate(fd, PAGE_BYTES), 0);
	assert_int_equal(write(fd, header, 4), 4);
	return fd;
}

static void file_is_rewritten_through_a_shared_view(void **state)
{
	static const char *const headers[] = { "none", "\177ELF" };

	for (size_t i = 0; i < 2; i++) {
		int fd = make_file(headers[i]);
		const uint8_t *code = mmap(NULL, PAGE_BYTES, RX, MAP_PRIVATE, fd, 0);
		uint8_t *view = mmap(NULL, PAGE_BYTES, RW, MAP_SHARED, fd, 0);

		assert_follows_view(*state, code + 64, view + 64);
	}
}

static void view_of_a_library_is_made_in_a_region(void **state)
{
	int fd = make_file("\177ELF");
	const uint8_t *code = mmap(NULL, PAGE_BYTES, RX, MAP_PRIVATE, fd, 0);
	uint8_t loop[16];

	write_loop(loop, 1);
	assert_int_equal(pwrite(fd, loop, 12, 64), 12);
	assert_loops(*state, code + 64, 1);
	tare_begin(*state);
	uint8_t *view = mmap(NULL, PAGE_BYTES, RW, MAP_SHARED, fd, 0);
	uint32_t sum = call(code + 64);
	write_loop(view + 64, MANY);
	sum += call(code + 64);
	tare_end();
	assert_int_equal(sum, MANY + 1);
}

static void instruction_straddles_two_pages(void **state)
{
	uint8_t *pages = map_pages(2, RWX);

	for (uint32_t before = 1; before < 12; before++) {
		uint8_t *code = pages + PAGE_BYTES - before;

		assert_int_equal(mprotect(pages, 2 * PAGE_BYTES, RWX), 0);
		assert_follows(*state, code, rewrite_in_place);
		/* Only the top bytes of the number differ, and they may be in the second page. */
		for (uint32_t passes = 7; passes < 0x30000; passes += 0x10000) {
			assert_int_equal(mprotect(pages, 2 * PAGE_BYTES, RW), 0);
			write_loop(code, passes);
			assert_int_equal(mprotect(pages, 2 * PAGE_BYTES, RX), 0);
			assert_loops(*state, code, passes);
		}
	}
}

static void code_ends_just_before_an_unreadable_page(void **state)
{
	uint8_t *pages = map_pages(2, RWX);
	uint8_t *code = pages + PAGE_BYTES - 12;

	assert_int_equal(mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_NONE), 0);
	assert_follows(*state, code, rewrite_in_place);
}

static void instruction_rewrites_the_next_one(void **state)
{
	/* inc byte [rip + 1]; mov eax, 0; ret */
	static const uint8_t counter[] = { 0xfe, 0x05, 1, 0, 0, 0, 0xb8, 0, 0, 0, 0, 0xc3 };
	const uint8_t *code = memcpy(map_pages(1, RWX), counter, sizeof(counter));

	for (uint32_t expected = 1; expected <= 3; expected++) {
		tare_begin(*state);
		uint32_t result = call(code);
		tare_end();
		assert_int_equal(result, expected);
		assert_int_equal(last_exact(*state, BRANCHES), 2);
	}
}

static const char *const plugins[] = { PLUGIN_100, PLUGIN_200 };

static void assert_same_address(const void *const functions[2])
{
	if (functions[0] != functions[1])
		SKIP_BECAUSE("the second library was not loaded where the first had been");
}

static void library_is_replaced_between_regions(void **state)
{
	const void *functions[2];

	for (uint32_t i = 0; i < 4; i++) {
		void *library = dlopen(plugins[i % 2], RTLD_NOW);

		assert_non_null(library);
		functions[i % 2] = dlsym(library, "plugin_run");
		assert_loops(*state, functions[i % 2], 100 + i % 2 * 100);
		dlclose(library);
	}
	assert_same_address(functions);
}

static void library_is_replaced_within_a_region(void **state)
{
	const void *functions[2];
	uint32_t sum = 0;

	tare_begin(*state);
	for (uint32_t i = 0; i < 4; i++) {
		void *library = dlopen(plugins[i % 2], RTLD_LAZY);

		functions[i % 2] = dlsym(library, "plugin_run");
		sum += call(functions[i % 2]);
		dlclose(library);
	}
	tare_end();
	assert_int_equal(sum, 600);
	assert_true(last_exact(*state, CONDITIONAL_BRANCHES) > sum);
	assert_same_address(functions);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH_SET(writable_code_is_rewritten),
		TEST_WITH_SET(code_that_is_never_writable_and_executable_is_rewritten),
		TEST_WITH_SET(code_is_unmapped_and_mapped_again),
		TEST_WITH_SET(program_text_is_patched),
		TEST_WITH_SET(file_is_rewritten_through_a_shared_view),
		TEST_WITH_SET(view_of_a_library_is_made_in_a_region),
		TEST_WITH_SET(instruction_straddles_two_pages),
		TEST_WITH_SET(code_ends_just_before_an_unreadable_page),
		TEST_WITH_SET(instruction_rewrites_the_next_one),
		TEST_WITH_SET(library_is_replaced_between_regions),
		TEST_WITH_SET(library_is_replaced_within_a_region),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
