/* The ring-0 core as an ordinary program, on the real instructions. Usage: run_core count|bts|lbr
 */
#include "loop.h"
#include "pmu/pmu.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BRANCHES 2000u

/* It takes the branches in `expected`, with the first of them 999 times. */
__asm__(".text\n"
	"traced:     mov $1000, %ecx\n"
	"head:       dec %ecx\n"
	"back:       jnz head\n"
	"call_site:  call leaf\n"
	"after_call: lea landing(%rip), %rax\n"
	"jump_site:  jmp *%rax\n"
	"leaf:       ret\n"
	"landing:    ret\n");

void traced(void *unused);
extern const char head[], back[], call_site[], after_call[], jump_site[], leaf[], landing[];

static const char *const expected[][2] = {
	{ back, head }, { call_site, leaf }, { leaf, after_call }, { jump_site, landing }
};

static struct pmu_port port;
static struct pmu_caps caps;
static struct pmu_request request;
static struct pmu_plan plan;
static struct pmu_session session;
static struct pmu_branch branches[MAX_BRANCHES];
static uint32_t branch_count;

static int check(int result)
{
	if (result < 0) {
		puts(pmu_error_text(result));
		exit(1);
	}
	return result;
}

static void start(const char *events)
{
	check(pmu_parse_events(&request, events));
	check(pmu_plan(&plan, &caps, &request));
	check(pmu_start(&session, &port, &plan));
}

static void run_loop(void *unused)
{
	(void)unused;
	RUN_LOOP(1000);
}

static void count(const char *events)
{
	request.flags = caps.features & PMU_HAS_USER_RDPMC ? PMU_USER_RDPMC : 0;
	start(events);
	pmu_begin(&session);
	check(pmu_end(&session));
	printf("%" PRId64 " ", session.counts[0]);
	check(pmu_measure(&session, run_loop, NULL));
	printf("%" PRId64 " %" PRId64 "\n", session.counts[0], session.counts[1]);
	check(pmu_stop(&session));
}

static void keep_branch(void *context, const struct pmu_branch *branch)
{
	(void)context;
	if (branch_count < MAX_BRANCHES)
		branches[branch_count++] = *branch;
}

/* Prints a letter for each branch that starts within `traced`: its row in `expected`, or '?'. */
static void print_branches(void)
{
	for (uint32_t i = 0; i < branch_count; i++) {
		int letter = '?';

		if (branches[i].from < (uintptr_t)head || branches[i].from >= (uintptr_t)landing)
			continue;
		for (int row = 0; row < 4; row++)
			if (branches[i].from == (uintptr_t)expected[row][0] &&
			    branches[i].to == (uintptr_t)expected[row][1])
				letter = 'a' + row;
		putchar(letter);
	}
	putchar('\n');
}

static void trace(bool by_lbr)
{
	static _Alignas(PMU_BTS_ALIGNMENT) uint8_t memory[MAX_BRANCHES * sizeof(*branches)];

	request.lbr.is_wanted = by_lbr;
	request.lbr.kinds = by_lbr ? PMU_LBR_INDIRECT_JUMP : 0;
	if (!by_lbr)
		request.bts = (struct pmu_bts_request){ PMU_BTS_CIRCULAR, 0, memory, sizeof(memory),
							keep_branch };
	start("");
	traced(NULL);
	if (by_lbr)
		branch_count = (uint32_t)check(pmu_lbr_read(&session, branches));
	check(pmu_stop(&session));
	print_branches();
}

int main(int argc, char **argv)
{
	pmu_native_port(&port, NULL);
	check(pmu_probe(&caps, &port));
	if (argc == 3 && !strcmp(argv[1], "count"))
		count(argv[2]);
	else
		trace(argc == 2 && !strcmp(argv[1], "lbr"));
	return 0;
}
