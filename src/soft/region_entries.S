#include "region_entries.h"

#include "asm.inc"
#include "gates.h"

#include <asm/unistd.h>

#define SIG_SETMASK 2
#define MASK_BYTES 8
#define RED_ZONE_BYTES 128

	.section .rodata
	.p2align 3
every_signal:
	.quad -1

/* RSI points to the new mask, and RDX to room for the old one or nowhere. */
.macro SET_MASK
	mov $SIG_SETMASK, %edi
	mov $MASK_BYTES, %r10d
	mov $__NR_rt_sigprocmask, %eax
	syscall
.endm

.macro KEEP operand
	pushq \operand
	.cfi_adjust_cfa_offset 8
.endm

.macro TAKE register
	pop \register
	.cfi_adjust_cfa_offset -8
.endm

/* Each puts its index in R9. */
FUNCTION signal_entries
	.set index, 0
	.rept SIGNAL_ENTRIES
	endbr64
	mov $index, %r9d
	jmp 1f
	.balign SIGNAL_ENTRY_BYTES
	.set index, index + 1
	.endr
1:	lea FRAME_CONTEXT(%rsp), %rax
	cmp %rax, %rdx
	jne 3f
	lea FRAME_INFO(%rsp), %rax
	cmp %rax, %rsi
	jne 3f
LABEL entry_has_frame
	mov %edi, %r8d
	lea every_signal(%rip), %rsi
	lea -8(%rsp), %rdx
	SET_MASK
LABEL entry_has_blocked
	mov %rsp, %rdi
	KEEP (%rdx)
	mov %rsp, %rcx
	KEEP %r8
	/* The kernel clears DF for a handler, but not AC. */
	pushfq
	.cfi_adjust_cfa_offset 8
	push $RFLAGS_DEFAULT
	popfq
	mov %r8d, %esi
	mov %r9d, %edx
	call region_signals_catch
	popfq
	.cfi_adjust_cfa_offset -8
	TAKE %r8
	TAKE %rcx
	test %rax, %rax
	jnz 2f
	ret
	/* The handler starts as if the kernel had called it. */
2:	mov %rax, %r9
	mov %rcx, -8(%rsp)
	lea -8(%rsp), %rsi
	xor %edx, %edx
	SET_MASK
	mov %r8d, %edi
	lea FRAME_INFO(%rsp), %rsi
	lea FRAME_CONTEXT(%rsp), %rdx
	jmp *%r9
	/* A handler is chaining to the one before it, which it learnt of by a raw system call. */
3:	mov %r9d, %ecx
	jmp region_actions_chain
END signal_entries

/* DW_CFA_expression: the register is in the context at RSP, in this slot. */
.macro CFI_IN_CONTEXT dwarf_register, slot
	.cfi_escape 0x10, \dwarf_register, 3, 0x77, ((CONTEXT_REGISTERS + 8 * (\slot)) & 0x7f) | 0x80, \
		(CONTEXT_REGISTERS + 8 * (\slot)) >> 7
.endm

/* Unwinders take this for a signal frame, as they do libc's restorer. */
.macro RESTORER name
	.text
	.cfi_startproc simple
	.cfi_signal_frame
	/* DW_CFA_def_cfa_expression: the saved RSP, in slot 15 */
	.cfi_escape 0x0f, 4, 0x77, ((CONTEXT_REGISTERS + 120) & 0x7f) | 0x80, \
		(CONTEXT_REGISTERS + 120) >> 7, 0x06
	.set slot, 0
	/* R8 to R15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP and RIP */
	.irp dwarf_register, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16
	CFI_IN_CONTEXT \dwarf_register, slot
	.set slot, slot + 1
	.endr
	/* They look up the byte before a return address. */
	nop
	.type \name, @function
	LABEL \name
.endm

RESTORER entry_after_handler
	lea every_signal(%rip), %rsi
	xor %edx, %edx
	SET_MASK
	push $RFLAGS_DEFAULT
	popfq
	mov %rsp, %rdi
	call region_signals_resume
LABEL entry_signal_return
	mov $__NR_rt_sigreturn, %eax
	syscall
END entry_after_handler

FUNCTION entry_load_context
	mov %rdi, %rsp
	jmp entry_signal_return
END entry_load_context

/* Like the system call, it changes only RAX, RCX and R11. */
FUNCTION entry_sigaction
	.cfi_def_cfa_offset 0
	.cfi_register rip, rcx
	endbr64
	lea -RED_ZONE_BYTES(%rsp), %rsp
	.cfi_adjust_cfa_offset RED_ZONE_BYTES
	KEEP %rcx
	.cfi_rel_offset rip, 0
	.irp register, rdi, rsi, rdx, r8, r9, r10, rbp
	KEEP %\register
	.endr
	.cfi_rel_offset rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	and $-16, %rsp
	mov %r10, %rcx
	call region_actions_change
	mov %rbp, %rsp
	.cfi_def_cfa_register rsp
	TAKE %rbp
	.cfi_restore rbp
	.irp register, r10, r9, r8, rdx, rsi, rdi, rcx
	TAKE %\register
	.endr
	.cfi_register rip, rcx
	lea RED_ZONE_BYTES(%rsp), %rsp
	.cfi_adjust_cfa_offset -RED_ZONE_BYTES
	jmp *%rcx
END entry_sigaction
