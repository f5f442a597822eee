/* A rep instruction counts once, with an access for each element that it reaches. */
#include "ledger.inc"

#define FROM_TO(count) I lea rsi, [AT(from)]; I lea rdi, [AT(to)]; I mov ecx, count
	SPACE(from, PAGE)
	SPACE(to, PAGE)
_start:	FROM_TO(1000)
	I mov eax, 7
	I rep stosb; ADD(stores, 1000)
	FROM_TO(50)
	I rep movsq; ADD(loads, 50) ADD(stores, 50)
	FROM_TO(0)
	I rep movsb
	FROM_TO(2000)			/* 400 equal bytes, and then one that differs */
	I repe cmpsb; ADD(loads, 2 * 401)
	EQ(ecx, 2000 - 401)
	FROM_TO(2000)
	I repne scasb; ADD(loads, 401)
	EQ(ecx, 2000 - 401)
	FROM_TO(10)
	I rep lodsd; ADD(loads, 10)
	M movsb
	I mov ecx, 20
	I std
	I rep movsb; ADD(loads, 20) ADD(stores, 20)
	I cld
	I cmp ecx, 1			/* no elements, so this carry must survive */
	I repe cmpsb
	FAIL_IF(nc)
	EXIT
	LEDGER(main)
