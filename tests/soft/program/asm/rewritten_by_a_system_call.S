/* The kernel writes code into a page that has already run. */
#include "rewrite.inc"

	DATA(ends, .long 0, 0)
	DATA(value, .long 2)
_start:	MMAP(0, PAGE, RWX, MAP_PRIVATE)
	I mov rbx, rax
	WRITE(rbx, 1)
	RETURNS(1)
	SYS1(pipe, AT(ends))
	L mov r12d, [AT(ends)]
	L mov r13d, [AT(ends) + 4]
	SYS3(write, r13, AT(value), 4)
	SYS3(read, r12, rbx + 1, 4)
	EQ(rax, 4)
	RETURNS(2)
	EXIT
	LEDGER(main)
