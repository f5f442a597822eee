/* FS and GS start at zero and keep what the program gives them. Needs fsgsbase. */
#include "ledger.inc"

#include <asm/prctl.h>

	DATA(first, .quad 11, 0)
	DATA(second, .quad 22, 0)
	DATA(base, .quad -1)
_start:	SYS2(arch_prctl, ARCH_GET_FS, AT(base))
	EQ_MEM(Q(AT(base)), 0)
	I rdgsbase rax
	EQ(rax, 0)
	SYS2(arch_prctl, ARCH_SET_FS, AT(first))
	SYS2(arch_prctl, ARCH_SET_GS, AT(second))
	EQ_MEM(qword ptr fs:[0], 11)
	EQ_MEM(qword ptr gs:[0], 22)
	I lea rbx, [AT(second)]
	I wrfsbase rbx
	J jmp 1f
1:	EQ_MEM(qword ptr fs:[0], 22)
	SYS2(arch_prctl, ARCH_GET_FS, AT(base))
	EQ_MEM([AT(base)], rbx)
	I lea rax, [AT(leaf)]
	S mov gs:[8], rax
	CL call qword ptr fs:[8]
	EXIT
leaf:	R ret
	LEDGER(main)
