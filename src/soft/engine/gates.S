#include "gates.h"
#include "asm.inc"

#define RFLAGS_UNUSUAL (~(RFLAGS_ARITHMETIC | RFLAGS_DEFAULT))

FUNCTION gate_run
	mov %rdi, %rbx
	.cfi_undefined rip
LABEL gate_enter_engine
	jmp gate_redispatch

LABEL gate_enter
	EACH_REGISTER SAVE
	SAVE rsp, 4
	mov ENGINE_STACK_TOP(%rbx), %rsp
	pushfq
	pop %rax
	mov %rax, ENGINE_RFLAGS(%rbx)
	/* C needs DF and AC clear. popf is slow, so it is used only when one of those is set. */
	test $RFLAGS_UNUSUAL, %eax
	jz 1f
	push $RFLAGS_DEFAULT
	popfq
	jmp 1f

LABEL gate_redispatch
	mov ENGINE_STACK_TOP(%rbx), %rsp
	movl $EXIT_ID_RESUME, ENGINE_EXIT_ID(%rbx)
1:	mov %rbx, %rdi
	call *ENGINE_DISPATCH(%rbx)
	mov %rax, ENGINE_RESUME_AT(%rbx)

LABEL gate_resume
	cmpl $0, ENGINE_ATTENTION(%rbx)
	jne gate_redispatch
	mov ENGINE_RFLAGS(%rbx), %eax
	test $RFLAGS_UNUSUAL, %eax
	jnz 3f
	/* With OF in AL, adding 0x7f overflows just when it was set; sahf gives the other five. */
	xchg %al, %ah
	shr $3, %al
	add $0x7f, %al
	sahf
2:	EACH_REGISTER LOAD
	LOAD rsp, 4
	jmp *ENGINE_TAIL(%rbx)
/* A program that steps itself is stepped natively; the gate must not be. */
3:	and $~RFLAGS_TF, %eax
	push %rax
	popfq
	jmp 2b
LABEL gate_resume_end
END gate_run

/* x87, SSE, AVX, the three parts of AVX-512, and APX. Compilers and libc touch nothing else. */
#define PRESERVED_STATE 0x800e7
#define PRESERVED_STATE_BYTES 4096
#define XSAVE_HEADER 512
#define CPUID_1_ECX_OSXSAVE (1 << 27)

	.bss
	.p2align 2
/* Leaf 1 ECX with bit 0 forced on, or 0 before the first call: CPUID is slow in a VM. */
cpu_features:
	.long 0

FUNCTION soft_call_preserving
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	push %rbx
	.cfi_offset rbx, -24
	sub $PRESERVED_STATE_BYTES, %rsp
	and $-64, %rsp
	cmpl $0, cpu_features(%rip)
	jne 1f
	mov $1, %eax
	cpuid
	or $1, %ecx
	mov %ecx, cpu_features(%rip)
1:	xchg %rdi, %rsi
	testl $CPUID_1_ECX_OSXSAVE, cpu_features(%rip)
	jz 2f
	xor %edx, %edx
	.irp offset, 0, 8, 16, 24, 32, 40, 48, 56
	mov %rdx, XSAVE_HEADER + \offset(%rsp)
	.endr
	mov $PRESERVED_STATE, %eax
	xsave64 (%rsp)
	call *%rsi
	xor %edx, %edx
	mov $PRESERVED_STATE, %eax
	xrstor64 (%rsp)
	jmp 3f
2:	fxsave64 (%rsp)
	call *%rsi
	fxrstor64 (%rsp)
3:	mov -8(%rbp), %rbx
	leave
	.cfi_def_cfa rsp, 8
	ret
END soft_call_preserving
