/* Dies of SIGSEGV. Neither the faulting instruction nor the rest of its block counts. */
#include "ledger.inc"

_start:	REPEAT(1000)
	S push rax
	END_REPEAT
	L pop rax
	I xor eax, eax
	X mov [rax], eax
	X pop rax
	X call _start
	LEDGER(main)
