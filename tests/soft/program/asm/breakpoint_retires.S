/* int3 is a trap: it counts, and the handler sees the address after it. */
#include "faults.inc"

_start:	HANDLE(SIGTRAP, on_fault, SA_NODEFER)
	I lea r12, [AT(1f)]
	I xor r13d, r13d
	expect_fault SIGTRAP
	I int3
1:	RESUME
	EXIT
	FAULT_HANDLER
	LEDGER(main)
