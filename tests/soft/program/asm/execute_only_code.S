/* Code that may be run but, on a CPU with protection keys, not read. */
#include "rewrite.inc"

_start:	MMAP(0, PAGE, RW, MAP_PRIVATE)
	I mov rbx, rax
	WRITE(rbx, 1)
	SYS3(mprotect, rbx, PAGE, PROT_EXEC)
	RETURNS(1)
	EXIT
	LEDGER(main)
