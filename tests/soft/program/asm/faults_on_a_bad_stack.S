/* A call, push or return that faults on the stack leaves rsp where it was. */
#include "faults.inc"

	SPACE(closed, PAGE)
_start:	USE_ALTERNATE_STACK
	HANDLE(SIGSEGV, on_fault, SA_ONSTACK)
	SYS3(mprotect, AT(closed), PAGE, PROT_NONE)
	I lea rsp, [AT(closed) + 64]
	FAULT(SIGSEGV, rsp - 8, call _start)
	FAULT(SIGSEGV, rsp - 8, call r14)
	FAULT(SIGSEGV, rsp - 8, call [AT(saved_rsp)])
	FAULT(SIGSEGV, rsp - 8, push rax)
	FAULT(SIGSEGV, rsp, ret)
	FAULT(SIGSEGV, rsp, ret 16)
	EXIT
	FAULT_HANDLER
	LEDGER(main)
