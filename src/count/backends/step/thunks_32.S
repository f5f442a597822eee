/*
 * The markers' entry points on i386. Each keeps every register, and has as many instructions as
 * the others, so that one calibration serves. A trap flag set by popf first strikes after the ret.
 */
#include "count/markers/markers.h"

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define SYMBOL(name) JOIN(__USER_LABEL_PREFIX__, name)

/* An ELF macro pushes EAX, so as to call through it. */
#ifdef __ELF__
#define PUSHED_BY_MACRO 4
#else
#define PUSHED_BY_MACRO 0
#endif

.macro THUNK name, kind, argument, pushed
	.text
	.p2align 4
	.globl \name, \name\()_entry
#ifdef __ELF__
	.hidden \name\()_entry
	.type \name, @function
#endif
\name:
\name\()_entry:
	.cfi_startproc
	.cfi_def_cfa_offset 4 + \pushed
	.cfi_offset eip, -4 - \pushed
	.if \pushed
	mov 4(%esp), %eax
	.else
	nop
	.endif
	pushf
	.cfi_adjust_cfa_offset 4
	.irp register, eax, ecx, edx, ebp
	push %\register
	.cfi_adjust_cfa_offset 4
	.endr
	.cfi_rel_offset ebp, 0
	mov %esp, %ebp
	.cfi_def_cfa_register ebp
	and $-16, %esp
	cld
	lea 20(%ebp), %eax
	push %ecx
	push %eax
	pushl \argument
	push $(\kind)
	call SYMBOL(step_marker)
	or %eax, 16(%ebp)
	mov %ebp, %esp
	.cfi_def_cfa_register esp
	.irp register, ebp, edx, ecx, eax
	pop %\register
	.cfi_adjust_cfa_offset -4
	.endr
	.cfi_restore ebp
	popf
	.cfi_adjust_cfa_offset -4
	.if \pushed
	ret $\pushed
	.else
	ret
	.endif
	.cfi_endproc
#ifdef __ELF__
	.size \name, . - \name
#endif
.endm

#define ON_STACK 24(%ebp)

THUNK SYMBOL(tare_thunk_begin), MARKER_BEGIN, %edx, PUSHED_BY_MACRO
THUNK SYMBOL(tare_thunk_named), MARKER_BEGIN_NAMED, %edx, PUSHED_BY_MACRO
THUNK SYMBOL(tare_thunk_end), MARKER_END, %edx, PUSHED_BY_MACRO
THUNK SYMBOL(tare_thunk_cleanup), (MARKER_END | MARKER_IS_CLEANUP), %edx, PUSHED_BY_MACRO
THUNK SYMBOL(tare_thunk_enter), MARKER_ENTER, %edx, PUSHED_BY_MACRO
THUNK SYMBOL(tare_thunk_leave), MARKER_LEAVE, %edx, PUSHED_BY_MACRO
THUNK SYMBOL(tare_thunk_unwrap), (MARKER_LEAVE | MARKER_IS_CLEANUP), %edx, PUSHED_BY_MACRO
#ifdef _WIN32
THUNK SYMBOL(tare_scope_enter_), (MARKER_ENTER | MARKER_IS_FUNCTION), %edx, 0
THUNK SYMBOL(tare_scope_leave_), (MARKER_LEAVE | MARKER_IS_FUNCTION), %edx, 0
#endif
THUNK SYMBOL(tare_begin), (MARKER_BEGIN | MARKER_IS_FUNCTION), ON_STACK, 0
THUNK SYMBOL(tare_begin_named), (MARKER_BEGIN_NAMED | MARKER_IS_FUNCTION), ON_STACK, 0
THUNK SYMBOL(tare_end), (MARKER_END | MARKER_IS_FUNCTION), %edx, 0
THUNK SYMBOL(tare_frame), (MARKER_FRAME | MARKER_IS_FUNCTION), %edx, 0

#ifdef __ELF__
	.section .note.GNU-stack, "", @progbits
#endif
