/*
 * A key guards data as it does natively, a handler starts with the first rights, and code runs
 * when its key denies writing. Needs ospke.
 */
#include "rewrite.inc"
#include "signals.inc"

#define SEGV_PKUERR 4
#define NO_WRITE 2
#define RIGHTS I xor ecx, ecx; I rdpkru
/* For key 1, which is the first that is given out. The others are left open. */
#define ALLOW(rights) I xor ecx, ecx; I xor edx, edx; I mov eax, rights << 2; I wrpkru
	SPACE(guarded, PAGE)
_start:	HANDLE(SIGSEGV, handler, 0)
	RIGHTS
	I mov r12d, eax
	SYS2(pkey_alloc, 0, 0); EQ(eax, 1)
	SYS4(pkey_mprotect, AT(guarded), PAGE, RW, 1); EQ(eax, 0)
	ALLOW(NO_WRITE)
	EQ_MEM(D(AT(guarded)), 0)
	I lea r13, [AT(1f)]
	X mov D(AT(guarded)), 1
1:	EQ_MEM(Q(AT(runs)), 1)
	RIGHTS
	EQ(eax, NO_WRITE << 2)

	MMAP(0, PAGE, RW, MAP_PRIVATE)
	I mov rbx, rax
	SYS4(pkey_mprotect, rbx, PAGE, RWX, 1); EQ(eax, 0)
	ALLOW(0)
	WRITE(rbx, 1)
	ALLOW(NO_WRITE)
	RETURNS(1)
	ALLOW(0)
	WRITE(rbx, 2)
	ALLOW(NO_WRITE)
	RETURNS(2)
	EXIT

handler:
	EQ_MEM(D(rsi + INFO_CODE), SEGV_PKUERR)
	S mov [rdx + UC_RIP], r13
	RIGHTS
	EQ(eax, r12d)
	M inc Q(AT(runs))
	RETURN
	LEDGER(main)
