#include "oracle.h"

#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100
#define STORM_PERIOD_US 100

void run_stepped(void (*function)(void));
extern const uint8_t stepping_begins[], stepping_ends[];

struct instruction {
	enum {
		PLAIN,
		PUSHF,
		REPEATED,
		CONDITIONAL,
		JUMP,
		CALL
	} kind;
	const uint8_t *next; /* for a conditional branch */
};

static struct {
	const struct subject *subject;
	int64_t *counts;
	const uint8_t *pc;
	greg_t rcx;
} stepper;

volatile sig_atomic_t storm_signals;

static bool is_prefix(uint8_t byte)
{
	return (byte & 0xf0) == 0x40 ||
	       (byte && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", byte));
}

static struct instruction classify(const uint8_t *code)
{
	bool repeats = false;

	for (; is_prefix(*code); code++)
		repeats |= *code == 0xf2 || *code == 0xf3;

	uint8_t opcode = code[0];
	uint8_t extension = code[1] >> 3 & 7;

	if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0) /* jcc, loop, jrcxz */
		return (struct instruction){ CONDITIONAL, code + 2 };
	if (opcode == 0x0f && (code[1] & 0xf0) == 0x80)
		return (struct instruction){ CONDITIONAL, code + 6 };
	if (opcode == 0xe8 || (opcode == 0xff && extension == 2))
		return (struct instruction){ CALL, NULL };
	if (opcode == 0xe9 || opcode == 0xeb || opcode == 0xc2 || opcode == 0xc3 ||
	    (opcode == 0xff && extension == 4))
		return (struct instruction){ JUMP, NULL };
	if (repeats && opcode >= 0xa4 && opcode <= 0xaf)
		return (struct instruction){ REPEATED, NULL };
	return (struct instruction){ opcode == 0x9c ? PUSHF : PLAIN, NULL };
}

static void count_accesses(int64_t times)
{
	const struct subject *subject = stepper.subject;

	if (stepper.pc == stepping_begins) {
		stepper.counts[STORES]++;
	} else if (subject->accesses) {
		struct accesses accesses =
			subject->accesses[(uintptr_t)stepper.pc - (uintptr_t)subject->function];

		stepper.counts[LOADS] += times * accesses.loads;
		stepper.counts[STORES] += times * accesses.stores;
	}
}

/* The instruction at stepper.pc has just run, or has done some elements if it is a rep. */
static void on_step(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uint8_t *pc = (const uint8_t *)registers[REG_RIP];
	struct instruction done = classify(stepper.pc);
	int64_t *counts = stepper.counts;

	(void)number;
	(void)info;
	counts[INSTRUCTIONS] += done.kind != REPEATED || pc != stepper.pc;
	counts[BRANCHES] += done.kind >= CONDITIONAL;
	counts[TAKEN_BRANCHES] += done.kind >= CONDITIONAL && pc != done.next;
	counts[CONDITIONAL_BRANCHES] += done.kind == CONDITIONAL;
	counts[CALLS] += done.kind == CALL;
	count_accesses(done.kind == REPEATED ? stepper.rcx - registers[REG_RCX] : 1);

	/* The subject must neither see the trap flag nor clear it. */
	if (done.kind == PUSHF)
		*(greg_t *)registers[REG_RSP] &= ~TRAP_FLAG;
	registers[REG_EFL] |= TRAP_FLAG;
	if (pc == stepping_ends)
		registers[REG_EFL] &= ~TRAP_FLAG;
	stepper.pc = pc;
	stepper.rcx = registers[REG_RCX];
}

static void provide_signal_stack(void)
{
	static char memory[1 << 17];

	assert_int_equal(
		sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) }, NULL), 0);
}

void oracle_count(const struct subject *subject, int64_t counts[EXACT_EVENT_COUNT])
{
	memset(counts, 0, EXACT_EVENT_COUNT * sizeof(*counts));
	stepper.subject = subject;
	stepper.counts = counts;
	stepper.pc = stepping_begins;
	provide_signal_stack();
	handle_signal(SIGTRAP, on_step, SA_ONSTACK);
	run_stepped(subject->function);
}

static void set_alarm(suseconds_t delay_us)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = delay_us }, NULL);
}

/* Each signal asks for the next, so that even a slow machine gets on between them. */
static void on_alarm(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	(void)context;
	storm_signals++;
	set_alarm(STORM_PERIOD_US);
}

void storm_start(int flags)
{
	storm_signals = 0;
	provide_signal_stack();
	handle_signal(SIGALRM, on_alarm, flags | SA_RESTART);
	set_alarm(STORM_PERIOD_US);
}

void storm_stop(void)
{
	signal(SIGALRM, SIG_IGN);
	set_alarm(0);
}
