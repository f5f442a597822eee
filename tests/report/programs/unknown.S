/* 1000 passes over a hint that the CPU takes for a nop and the decoder refuses: there is no BND4. */
	.globl _start
	.type _start, @function
_start:
	mov $1000, %ecx
1:	.byte 0x66, 0x0f, 0x1a, 0xe0
	dec %ecx
	jnz 1b
	mov $60, %eax
	xor %edi, %edi
	syscall
	.size _start, . - _start

	.section .note.GNU-stack, "", @progbits
