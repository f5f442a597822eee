/* A thread execs while the first one sleeps in a system call, which counts. */
#include "ledger.inc"

	SPACE(stack, PAGE)
	DATA(alive, .long 1)
	DATA(self, .asciz "/proc/self/exe")
	DATA(arguments, .quad 0, 0, 0)
	DATA(nap, .quad 0, 150000000)
_start:	TIMES(2)
	L cmp Q(rsp), 1
	B(1) jne again
	TIMES(1)
	SPAWN(second, stack + PAGE, alive)
	SYS0(pause)
	UNREACHABLE

second:	BORN
	SYS2(nanosleep, AT(nap), 0)
	I lea rax, [AT(self)]
	S mov [AT(arguments)], rax
	S mov [AT(arguments) + 8], rax
	SYS3(execve, AT(self), AT(arguments), 0)
	UNREACHABLE

again:	EXIT
	LEDGER(main)
