/* Code that has run faults once its page is no longer executable, or is gone. */
#include "faults.inc"

#define NOW_FAULTS I lea r12, [AT(page)]; I mov r13, r12; expect_fault SIGSEGV; J jmp page; RESUME
	SPACE(page, PAGE)
_start:	HANDLE(SIGSEGV, on_fault, 0)
	S mov byte ptr [AT(page)], 0xc3
	SYS3(mprotect, AT(page), PAGE, RX)
	C call page; R
	SYS3(mprotect, AT(page), PAGE, PROT_READ)
	NOW_FAULTS
	SYS3(mprotect, AT(page), PAGE, RWX)
	C call page; R
	SYS2(munmap, AT(page), PAGE)
	NOW_FAULTS
	EXIT
	FAULT_HANDLER
	LEDGER(main)
