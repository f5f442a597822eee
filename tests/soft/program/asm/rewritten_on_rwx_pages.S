/* Code on a writable page is changed with no system call in between. */
#include "rewrite.inc"

_start:	MMAP(0, PAGE, RWX, MAP_PRIVATE)
	I mov rbx, rax
	WRITE(rbx, 0)
	REPEAT(300)
	S mov [rbx + 1], ebp
	RETURNS(ebp)
	RETURNS(ebp)
	END_REPEAT
	S mov D(rbx), 0xc3909090	/* the block changes length too */
	C call rbx; I ; I ; I ; R
	EXIT
	LEDGER(main)
