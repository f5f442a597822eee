/* What users write: text that may be no UTF-8, and flags. */
#include "base/flags.h"
#include "base/text.h"

#include <getopt.h>
#include <setjmp.h>

#include <cmocka.h>

/* The bounds are those of table 3-7 in the Unicode standard. */
static void only_well_formed_utf8_is_shown_as_it_is(void **state)
{
	static const char *const cases[][2] = {
		{ "\xc2\xa0\xdf\xbf\xe0\xa0\x80\xed\x9f\xbf\xf0\x90\x80\x80\xf4\x8f\xbf\xbf",
		  NULL },
		{ "\xc1\xbf", "\\xc1\\xbf" },
		{ "\xe0\x9f\xbf", "\\xe0\\x9f\\xbf" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
		{ "\xf0\x8f\xbf\xbf", "\\xf0\\x8f\\xbf\\xbf" },
		{ "\xc3\xa9\xf4\x90\x80\x80\xc3\xa9", "\xc3\xa9\\xf4\\x90\\x80\\x80\xc3\xa9" },
		{ "\xf8\x88\x80\x80\x80", "\\xf8\\x88\\x80\\x80\\x80" },
		{ "\xc3\xa9\xc2\x9b\xc3\xa9", "\xc3\xa9\\xc2\\x9b\xc3\xa9" },
		{ "caf\xe9 \xe2\x82", "caf\\xe9 \\xe2\\x82" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
		struct text text = { 0 };

		text_add_visible(&text, cases[i][0]);
		assert_string_equal(text.data, cases[i][1] ? cases[i][1] : cases[i][0]);
		text_free(&text);
	}
}

static void a_long_string_is_checked_to_its_end(void **state)
{
	struct text text = { 0 };

	(void)state;
	for (int i = 0; i < 1000; i++)
		text_add(&text, "\xe2\x82\xac");
	text_add(&text, "\xff");
	assert_int_equal(text_visible_width(text.data), 1000 + sizeof("\\xff") - 1);
	text_free(&text);
}

static struct flag_reader reader;

static int read_flag(const char *word, const char *next)
{
	static const struct flag flags[] = { { "--list", 'l', FLAG_PLAIN },
					     { "--output", 'o', FLAG_WITH_VALUE },
					     { "--list-all", 0, FLAG_MAY_HAVE_VALUE } };
	static char *words[3];

	words[0] = (char *)word;
	words[1] = (char *)next;
	reader = (struct flag_reader){ "x", flags, ARRAY_COUNT(flags), words, NULL };
	return flags_next(&reader);
}

static void a_value_is_joined_or_follows(void **state)
{
	static const char *const ways[][2] = {
		{ "--output=-a" }, { "--output", "-a" }, { "-o-a" }, { "-o", "-a" }
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_COUNT(ways); i++) {
		assert_int_equal(read_flag(ways[i][0], ways[i][1]), 1);
		assert_string_equal(reader.value, "-a");
		assert_null(*reader.words);
	}
	assert_int_equal(read_flag("--list-all", "a"), 2);
	assert_null(reader.value);
	assert_int_equal(read_flag("--list", NULL), 0);
}

static void only_whole_flags_are_taken(void **state)
{
	static const char *const cases[][2] = {
		{ "--out", "unknown flag '--out'; did you mean '--output'?" },
		{ "-ll", "unknown flag '-ll'; see 'tare x --help'" },
		{ "-xl", "unknown flag '-xl'; see 'tare x --help'" },
		{ "-:", "unknown flag '-:'; see 'tare x --help'" },
		{ "--=1", "unknown flag '--'; see 'tare x --help'" },
		{ "--list=1", "--list takes no value; leave out '=1'" },
		{ "-o", "-o needs a value; see 'tare x --help'" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
		assert_int_equal(read_flag(cases[i][0], "--"), TARE_EINVAL);
		assert_string_equal(tare_last_error(), cases[i][1]);
	}
}

static void a_program_goes_on_with_its_own_getopt(void **state)
{
	char *words[] = { (char *)"program", (char *)"-ab1", (char *)"file", (char *)"-a", NULL };

	(void)state;
	assert_int_equal(read_flag("-oz", NULL), 1);
	assert_int_equal(getopt(4, words, "+ab:"), 'a');
	assert_int_equal(read_flag("-oz", NULL), 1);
	assert_int_equal(getopt(4, words, "+ab:"), 'b');
	assert_int_equal(read_flag("-oz", NULL), 1);
	assert_string_equal(optarg, "1");
	assert_int_equal(getopt(4, words, "+ab:"), -1);
	assert_int_equal(opterr, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_well_formed_utf8_is_shown_as_it_is),
		cmocka_unit_test(a_long_string_is_checked_to_its_end),
		cmocka_unit_test(a_value_is_joined_or_follows),
		cmocka_unit_test(only_whole_flags_are_taken),
		cmocka_unit_test(a_program_goes_on_with_its_own_getopt),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
