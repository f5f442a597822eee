/* Code is changed while its page is writable, and run while it is not. */
#include "rewrite.inc"

_start:	MMAP(0, PAGE, RW, MAP_PRIVATE)
	I mov rbx, rax
	WRITE(rbx, 0)
	REPEAT(50)
	SYS3(mprotect, rbx, PAGE, RW)
	S mov [rbx + 1], ebp
	SYS3(mprotect, rbx, PAGE, RX)
	RETURNS(ebp)
	END_REPEAT
	EXIT
	LEDGER(main)
