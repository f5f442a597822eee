/* void loop(void *passes): one instruction, then two a pass, of which one is a branch. */
	.text
	.globl loop, loop_top, loop_branch, loop_end
loop:
#ifdef __x86_64__
	mov %edi, %ecx
#else
	mov 4(%esp), %ecx
#endif
loop_top:
	dec %ecx
loop_branch:
	jnz loop_top
loop_end:
	ret
