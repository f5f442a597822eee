/* Reading or running a mapping beyond the end of its file raises SIGBUS. */
#include "faults.inc"

	DATA(name, .asciz "empty")
	SPACE(page, PAGE)
_start:	HANDLE(SIGBUS, on_fault, 0)
	SYS2(memfd_create, AT(name), 0)
	I mov r8, rax
	SYS4(mmap, AT(page), PAGE, RX, MAP_PRIVATE | MAP_FIXED)
	FAULT(SIGBUS, AT(page), mov rax, [AT(page)])
	I mov r12, r13
	expect_fault SIGBUS
	J jmp page
	RESUME
	EXIT
	FAULT_HANDLER
	LEDGER(main)
