/* Edits to the context take effect, and what else a handler changes does not. */
#include "signals.inc"

#define FX_XMM0 160
_start:	HANDLE(SIGILL, handler, 0)
	I mov eax, 5
	I movq xmm0, rax
	I movq xmm1, rax
	I mov r12d, 12
	S mov Q(rsp - 128), 34
	I std
	I clc
	X ud2
	FAIL_IF(nc)
	I cld
	EQ(rbx, 99)
	EQ(r12, 12)
	EQ_MEM(Q(rsp - 128), 34)
	I movq rax, xmm0; EQ(rax, 6)
	I movq rax, xmm1; EQ(rax, 5)
	MASK_IS(BIT(SIGUSR2))
	EXIT

handler:
	I lea eax, [rsp + 8]		/* aligned as after a call */
	I test eax, 15
	FAIL_IF(nz)
	S pushfq
	L pop rax
	I test eax, 0x400		/* with DF clear */
	FAIL_IF(nz)
	I movq rax, xmm1		/* and fresh vector registers */
	EQ(rax, 0)
	I pcmpeqd xmm1, xmm1
	I xor r12d, r12d
	M add Q(rdx + UC_RIP), 2
	S mov Q(rdx + UC_RBX), 99
	M or Q(rdx + UC_FLAGS), 1
	S mov Q(rdx + UC_MASK), BIT(SIGUSR2)
	L mov rax, [rdx + UC_FPSTATE]
	M inc Q(rax + FX_XMM0)
	RETURN
	LEDGER(main)
