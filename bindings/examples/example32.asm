; Counts an empty region and a loop, and benchmarks a chain of multiplies, on x86.
;
;   ml /I.. example32.asm /link /subsystem:console tare.lib msvcrt.lib legacy_stdio_definitions.lib

.686
.model flat

INCLUDE tare.inc
EXTERN _printf:PROC

; llvm-ml cannot assemble push OFFSET.
PUSH_ADDRESS MACRO place
	lea	edx, [place]
	push	edx
ENDM

.data
events		BYTE "instructions,branches", 0
empty_name	BYTE "empty region", 0
loop_name	BYTE "loop", 0
chain_name	BYTE "imul chain", 0
counts_line	BYTE "%s: %lld instructions, %lld branches (%s)", 10, 0
bench_line	BYTE "%s: %.1f ns, %.0f cycles (%s)", 10, 0
error_line	BYTE "tare: %s", 10, 0
ALIGN 8
instructions	DWORD 0, 0
branches	DWORD 0, 0
result		tare_bench_result <>
set		DWORD 0
bench		DWORD 0
quality		DWORD 0

.code

chain PROC
REPT 1000
	imul	eax, eax
ENDM
	ret
chain ENDP

; Prints the latest call under the name in EBX. Gives 0 or an error.
print_counts PROC
	push	0
	PUSH_ADDRESS instructions
	push	0
	push	TARE_LAST
	push	DWORD PTR [set]
	call	tare_read
	add	esp, 20
	test	eax, eax
	jnz	printed
	PUSH_ADDRESS quality
	PUSH_ADDRESS branches
	push	1
	push	TARE_LAST
	push	DWORD PTR [set]
	call	tare_read
	add	esp, 20
	test	eax, eax
	jnz	printed
	push	DWORD PTR [quality]
	call	tare_quality_name
	mov	[esp], eax
	push	DWORD PTR [branches + 4]
	push	DWORD PTR [branches]
	push	DWORD PTR [instructions + 4]
	push	DWORD PTR [instructions]
	push	ebx
	PUSH_ADDRESS counts_line
	call	_printf
	add	esp, 28
	xor	eax, eax
printed:
	ret
print_counts ENDP

PUBLIC _main
_main PROC
	push	ebx
	push	0
	PUSH_ADDRESS events
	PUSH_ADDRESS set
	call	tare_open
	add	esp, 12
	test	eax, eax
	jnz	failed

	; Dropping tare_begin's argument is part of the marker, and is not counted.
	push	DWORD PTR [set]
	call	tare_begin
	add	esp, 4
	call	tare_end
	lea	ebx, [empty_name]
	call	print_counts
	test	eax, eax
	jnz	failed

	push	DWORD PTR [set]
	call	tare_begin
	add	esp, 4
	mov	ecx, 1000
again:
	dec	ecx
	jnz	again
	call	tare_end
	lea	ebx, [loop_name]
	call	print_counts
	test	eax, eax
	jnz	failed
	push	DWORD PTR [set]
	call	tare_close
	add	esp, 4

	push	0
	push	0
	PUSH_ADDRESS bench
	call	tare_bench_open
	add	esp, 12
	test	eax, eax
	jnz	failed
	PUSH_ADDRESS chain
	PUSH_ADDRESS chain_name
	push	DWORD PTR [bench]
	call	tare_bench_add_function
	add	esp, 12
	test	eax, eax
	jnz	failed
	push	DWORD PTR [bench]
	call	tare_bench_run
	add	esp, 4
	test	eax, eax
	jnz	failed
	lea	ebx, [result]
	mov	DWORD PTR [ebx + tare_bench_result.size_], SIZEOF tare_bench_result
	push	ebx
	push	0
	push	DWORD PTR [bench]
	call	tare_bench_read
	add	esp, 12
	test	eax, eax
	jnz	failed
	push	DWORD PTR [ebx + tare_bench_result.cycles_quality]
	call	tare_quality_name
	mov	[esp], eax
	push	DWORD PTR [ebx + tare_bench_result.cycles + 4]
	push	DWORD PTR [ebx + tare_bench_result.cycles]
	push	DWORD PTR [ebx + tare_bench_result.time_ns + 4]
	push	DWORD PTR [ebx + tare_bench_result.time_ns]
	PUSH_ADDRESS chain_name
	PUSH_ADDRESS bench_line
	call	_printf
	add	esp, 28
	push	DWORD PTR [bench]
	call	tare_bench_close
	add	esp, 4
	xor	eax, eax
	jmp	done

failed:
	call	tare_last_error
	push	eax
	PUSH_ADDRESS error_line
	call	_printf
	add	esp, 8
	mov	eax, 1
done:
	pop	ebx
	ret
_main ENDP

END
