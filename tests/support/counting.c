#include "counting.h"

#include <string.h>
#include <sys/wait.h>

int set_up_set(void **state)
{
	*state = open_set(EXACT_EVENTS, SOFT);
	return 0;
}

int tear_down_set(void **state)
{
	tare_close(*state);
	return 0;
}

tare *open_set(const char *events, const char *options)
{
	tare *set;

	if (tare_open(&set, events, options))
		fail_msg("%s", tare_last_error());
	return set;
}

tare *region_of(tare *set, const char *name)
{
	tare *region;

	if (tare_region(&region, set, name))
		fail_msg("%s", tare_last_error());
	return region;
}

int64_t read_exact(tare *t, uint32_t scope, uint32_t event)
{
	int64_t value;
	uint32_t quality;

	if (tare_read(t, scope, event, &value, &quality))
		fail_msg("%s", tare_last_error());
	assert_int_equal(quality, TARE_EXACT);
	return value;
}

int64_t last_exact(tare *t, uint32_t event)
{
	return read_exact(t, TARE_LAST, event);
}

uint64_t calls_of(tare *t, uint32_t scope)
{
	uint64_t calls = 0;

	assert_int_equal(tare_calls(t, scope, &calls), 0);
	return calls;
}

bool contains(const char *text, const char *words)
{
	if (strstr(text, words))
		return true;
	print_error("\"%s\" is not in \"%s\"\n", words, text);
	return false;
}

bool is_invalid(tare *t, uint32_t event, const char *words)
{
	int64_t value;
	uint32_t quality;

	return tare_read(t, TARE_LAST, event, &value, &quality) == TARE_EINVALID &&
	       value == TARE_NO_VALUE && quality == TARE_INVALID &&
	       contains(tare_last_error(), words);
}

bool counts_exactly(tare *t)
{
	int64_t instructions;

	count_loop(t, 1000);
	return !tare_read(t, TARE_LAST, INSTRUCTIONS, &instructions, NULL) && instructions == 2001;
}

void count_loop(tare *t, uint32_t passes)
{
	tare_begin(t);
	RUN_LOOP(passes);
	tare_end();
}

void handle_signal(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };

	assert_int_equal(sigaction(number, &action, NULL), 0);
}

int wait_for(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}
