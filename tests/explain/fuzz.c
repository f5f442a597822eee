/* The reader explains seeded random and damaged pastes, or refuses them with a message. */
#include "counting.h"

/* The library has a `fail` of its own. */
#undef fail
#include "explain/explain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS 2500u

static const char *const lines[] = {
	"sudo wrmsr -p 1 @ @",
	"wrmsr @ @; rdmsr -f 3:0 @",
	"rdpmc @",
	"wrmsrl(@, @);",
	"wrmsr(@, @, @);",
	"rdmsr(@, x, y);",
	"x = __readmsr(@) | @;",
	"u32 x = @, y[] = { @, @ };",
	"#define M(a, b) ((a) << b) @",
	"#define x @",
	"#if @",
	"#else",
	"#endif",
	"y equ <@>",
	".set x, @",
	"mov ecx, @ ; c",
	"mov eax, @\nmov edx, @\nwrmsr",
	"or ah, @",
	"mov dword ptr [eax + @], @",
	"movl $@, 4(%eax); rdmsr",
	"push @\npop ecx\nrdpmc",
	"mov cr4, eax",
	"a: jnz a\njmp @f\n@@:",
	"db 0fh, 30h",
	"__asm { mov eax, @ __asm wrmsr }",
	"asm volatile(\"movl %0, %%ecx\\n wrmsr\" : \"=A\"(x) : \"c\"(@), \"a\"(@));",
	"void f(u32 x, int hi) {",
	"f(@, &x);",
	"return @;",
	"}",
	"if (@) {",
	"} else",
	"for (x = 0; x < 3; x++)",
	"while (@)",
	"enum e { x = @, y };",
	"*(volatile u32 *)0xfee00340 = @;",
	"pwrite(1, &x, 8, @);",
	"/* @",
	"*/",
	"unchecked MSR access error: WRMSR to @ (tried to write @) at",
	"lvt @\neoi",
	"cr4 @\nring 3\nmode 32",
	"mem32 0x600 @ @ @ @\nmem64 0x610 @ @",
	"retire 300 branches\nretire 2000",
};

static const char *const values[] = {
	"0x186",      "0x187",	   "0xc1",	    "0x4c1",
	"0x309",      "0x38d",	   "0x38f",	    "0x390",
	"0x1d9",      "0x600",	   "0x11",	    "0x3b8",
	"0x36c",      "0x834",	   "0x1b",	    "0x14cf",
	"0x1c0",      "0x39000",   "0xc0010200",    "0xc0010201",
	"0xc0000301", "0x5300c0",  "0x412e41",	    "-1000",
	"0",	      "1",	   "0100",	    "38fh",
	"x",	      "y[1]",	   "M(1, @)",	    "(@ / @)",
	"@ shl @",    "~@",	   "(int)@",	    "$((@))",
	"\"$x\"",     "@ ? @ : @", "GENMASK(@, @)", "0x8000000000000000",
};

static char text[8192];
static size_t length;

/* Each '@' becomes a value. */
static void add(const char *pattern)
{
	for (; *pattern && length < sizeof(text) - 16; pattern++) {
		if (*pattern == '@' && pattern[1] != 'f' && length < sizeof(text) / 2)
			add(values[pick(COUNT_OF(values))]);
		else
			text[length++] = *pattern;
	}
}

static void damage(void)
{
	static const char marks[] = "(){}[],;:\"'#$%*&=-.\\ \n";
	size_t at = pick(length), rest = length - at - 1;

	if (pick(3)) {
		text[at] = pick(8) ? marks[pick(sizeof(marks))] : (char)pick(256);
	} else {
		size_t cut = pick(8) ? pick(rest < 12 ? rest + 1 : 12) : rest;

		memmove(text + at + 1, text + at + 1 + cut, rest - cut);
		length -= cut;
	}
}

static void any_paste_is_explained_or_refused(void **state)
{
	/* Mostly CPUs that libpfm4 has no table for, since loading one is slow. */
	static const char *const profiles[] = { "pentium",  "p6", "pentium4",
						"core-duo", "k8", "core2" };
	size_t mistakes = 0;

	(void)state;
	for (uint32_t round = 0; round < ROUNDS; round++) {
		struct explanation explanation;
		struct model_cpu cpu;

		length = 0;
		for (uint32_t count = 1 + pick(25); count; count--) {
			add(lines[pick(pick(2) ? 4 : COUNT_OF(lines))]);
			add(pick(10) ? "\n" : " ");
		}
		for (uint32_t changes = pick(2) ? pick(12) : 0; changes; changes--)
			damage();
		model_cpu_from_profile(&cpu, pick(8) ? profiles[pick(COUNT_OF(profiles))]
						     : model_profile_name(pick(18)));

		/* On the heap and of its exact size, so that overruns show. */
		char *copy = memcpy(malloc(length), text, length);
		if (explain_text(&explanation, &cpu, copy, length))
			assert_non_null(strstr(tare_last_error(), "paste less"));
		for (size_t i = 0; i < explanation.findings.count; i++) {
			assert_in_range(explanation.findings.items[i].line, 1, length + 1);
			mistakes += explanation.findings.items[i].severity != EXPLAIN_NOTE;
		}
		explain_free(&explanation);
		free(copy);
	}
	assert_true(mistakes > 0);
}

static void a_models_fault_has_its_text(void **state)
{
	struct text message = { 0 };
	struct model_cpu cpu;
	struct model model;

	(void)state;
	model_cpu_from_profile(&cpu, "core2");
	model_init(&model, &cpu);
	assert_int_equal(model_wrmsr(&model, 0x38f, 0x80000000), MODEL_FAULT);
	explain_fault(&message, &model);
	assert_non_null(strstr(message.data, "bit 31"));
	assert_non_null(strstr(message.data, "write 0x100000000"));
	text_free(&message);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_paste_is_explained_or_refused),
		cmocka_unit_test(a_models_fault_has_its_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
