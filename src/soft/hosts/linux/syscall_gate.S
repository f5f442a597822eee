#include "syscall.h"
#include "soft/engine/asm.inc"

#define DWARF_RBX 3

/* Lets debuggers and thread cancellation unwind from the engine into the program. */
.macro CFI_PROGRAM_IS_CALLER
	/* DW_CFA_def_cfa_expression: the saved RSP */
	.cfi_escape 0x0f, 3, 0x73, ENGINE_GPR(4), 0x06
	CFI_KEPT_AT 16, DWARF_RBX, ENGINE_RIP
	CFI_KEPT_AT 3, DWARF_RBX, ENGINE_GPR(3)
	CFI_KEPT_AT 6, DWARF_RBX, ENGINE_GPR(5)
	.irp n, 12, 13, 14, 15
	CFI_KEPT_AT \n, DWARF_RBX, ENGINE_GPR(\n)
	.endr
.endm

/*
 * The call is made on the program's stack, which it does not write: a signal handler that
 * interrupts it runs where it would have, and sigaltstack sees the RSP that it expects.
 */
FUNCTION gate_syscall
LABEL gate_syscall_start
	push %rbx
	push %rbp
	mov %rdi, %rbx
	mov %rsp, %rbp
	CFI_PROGRAM_IS_CALLER
	LOAD_SYSCALL
	LOAD r9, 9
	LOAD rsp, 4
	/* syscall sets RCX, so a handler can tell a call that was rewound from one not yet made. */
	xor %ecx, %ecx
LABEL gate_syscall_check
	cmpl $0, ENGINE_ATTENTION(%rbx)
	jne 1f
LABEL gate_syscall_instruction
	syscall
LABEL gate_syscall_done
	mov %rbp, %rsp
	pop %rbp
	pop %rbx
	ret
1:	mov $SYSCALL_NOT_STARTED, %rax
	jmp gate_syscall_done
LABEL gate_syscall_end
END gate_syscall
