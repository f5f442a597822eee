/* A store changes the very next instruction, in the program's own text. */
#include "ledger.inc"

	.balign PAGE
_start:	SYS3(mprotect, AT(_start), PAGE, RWX)
	REPEAT(100)
	S mov [AT(1f) + 1], ebp
1:	I mov eax, 0
	EQ(eax, ebp)
	END_REPEAT
	I lea rdi, [AT(1f)]
	S mov word ptr [rdi], 0x9090
1:	X ud2; I ; I
	EXIT
	LEDGER(main)
