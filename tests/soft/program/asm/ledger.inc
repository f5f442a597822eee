/*
 * Programs without libc, whose counts are worked out by hand, line by line.
 *
 * A letter before each instruction says what one execution of it costs, and TIMES says how often
 * the lines below it run. The assembler only adds up. LEDGER closes a thread's or a process's
 * account and leaves it in the file, where test_counts.py finds it.
 *
 * Each program also checks its own behaviour, and exits with the line number of a failed check.
 */
#pragma once
#define __ASSEMBLY__ /* the kernel's headers then give only their numbers */
#include <asm/errno.h>
#include <asm/mman.h>
#include <asm/signal.h>
#include <asm/unistd.h>

	.intel_syntax noprefix

#define ADD(event, n) .set n_##event, n_##event + (n);
#define EACH(event) ADD(event, passes)
#define TIMES(n) .set passes, (n)

#define I EACH(instructions)			/* neither a branch nor an access */
#define L I EACH(loads)
#define S I EACH(stores)
#define M L EACH(stores)			/* a load and a store */
#define J I EACH(branches) EACH(taken)		/* jmp */
#define C J EACH(calls) EACH(stores)		/* call */
#define R J EACH(loads)				/* ret, or jmp through memory */
#define CL C EACH(loads)			/* call through memory */
#define N I EACH(branches) EACH(conditional)	/* a conditional branch, not taken */
#define T N EACH(taken)				/* the same, taken */
#define B(n) N ADD(taken, n)			/* the same, taken n times in all */
#define X					/* faults or is never reached */

#define EVENTS instructions, branches, taken, conditional, calls, loads, stores

.macro open_ledger
	.irp event, EVENTS
	.set n_\event, 0
	.endr
	TIMES(1)
.endm

/* A ledger named "each" is added as many times as the number that the program passes to REPORT. */
#define LEDGER(name) close_ledger name
.macro close_ledger name
	.pushsection .rodata
	.asciz "ledger:\name"
	.irp event, EVENTS
	.quad n_\event
	.endr
	.popsection
	open_ledger
.endm

#define FAIL_IF(condition) fail_if condition, __LINE__
.macro fail_if condition, line
	N j\condition .Lfail\@
	.pushsection .text.fail, "ax"
.Lfail\@:
	X mov edi, \line
	X mov eax, __NR_exit_group
	X syscall
	.popsection
.endm

#define AT(label) rip + label
#define Q(address) qword ptr [address]
#define D(address) dword ptr [address]
#define EQ(a, b) I cmp a, b; FAIL_IF(ne)
#define EQ_MEM(a, b) L cmp a, b; FAIL_IF(ne)
#define UNREACHABLE X ud2

/* The body runs n times, counted down in ebp. These do not nest. */
#define REPEAT(n) I mov ebp, n; TIMES(n); 99:
#define END_REPEAT I dec ebp; B(passes - 1) jnz 99b; TIMES(1)

/* An argument is anything that lea takes: a number, a register, or AT(label). */
#define SYS0(name) I mov eax, __NR_##name; I syscall
#define ARGS1(a) I lea rdi, [a]
#define ARGS2(a, b) ARGS1(a); I lea rsi, [b]
#define ARGS3(a, b, c) ARGS2(a, b); I lea rdx, [c]
#define ARGS4(a, b, c, d) ARGS3(a, b, c); I lea r10, [d]
#define SYS1(name, a) ARGS1(a); I mov eax, __NR_##name; I syscall
#define SYS2(name, a, b) ARGS2(a, b); I mov eax, __NR_##name; I syscall
#define SYS3(name, a, b, c) ARGS3(a, b, c); I mov eax, __NR_##name; I syscall
#define SYS4(name, a, b, c, d) ARGS4(a, b, c, d); I mov eax, __NR_##name; I syscall
#define EXIT SYS1(exit_group, 0)
#define REPORT(label) SYS3(write, 1, AT(label), 8)

#define PAGE 4096
#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)
#define RWX (RW | PROT_EXEC)
#define MAP_SHARED 1
#define MAP_PRIVATE 2
#define MMAP(address, bytes, protection, flags) \
	I mov r8, -1; I mov r9d, 0; SYS4(mmap, address, bytes, protection, MAP_ANONYMOUS | flags)

#define SPACE(label, bytes) .pushsection .bss; .balign PAGE; label: .skip bytes; .popsection
#define DATA(label, ...) .pushsection .data; .balign 16; label: __VA_ARGS__; .popsection

/* Waits for the child whose id is in rax, and checks its wait status. */
#define WAIT(status) SYS4(wait4, rax, AT(wait_status), 0, 0); EQ_MEM(D(AT(wait_status)), status)
	DATA(wait_status, .long -1)

/*
 * VM, FS, FILES, SIGHAND, THREAD, SYSVSEM and CHILD_CLEARTID. `alive` is a word that holds 1 until
 * the thread has ended, so that JOIN costs the same whoever comes first.
 */
#define THREAD_FLAGS 0x250f00
#define SPAWN(entry, stack_top, alive) \
	SYS4(clone, THREAD_FLAGS, AT(stack_top), 0, AT(alive)); I test eax, eax; N jz entry
#define BORN I ; T			/* the child's side of such a test and jz */
#define JOIN(alive) SYS4(futex, AT(alive), 0, 1, 0); EQ_MEM(D(AT(alive)), 0)

	.section .note.GNU-stack, "", @progbits
	.text
	.globl _start
	open_ledger
