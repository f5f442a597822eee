/* After any system call, emulated or not, rcx and r11 are as the CPU leaves them. */
#include "ledger.inc"

_start:	.irp number, __NR_getpid, __NR_brk, __NR_rt_sigprocmask, __NR_munmap, __NR_execve, 9999
	ARGS4(0, 0, 0, 8)
	I mov r8d, 5
	I mov r9d, 6
	I mov eax, \number
	I cmp edi, 1			/* sets SF AF PF CF */
	I syscall
1:	I lea rbx, [AT(1b)]
	EQ(rcx, rbx)
	I and r11d, ~0x100		/* the trap flag of a single-stepped run */
	EQ(r11, 0x297)
	EQ(rdi, 0); EQ(rsi, 0); EQ(rdx, 0); EQ(r10, 8); EQ(r8, 5); EQ(r9, 6)
	.endr
	EQ(rax, -ENOSYS)
	EXIT
	LEDGER(main)
