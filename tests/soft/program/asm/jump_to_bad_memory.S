/* A jump to unmapped or non-executable memory retires, and the fault is at its target. */
#include "faults.inc"

#define JUMP_FAULTS(target) I lea r12, [target]; I mov r13, r12; expect_fault SIGSEGV
	DATA(not_code, ret)
	SPACE(pages, 2 * PAGE)
_start:	HANDLE(SIGSEGV, on_fault, 0)
	JUMP_FAULTS(0); J jmp r12; RESUME
	JUMP_FAULTS(0x5000); J jmp r12; RESUME
	JUMP_FAULTS(AT(not_code)); J jmp r12; RESUME
	JUMP_FAULTS(AT(not_code)); J jmp not_code; RESUME
	JUMP_FAULTS(rsp); J jmp r12; RESUME

	/* Two nops, and then a mov whose operand lies in a page that cannot be executed. */
	S mov D(AT(pages) + PAGE - 4), 0x00b89090
	SYS3(mprotect, AT(pages), PAGE, RX)
	I lea r12, [AT(pages) + PAGE - 2]
	I lea r13, [AT(pages) + PAGE]
	expect_fault SIGSEGV
	J jmp pages + PAGE - 4; I ; I
	RESUME
	EXIT
	FAULT_HANDLER
	LEDGER(main)
