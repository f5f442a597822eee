/* Three instructions: counting starts at the first and includes the final system call. */
#include "ledger.inc"

_start:	I mov eax, __NR_exit_group
	I xor edi, edi
	I syscall
	LEDGER(main)
