/*
 * RDMSR and WRMSR under an exception handler. Each gives 0, or 1 if it faulted: the handler,
 * port_windows_on_fault, goes on at port_windows_failed.
 */
	.text
#ifdef _WIN64
	.globl port_windows_read_msr, port_windows_write_msr
	.globl port_windows_rdmsr, port_windows_wrmsr, port_windows_failed

/* Windows runs no handler for what looks like an epilogue, so no access is followed by `ret`. */
	.seh_proc port_windows_read_msr
port_windows_read_msr:
	.seh_handler port_windows_on_fault, @except
	.seh_endprologue
	mov %edx, %ecx
port_windows_rdmsr:
	rdmsr
	mov %eax, (%r8)
	mov %edx, 4(%r8)
	xor %eax, %eax
	ret
port_windows_failed:
	mov $1, %eax
	ret
	.seh_endproc

	.seh_proc port_windows_write_msr
port_windows_write_msr:
	.seh_handler port_windows_on_fault, @except
	.seh_endprologue
	mov %edx, %ecx
	mov %r8d, %eax
	mov %r8, %rdx
	shr $32, %rdx
port_windows_wrmsr:
	wrmsr
	xor %eax, %eax
	ret
	.seh_endproc
#else
	.globl _port_windows_read_msr, _port_windows_write_msr
	.globl _port_windows_rdmsr, _port_windows_wrmsr, _port_windows_failed

/* Puts a record at the head of the thread's chain of handlers. The arguments are then at 12. */
.macro push_handler
	push $_port_windows_on_fault
	push %fs:0
	mov %esp, %fs:0
.endm

_port_windows_read_msr:
	push_handler
	mov 16(%esp), %ecx
_port_windows_rdmsr:
	rdmsr
	mov 20(%esp), %ecx
	mov %eax, (%ecx)
	mov %edx, 4(%ecx)
	xor %eax, %eax
	jmp pop_handler

_port_windows_write_msr:
	push_handler
	mov 16(%esp), %ecx
	mov 20(%esp), %eax
	mov 24(%esp), %edx
_port_windows_wrmsr:
	wrmsr
	xor %eax, %eax
	jmp pop_handler

_port_windows_failed:
	mov $1, %eax
pop_handler:
	pop %fs:0
	add $4, %esp
	ret
#endif
