; Counts an empty region and a loop, and benchmarks a chain of multiplies, on x64.
;
;   ml64 /I.. example64.asm /link /subsystem:console tare.lib msvcrt.lib legacy_stdio_definitions.lib

INCLUDE tare.inc
EXTERN printf:PROC

.data
events		BYTE "instructions,branches", 0
empty_name	BYTE "empty region", 0
loop_name	BYTE "loop", 0
chain_name	BYTE "imul chain", 0
counts_line	BYTE "%s: %lld instructions, %lld branches (%s)", 10, 0
bench_line	BYTE "%s: %.1f ns, %.0f cycles (%s)", 10, 0
error_line	BYTE "tare: %s", 10, 0
ALIGN 8
chain_address	QWORD chain
set		QWORD 0
bench		QWORD 0
instructions	QWORD 0
branches	QWORD 0
quality		QWORD 0
result		tare_bench_result <>

.code

chain PROC
REPT 1000
	imul	eax, eax
ENDM
	ret
chain ENDP

; Prints the latest call under the name in RBX. Gives 0 or an error.
print_counts PROC
	sub	rsp, 40
	mov	rcx, set
	mov	edx, TARE_LAST
	xor	r8d, r8d
	lea	r9, instructions
	mov	QWORD PTR [rsp + 32], 0
	call	tare_read
	test	eax, eax
	jnz	printed
	mov	rcx, set
	mov	edx, TARE_LAST
	mov	r8d, 1
	lea	r9, branches
	lea	rax, quality
	mov	[rsp + 32], rax
	call	tare_read
	test	eax, eax
	jnz	printed
	mov	rcx, quality
	call	tare_quality_name
	lea	rcx, counts_line
	mov	rdx, rbx
	mov	r8, instructions
	mov	r9, branches
	mov	[rsp + 32], rax
	call	printf
	xor	eax, eax
printed:
	add	rsp, 40
	ret
print_counts ENDP

PUBLIC main
main PROC
	push	rbx
	sub	rsp, 48
	lea	rcx, set
	lea	rdx, events
	xor	r8d, r8d
	call	tare_open
	test	eax, eax
	jnz	failed

	mov	rcx, set
	call	tare_begin
	call	tare_end
	lea	rbx, empty_name
	call	print_counts
	test	eax, eax
	jnz	failed

	mov	rcx, set
	call	tare_begin
	mov	ecx, 1000
again:
	dec	ecx
	jnz	again
	call	tare_end
	lea	rbx, loop_name
	call	print_counts
	test	eax, eax
	jnz	failed
	mov	rcx, set
	call	tare_close

	lea	rcx, bench
	xor	edx, edx
	xor	r8d, r8d
	call	tare_bench_open
	test	eax, eax
	jnz	failed
	mov	rcx, bench
	lea	rdx, chain_name
	mov	r8, chain_address
	call	tare_bench_add_function
	test	eax, eax
	jnz	failed
	mov	rcx, bench
	call	tare_bench_run
	test	eax, eax
	jnz	failed
	lea	rbx, result
	mov	DWORD PTR [rbx + tare_bench_result.size_], SIZEOF tare_bench_result
	mov	rcx, bench
	xor	edx, edx
	mov	r8, rbx
	call	tare_bench_read
	test	eax, eax
	jnz	failed
	mov	ecx, DWORD PTR [rbx + tare_bench_result.cycles_quality]
	call	tare_quality_name
	lea	rcx, bench_line
	lea	rdx, chain_name
	mov	r8, QWORD PTR [rbx + tare_bench_result.time_ns]
	mov	r9, QWORD PTR [rbx + tare_bench_result.cycles]
	mov	[rsp + 32], rax
	call	printf
	mov	rcx, bench
	call	tare_bench_close
	xor	eax, eax
	jmp	done

failed:
	call	tare_last_error
	lea	rcx, error_line
	mov	rdx, rax
	call	printf
	mov	eax, 1
done:
	add	rsp, 48
	pop	rbx
	ret
main ENDP

END
