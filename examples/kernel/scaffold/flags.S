/* What the stepper cannot say in C: the trap flag, and the CPU's blocking of NMIs. */
#define FLAGS_TF 0x100

#ifdef __x86_64__
#define AX %rax
#define DX %rdx
#define SP %rsp
#define FIRST_ARGUMENT %rdi
#define SECOND_ARGUMENT_32 %esi
#else
#define AX %eax
#define DX %edx
#define SP %esp
#define FIRST_ARGUMENT 4(%esp)
#define SECOND_ARGUMENT_32 8(%esp)
#endif

	.text
	.globl stepper_suspend, stepper_resume, stepper_block_nmis, stepper_nmi_landing

/* Clears the trap flag, and gives the former flags. */
stepper_suspend:
	pushf
	mov (SP), AX
	andl $~FLAGS_TF, (SP)
	popf
	ret

/* The first trap comes after the next instruction, whose address the stepper does not know. */
stepper_resume:
	push FIRST_ARGUMENT
	popf
	nop
	ret

/* Sends an NMI and waits for it. Its gate leads to the landing, which returns with no IRET. */
stepper_block_nmis:
	mov FIRST_ARGUMENT, AX
	mov SECOND_ARGUMENT_32, %ecx
	mov SP, DX
	mov %ecx, (AX)
1:	jmp 1b
stepper_nmi_landing:
	mov DX, SP
	ret
