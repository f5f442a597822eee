/* Handlers nest or wait as their masks say. Each step appends a hex digit to a trail. */
#include "signals.inc"

#define STEP(digit) M shl Q(AT(trail)), 4; M or Q(AT(trail)), digit
#define TRAIL_IS(digits) EQ_MEM(Q(AT(trail)), digits); S mov Q(AT(trail)), 0
	DATA(trail, .quad 0)
_start:	HANDLE(SIGUSR1, outer, 0)
	HANDLE(SIGUSR2, inner, 0)
	RAISE(SIGUSR1)
	TRAIL_IS(0x132)
	HANDLE_MASKED(SIGUSR1, outer, 0, BIT(SIGUSR2))
	RAISE(SIGUSR1)
	TRAIL_IS(0x123)

	MASK(SIG_BLOCK, BIT(SIGUSR2))
	RAISE(SIGUSR2)
	RAISE(SIGUSR2)			/* merges with the first */
	SYS2(rt_sigpending, AT(signal_set), 8)
	EQ_MEM(Q(AT(signal_set)), BIT(SIGUSR2))
	TRAIL_IS(0)
	MASK(SIG_SETMASK, 0)
	TRAIL_IS(0x3)
	EXIT

	TIMES(2)
outer:	STEP(1)
	RAISE(SIGUSR2)
	STEP(2)
	RETURN
	TIMES(3)
inner:	STEP(3)
	RETURN
	LEDGER(main)
