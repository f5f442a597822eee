/* Failed execs return their error; then the program replaces itself, with one more argument. */
#include "ledger.inc"

	DATA(missing, .asciz "/no/such/file")
	DATA(folder, .asciz "/")
	DATA(self, .asciz "/proc/self/exe")
	DATA(arguments, .quad 0, 0, 0)
_start:	TIMES(2)
	L cmp Q(rsp), 1
	B(1) jne again
	TIMES(1)
	I lea rax, [AT(self)]
	S mov [AT(arguments)], rax
	S mov [AT(arguments) + 8], rax
	SYS3(execve, AT(missing), AT(arguments), 0)
	EQ(rax, -ENOENT)
	SYS3(execve, AT(folder), AT(arguments), 0)
	EQ(rax, -EACCES)
	SYS3(execve, 8, AT(arguments), 0)
	EQ(rax, -EFAULT)
	SYS3(execve, AT(self), 8, 0)
	EQ(rax, -EFAULT)
	SYS3(execve, AT(self), AT(arguments), 0)
	UNREACHABLE

again:	EQ_MEM(Q(rsp), 2)
	EQ_MEM(Q(rsp + 32), 0)		/* the environment is still empty */
	REPEAT(100)
	END_REPEAT
	EXIT
	LEDGER(main)
