/* clone3 makes a thread with its own stack and FS, and then a process. */
#include "ledger.inc"

#define CLONE_SETTLS 0x80000
	SPACE(stack, PAGE)
	DATA(alive, .long 1)
	DATA(local, .quad 42)
	/* flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls */
	DATA(as_thread, .quad THREAD_FLAGS | CLONE_SETTLS, 0, 0, 0, 0, 0, PAGE, 0)
	DATA(as_process, .quad 0, 0, 0, 0, 17, 0, 0, 0)
_start:	I lea rax, [AT(alive)]; S mov [AT(as_thread) + 16], rax
	I lea rbx, [AT(stack)]; S mov [AT(as_thread) + 40], rbx
	I lea rax, [AT(local)]; S mov [AT(as_thread) + 56], rax
	SYS2(clone3, AT(as_thread), 64)
	I test eax, eax
	N jz thread
	JOIN(alive)
	SYS2(clone3, 8, 64)
	EQ(rax, -EFAULT)
	SYS2(clone3, AT(as_process), 8)
	EQ(rax, -EINVAL)
	SYS2(clone3, AT(as_process), 64)
	I test eax, eax
	N jz child
	WAIT(3 << 8)
	EXIT
	LEDGER(main)

thread:	BORN
	I add rbx, PAGE
	EQ(rsp, rbx)
	EQ(rsi, 64)
	I lea rax, [AT(as_thread)]
	EQ(rdi, rax)
	EQ_MEM(qword ptr fs:[0], 42)
	SYS1(exit, 0)
	LEDGER(thread)

child:	BORN
	SYS1(exit_group, 3)
	LEDGER(process)
