/* A thread spins in read-only code until another thread unprotects and patches it. */
#include "ledger.inc"

	SPACE(stack, PAGE)
	DATA(alive, .long 1)
	DATA(spins, .quad 0)
	DATA(nap, .quad 0, 20000000)
_start:	SPAWN(spinner, stack + PAGE, alive)
	SYS2(nanosleep, AT(nap), 0)
	SYS3(mprotect, AT(spin), PAGE, RWX)
	S mov byte ptr [AT(spin) + 1], 0
	JOIN(alive)
	REPORT(spins)
	EXIT
	LEDGER(main)

spinner:
	BORN
	J jmp spin
	ADD(taken, -1)			/* the last pass falls through */
	I ; I ; I			/* and exits */
	LEDGER(thread)

	.balign PAGE
spin:	I mov eax, 1
	M inc Q(AT(spins))
	I test eax, eax
	T jnz spin
	LEDGER(each)
	xor edi, edi
	mov eax, __NR_exit
	syscall
