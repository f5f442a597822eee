/*
 * AMX tiles survive translation, system calls and handlers, whose frames grow once a tile has been
 * used. Needs amx_int8.
 */
#include "signals.inc"

#define ARCH_REQ_XCOMP_PERM 0x1023
#define TILE_DATA 18
#define PASSES 100
	/* Three tiles of 16 rows, with 64 bytes in each row. */
	DATA(shapes, .byte 1; .skip 15; .word 64, 64, 64; .skip 26; .byte 16, 16, 16; .skip 13)
	DATA(threes, .fill 1024, 1, 3)
	SPACE(product, PAGE)
_start:	HANDLE(SIGUSR1, first_use, SA_ONSTACK)
	HANDLE(SIGUSR2, handler, SA_ONSTACK)
	USE_ALTERNATE_STACK
	SYS2(arch_prctl, ARCH_REQ_XCOMP_PERM, TILE_DATA); EQ(eax, 0)
	I lea r12, [AT(threes)]
	I lea r13, [AT(product)]
	I mov ebx, 64
	RAISE(SIGUSR1)

	L ldtilecfg [AT(shapes)]
	L tileloadd tmm1, [r12 + rbx]
	L tileloadd tmm2, [r12 + rbx]
	REPEAT(PASSES)
	I tdpbssd tmm0, tmm1, tmm2
	RAISE(SIGUSR2)
	END_REPEAT
	S tilestored [r13 + rbx], tmm0
	EQ_MEM(D(r13), PASSES * 64 * 3 * 3)
	EQ_MEM(D(r13 + 1020), PASSES * 64 * 3 * 3)
	EXIT

/* Its own frame is small, and the one inside it large. */
first_use:
	L ldtilecfg [AT(shapes)]
	L tileloadd tmm0, [r12 + rbx]
	RAISE(SIGUSR2)
	RETURN

	TIMES(PASSES + 1)
handler:
	S sttilecfg [r13]		/* they start fresh */
	EQ_MEM(Q(r13), 0)
	L ldtilecfg [AT(shapes)]
	L tileloadd tmm0, [r12 + rbx]
	RETURN
	LEDGER(main)
