/* Only handlers that ask for it run on the alternate stack, which sigaltstack describes. */
#include "signals.inc"

#define STACK_STATE_IS(flags) SYS2(sigaltstack, 0, AT(seen)); EQ_MEM(D(AT(seen) + 8), flags)
#define DEPTH_IN_ALTERNATE I lea rcx, [AT(alternate)]; I mov rax, rsp; I sub rax, rcx
	DATA(seen, .quad 0, 0, 0)
_start:	STACK_STATE_IS(SS_DISABLE)
	USE_ALTERNATE_STACK
	STACK_STATE_IS(0)
	HANDLE(SIGUSR1, on_it, SA_ONSTACK)
	HANDLE(SIGUSR2, off_it, 0)
	RAISE(SIGUSR1)
	RAISE(SIGUSR2)
	EQ_MEM(Q(AT(runs)), 2)
	EXIT

on_it:	DEPTH_IN_ALTERNATE
	I cmp rax, ALTERNATE_BYTES
	FAIL_IF(ae)
	EQ_MEM([rdx + UC_STACK_BASE], rcx)
	STACK_STATE_IS(1)
	SYS2(sigaltstack, AT(stack_record), 0)
	EQ(rax, -EPERM)
	M inc Q(AT(runs))
	RETURN

off_it:	DEPTH_IN_ALTERNATE
	I cmp rax, ALTERNATE_BYTES
	FAIL_IF(b)
	M inc Q(AT(runs))
	RETURN
	LEDGER(main)
