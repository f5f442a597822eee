/* One file is mapped twice: written through one address and run at the other. */
#include "rewrite.inc"

	DATA(name, .asciz "code")
_start:	SYS2(memfd_create, AT(name), 0)
	I mov r8, rax
	SYS2(ftruncate, r8, PAGE)
	SYS4(mmap, 0, PAGE, RW, MAP_SHARED)
	I mov r12, rax
	SYS4(mmap, 0, PAGE, RX, MAP_SHARED)
	I mov rbx, rax
	WRITE(r12, 0)
	REPEAT(50)
	S mov [r12 + 1], ebp
	RETURNS(ebp)
	END_REPEAT
	EXIT
	LEDGER(main)
