/* A rep that faults halfway and is resumed is one instruction, and moves each byte once. */
#include "signals.inc"

	SPACE(from, PAGE)
	SPACE(to, 2 * PAGE)
_start:	HANDLE(SIGSEGV, handler, 0)
	SYS3(mprotect, AT(to) + PAGE, PAGE, PROT_READ)
	S mov byte ptr [AT(from) + 299], 9
	I lea rsi, [AT(from)]
	I lea rdi, [AT(to) + PAGE - 100]
	I mov ecx, 300
copy:	I rep movsb; ADD(loads, 300) ADD(stores, 300)
	EQ_MEM(byte ptr [AT(to) + PAGE + 199], 9)
	EXIT

handler:
	I lea rax, [AT(copy)]
	EQ_MEM([rdx + UC_RIP], rax)
	L mov rax, [rdx + UC_RDI]
	L add rax, [rdx + UC_RCX]
	I lea rcx, [AT(to) + PAGE + 200]
	EQ(rax, rcx)
	SYS3(mprotect, AT(to) + PAGE, PAGE, RW)
	RETURN
	LEDGER(main)
