#include "entries.h"

#include "soft/engine/asm.inc"
#include "soft/engine/gates.h"

#include <asm/unistd.h>

#define SIG_SETMASK 2
#define MASK_BYTES 8
#define RED_ZONE_BYTES 128
#define PAGE_BYTES 4096
#define DWARF_RSP 7
/* The kernel never gives this mask, which has SIGKILL in it. */
#define NOT_BLOCKED (-1)
/* Of a struct sigcontext, in which the registers have slots of 8 bytes. */
#define SLOT_OF_RSP 15
#define SLOT_OF_RIP 16
#define IN_CONTEXT(slot) (CONTEXT_REGISTERS + 8 * (slot))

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

/* Changes RAX. */
.macro JUMP_IF_BETWEEN register, start, end, target
	lea \start(%rip), %rax
	cmp %rax, \register
	jb .Loutside\@
	lea \end(%rip), %rax
	cmp %rax, \register
	jb \target
.Loutside\@:
.endm

/*
 * A first look at the context in RDX, which uses no stack. It spares the threads that are in no
 * region two system calls for each signal; find_region has the last word.
 */
.macro JUMP_IF_NEAR_ENGINE target
	mov IN_CONTEXT(SLOT_OF_RIP)(%rdx), %r10
	mov IN_CONTEXT(SLOT_OF_RSP)(%rdx), %r11
	JUMP_IF_BETWEEN %r10, signal_entries, entry_has_blocked, \target
	JUMP_IF_BETWEEN %r10, gate_enter_engine, gate_resume_end, \target
	JUMP_IF_BETWEEN %r10, gate_syscall, gate_syscall_end, \target
	mov registry_first(%rip), %rcx
.Lnext\@:
	jrcxz .Lnone\@
	.irp register, r10, r11
	mov %\register, %rax
	sub REGISTRATION_START(%rcx), %rax
	cmp REGISTRATION_BYTES(%rcx), %rax
	jb \target
	.endr
	mov %r10, %rax
	sub REGISTRATION_CLONE_STUBS(%rcx), %rax
	cmp $PAGE_BYTES, %rax
	jb \target
	mov REGISTRATION_NEXT(%rcx), %rcx
	jmp .Lnext\@
.Lnone\@:
.endm

/* Each puts its index in R9. */
FUNCTION signal_entries
	.set index, 0
	.rept SIGNAL_ENTRIES
	endbr64
	mov $index, %r9d
	jmp .Lcommon
	.balign SIGNAL_ENTRY_BYTES
	.set index, index + 1
	.endr
.Lcommon:
	lea FRAME_CONTEXT(%rsp), %rax
	cmp %rax, %rdx
	jne .Lchained
	lea FRAME_INFO(%rsp), %rax
	cmp %rax, %rsi
	jne .Lchained
LABEL entry_has_frame
	mov %edi, %r8d
	JUMP_IF_NEAR_ENGINE .Lblock
	movq $NOT_BLOCKED, -8(%rsp)
	jmp entry_has_blocked
.Lblock:
	lea every_signal(%rip), %rsi
	lea -8(%rsp), %rdx
	SET_MASK
LABEL entry_has_blocked
	mov %rsp, %rdi
	KEEP -8(%rsp)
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
	jnz .Lrun_handler
	ret
/* The handler starts as if the kernel had called it. */
.Lrun_handler:
	mov %rax, %r9
	cmp $NOT_BLOCKED, %rcx
	je .Lhas_mask
	mov %rcx, -8(%rsp)
	lea -8(%rsp), %rsi
	xor %edx, %edx
	SET_MASK
.Lhas_mask:
	xor %eax, %eax
	mov %r8d, %edi
	lea FRAME_INFO(%rsp), %rsi
	lea FRAME_CONTEXT(%rsp), %rdx
	jmp *%r9
/* A handler is chaining to the one before it, which it learnt of by a raw system call. */
.Lchained:
	mov %r9d, %ecx
	jmp region_actions_chain
END signal_entries

/* Unwinders take this for a signal frame, as they do libc's restorer. */
	.text
	.cfi_startproc simple
	.cfi_signal_frame
	/* DW_CFA_def_cfa_expression: the saved RSP */
	.cfi_escape 0x0f, 4, 0x77, (IN_CONTEXT(SLOT_OF_RSP) & 0x7f) | 0x80, \
		IN_CONTEXT(SLOT_OF_RSP) >> 7, 0x06
	.set slot, 0
	/* R8 to R15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP and RIP */
	.irp dwarf_register, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16
	CFI_KEPT_AT \dwarf_register, DWARF_RSP, (IN_CONTEXT(slot))
	.set slot, slot + 1
	.endr
	/* They look up the byte before a return address. */
	nop
	.type entry_after_handler, @function
LABEL entry_after_handler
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
