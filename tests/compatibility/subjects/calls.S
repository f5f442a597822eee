/*
 * _start calls outer 3 times, and outer calls spin twice, which loops 1000 times.
 * Recordings of these very bytes are stored, so the code must not change.
 */
	.text
	.globl _start
	.type _start, @function
_start:
	mov $3, %ebx
1:	call outer
	dec %ebx
	jnz 1b
	mov $60, %eax
	xor %edi, %edi
	syscall
	.size _start, . - _start

	.type outer, @function
outer:
	call spin
	call spin
	ret
	.size outer, . - outer

	.type spin, @function
spin:
	mov $1000, %ecx
1:	dec %ecx
	jnz 1b
	ret
	.size spin, . - spin

	.section .note.GNU-stack, "", @progbits
