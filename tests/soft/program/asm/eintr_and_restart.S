/* An interrupted read fails with EINTR, or with SA_RESTART executes its syscall again. */
#include "signals.inc"

	DATA(ends, .long 0, 0)
_start:	SYS1(pipe, AT(ends))
	L mov r12d, [AT(ends)]
	L mov r13d, [AT(ends) + 4]
	HANDLE(SIGALRM, interrupts, 0)
	TIMER(150000, 0)
	SYS3(read, r12, AT(runs), 1)
failed:	EQ(rax, -EINTR)
	HANDLE(SIGALRM, feeds, SA_RESTART)
	TIMER(150000, 0)
	SYS3(read, r12, AT(runs), 1); I
done:	EQ(rax, 1)
	EXIT

interrupts:
	I lea rax, [AT(failed)]
	EQ_MEM([rdx + UC_RIP], rax)
	EQ_MEM(Q(rdx + UC_RAX), -EINTR)
	RETURN

feeds:	I lea rax, [AT(done) - 2]
	EQ_MEM([rdx + UC_RIP], rax)
	EQ_MEM(Q(rdx + UC_RAX), __NR_read)
	SYS3(write, r13, AT(runs), 1)
	RETURN
	LEDGER(main)
