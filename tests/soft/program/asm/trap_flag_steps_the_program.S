/* A program that sets the trap flag gets one SIGTRAP after each of its own instructions. */
#include "signals.inc"

#define TRAP_FLAG 0x100
#define STEPS 7
_start:	HANDLE(SIGTRAP, handler, 0)
	S pushfq
	M or D(rsp), TRAP_FLAG
	L popfq
	I nop
	J jmp 1f
1:	C call leaf
	S pushfq
	M and D(rsp), ~TRAP_FLAG
	L popfq
	EQ_MEM(Q(AT(runs)), STEPS)
	EXIT
leaf:	R ret

	TIMES(STEPS)
handler:
	L mov rax, [rdx + UC_RIP]
	EQ_MEM([rsi + INFO_ADDRESS], rax)
	I lea rcx, [AT(_start)]
	I sub rax, rcx
	I cmp rax, offset handler - _start
	FAIL_IF(ae)
	M inc Q(AT(runs))
	RETURN
	LEDGER(main)
