/* Acts on the stand-in machine, for the command's tests. The words are done in order. */
#include "stand_in.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

static bool move_to(size_t cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return !sched_setaffinity(0, sizeof(cpus), &cpus);
}

static bool act(const char *word, const char *value)
{
	uint64_t number = strtoull(value, NULL, 0);

	if (!strcmp(word, "create"))
		stand_in_create(value);
	else if (!strcmp(word, "guest"))
		stand_in_become_guest();
	else if (!strcmp(word, "user"))
		stand_in_retire(MODEL_BRANCHES, number, 3);
	else if (!strcmp(word, "kernel"))
		stand_in_retire(MODEL_BRANCHES, number, 0);
	else if (!strcmp(word, "zero"))
		model_wrmsr(stand_in_cpu((uint32_t)sched_getcpu()), (uint32_t)number, 0);
	else if (!strcmp(word, "cpu"))
		return move_to(number);
	else
		return !strcmp(word, "untouched") && stand_in_is_untouched() == (number != 0);
	return true;
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2)
		if (!act(argv[i], argv[i + 1]))
			return 1;
	return 0;
}
