/*
 * Access and branch patterns whose misses test_simulators.py works out by hand. Each is a function
 * for regions.c, and also a whole program when linked with NAME_alone as its entry.
 */
	.intel_syntax noprefix

#define K 1024
#define BRANCHES 100000

.macro pattern name
	.balign 64
	.globl \name, \name\()_alone
\name\()_alone:
	call \name
	mov eax, 231
	xor edi, edi
	syscall
\name:	lea rsi, [rip + memory]
.endm

.macro sweep name, bytes, stride, passes, access:vararg
	pattern \name
	mov edx, \passes
1:	xor ecx, ecx
2:	\access
	add ecx, \stride
	cmp ecx, \bytes
	jb 2b
	dec edx
	jnz 1b
	ret
.endm

.macro code_sweep name, bytes
	pattern \name
	mov edx, 10
1:	.fill \bytes, 1, 0x90
	dec edx
	jnz 1b
	ret
.endm

.macro branches name
	pattern \name
	mov edx, BRANCHES
	mov r8, 6364136223846793005
	mov eax, 1
1:	imul rax, r8			/* the top bits of this generator are random */
	inc rax
.endm

.macro end_branches
2:	dec edx
	jnz 1b
	ret
.endm

#define LOAD mov eax, [rsi + rcx]
	sweep half_of_l1, (16 * K), 64, 100, LOAD
	sweep all_of_l1, (32 * K), 64, 100, LOAD
	sweep twice_l1, (64 * K), 64, 100, LOAD
	sweep twice_l1_by_words, (64 * K), 8, 100, LOAD
	sweep twice_llc, (16 * K * K), 64, 3, LOAD
	sweep eight_in_a_set, (32 * K), (4 * K), 1000, LOAD
	sweep nine_in_a_set, (36 * K), (4 * K), 1000, LOAD
	sweep stores, (16 * K), 64, 100, mov [rsi + rcx], eax

.macro load_with_hot_line
	LOAD
	mov eax, [rsi + 64 * K]
.endm
	sweep hot_line, (32 * K), (4 * K), 1000, load_with_hot_line

	pattern rep_copy
	lea rdi, [rsi + 64 * K]
	mov ecx, 64 * K
	rep movsb
	ret

	code_sweep small_code, (16 * K)
	code_sweep large_code, (64 * K)

	branches random_branch
	js 2f
	nop
	end_branches

	branches periodic_branch
	test edx, 3
	jz 2f
	nop
	end_branches

	branches returns
	.rept 8
	call leaf
	.endr
	end_branches
leaf:	ret

	branches fixed_target
	lea rcx, [rip + 2f]
	jmp rcx
	end_branches

	branches random_target
	mov rcx, rax
	shr rcx, 62
	lea rdi, [rip + 3f]
	add rcx, rdi
	jmp rcx
3:	.fill 3, 1, 0x90
	end_branches

	.bss
	.balign 4096
memory:	.skip 16 * K * K

	.section .note.GNU-stack, "", @progbits
