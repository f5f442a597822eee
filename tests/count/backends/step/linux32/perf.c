/*
 * Whether tare's own share comes off exactly on a PMU, on i386. The stand-in's counters are driven
 * by the trap flag, so they see every instruction of the markers.
 */
#include "checks.h"
#include "count/backends/step/instruction.h"
#include "stand_in.h"

#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100
#define SKIPPED 77

static volatile bool is_stepping;

static void count_step(int number, siginfo_t *signal, void *context)
{
	static enum instruction_kind kind;
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)number, (void)signal;
	stand_in_retire(kind >= INSTRUCTION_CONDITIONAL && kind <= INSTRUCTION_RETURN);
	kind = instruction_decode((const uint8_t *)registers[REG_EIP], MAX_INSTRUCTION_BYTES, 0,
				  false)
		       .kind;
	registers[REG_EFL] =
		is_stepping ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
}

/* As Pascal calls them: the argument is dropped at once, and tare_end is reached by a stub. */
void by_plain_calls(tare *set);
__asm__(".pushsection .text\n"
	"by_plain_calls:\n"
	"	pushl 4(%esp)\n"
	"	call tare_begin\n"
	"	add $4, %esp\n"
	"	mov $1000, %ecx\n"
	"1:	dec %ecx\n"
	"	jnz 1b\n"
	"	call 2f\n"
	"	ret\n"
	"2:	jmp tare_end\n"
	".popsection\n");

static void by_macros(tare *set)
{
	tare_begin(set);
	RUN_LOOP(1000);
	tare_end();
}

static void check_loop(tare *set, void (*region)(tare *))
{
	int64_t instructions = 0, branches = 0;

	is_stepping = true;
	raise(SIGTRAP);
	region(set);
	is_stepping = false;
	CHECK(!tare_read(set, TARE_LAST, 0, &instructions, NULL));
	CHECK(!tare_read(set, TARE_LAST, 1, &branches, NULL));
	CHECK_EQUAL(instructions, 2001);
	CHECK_EQUAL(branches, 1000);
}

int main(void)
{
	if (!stand_in_can_trap()) {
		puts("skipped: rdpmc does not fault here, so it cannot be stood in for");
		return SKIPPED;
	}
	sigaction(SIGTRAP,
		  &(struct sigaction){ .sa_sigaction = count_step, .sa_flags = SA_SIGINFO }, NULL);
	stand_in_reset();

	tare *set = open_set("instructions,branches", "backend=perf");
	check_loop(set, by_macros);
	check_loop(set, by_plain_calls);
	CHECK(stand_in.rdpmc_count);
	return checks_finish();
}
