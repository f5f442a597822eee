/* The few things about running a program that C cannot say. */
#include "soft/hosts/linux/syscall.h"
#include "soft/engine/asm.inc"

#include <asm/unistd.h>

FUNCTION passage_clone
	push %rbx
	mov %rdi, %rbx
	mov %rsi, %r9
	LOAD_SYSCALL
	mov %r9, %rbx
	syscall
	test %rax, %rax
	jz gate_redispatch
	pop %rbx
	ret
END passage_clone

FUNCTION passage_exit
	movl $0, (%rdi)
	mov %rsi, %rdi
	mov $__NR_exit, %eax
	syscall
END passage_exit

FUNCTION passage_switch
	mov %rdi, %rsp
	movl $0, (%rdx)
	jmp *%rsi
END passage_switch

FUNCTION passage_syscall32
	push %rbx
	push %rbp
	mov %rdi, %rbx
	LOAD rax, 0
	LOAD rcx, 1
	LOAD rdx, 2
	LOAD rbp, 5
	LOAD rsi, 6
	LOAD rdi, 7
	LOAD rbx, 3
	int $0x80
	pop %rbp
	pop %rbx
	ret
END passage_syscall32

FUNCTION passage_step
	ud2
END passage_step

FUNCTION passage_signal_return
	mov $__NR_rt_sigreturn, %eax
	syscall
END passage_signal_return
