/* Handlers see the program's own RIP, registers and si_addr. */
#include "faults.inc"

	SPACE(closed, PAGE)
_start:	.irp signal, SIGSEGV, SIGILL, SIGFPE
	HANDLE(\signal, on_fault, 0)
	.endr
	SYS3(mprotect, AT(closed), PAGE, PROT_NONE)
	FAULT(SIGSEGV, 0x100, mov rcx, [rax])
	FAULT(SIGSEGV, 0x101, add [rcx], rax)
	FAULT(SIGSEGV, 0x100, push Q(rax))
	FAULT(SIGSEGV, 0x100, call [rax])
	FAULT(SIGSEGV, 0x101, jmp [rcx])
	FAULT(SIGSEGV, 0x106, rep stosb)
	FAULT(SIGSEGV, AT(closed), mov rax, [AT(closed)])
	FAULT(SIGSEGV, AT(closed), add [AT(closed)], rsi)
	FAULT(SIGSEGV, AT(closed), call [AT(closed)])
	FAULT(SIGSEGV, AT(closed), jmp [AT(closed)])
	FAULT(SIGSEGV, 0, hlt)
	FAULT(SIGILL, AT(97f), ud2)
	FAULT(SIGILL, AT(97f), .byte 0x06)	/* push es, which 64-bit mode lacks */
	FAULT(SIGFPE, AT(97f), div rcx)	/* rdx is above rcx: it overflows */
	EXIT
	FAULT_HANDLER
	LEDGER(main)
