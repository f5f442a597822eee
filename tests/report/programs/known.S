/* A program whose every count is plain from its text. reporting.py has the sums. */
#ifndef PASSES
#define PASSES 1000
#endif

#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

	.text
FUNCTION(_start)
	call top
	mov $5, %ecx
1:	dec %ecx
	jnz 1b			/* its last run comes after the last taken branch */
	mov $60, %eax
	xor %edi, %edi
	syscall
END(_start)

FUNCTION(top)
	call looper
	mov $10, %edi
	call recurse
	mov $3, %edi
	call ping
	call tail_a
	ret
END(top)

FUNCTION(looper)
	mov $PASSES, %ecx
1:	test $3, %cl
	jnz 2f			/* three times in four */
	nop			/* once in four */
2:	dec %ecx
	js 1b			/* never */
	jnz 1b			/* all but once */
	ret
END(looper)

FUNCTION(leaf)
	nop
	nop
	nop
	ret
END(leaf)

FUNCTION(recurse)
	call leaf
	dec %edi
	jz 1f
	call recurse
1:	ret
END(recurse)

FUNCTION(ping)
	dec %edi
	jz 1f
	call pong
1:	ret
END(ping)

FUNCTION(pong)
	call leaf
	call ping
	ret
END(pong)

FUNCTION(tail_a)
	nop
	jmp tail_b
END(tail_a)

FUNCTION(tail_b)
	nop
	nop
	jmp tail_c
END(tail_b)

/* With no type or size, as assembly is often written. */
	.globl tail_c
tail_c:
	call leaf
	ret

	.section .note.GNU-stack, "", @progbits
