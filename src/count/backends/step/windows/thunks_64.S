/*
 * The markers' entry points on x64. Each keeps every register, and needs neither an aligned stack
 * nor shadow space. A trap flag set by popfq first strikes after the ret.
 */
#include "count/markers/markers.h"

#define SAVED_FLAGS 64
#define SHADOW_BYTES 32

.macro THUNK name, kind, argument, guard=r10
	.text
	.p2align 4
	.globl \name, \name\()_entry
	.seh_proc \name
\name:
\name\()_entry:
	pushfq
	.seh_stackalloc 8
	.irp register, rax, rcx, rdx, r8, r9, r10, r11, rbp
	push %\register
	.seh_pushreg %\register
	.endr
	mov %rsp, %rbp
	.seh_setframe %rbp, 0
	.seh_endprologue
	and $-16, %rsp
	sub $SHADOW_BYTES, %rsp
	cld
	mov %\guard, %r9
	mov %\argument, %rdx
	mov $(\kind), %ecx
	lea SAVED_FLAGS + 8(%rbp), %r8
	call step_marker
	or %eax, SAVED_FLAGS(%rbp)
	mov %rbp, %rsp
	.irp register, rbp, r11, r10, r9, r8, rdx, rcx, rax
	pop %\register
	.endr
	popfq
	ret
	.seh_endproc
.endm

THUNK tare_thunk_begin, MARKER_BEGIN, rcx
THUNK tare_thunk_named, MARKER_BEGIN_NAMED, r11
THUNK tare_thunk_end, MARKER_END, rcx
THUNK tare_thunk_cleanup, (MARKER_END | MARKER_IS_CLEANUP), rcx
THUNK tare_thunk_enter, MARKER_ENTER, r11
THUNK tare_thunk_leave, MARKER_LEAVE, rcx
THUNK tare_thunk_unwrap, (MARKER_LEAVE | MARKER_IS_CLEANUP), rcx
THUNK tare_scope_enter_, (MARKER_ENTER | MARKER_IS_FUNCTION), rdx, rcx
THUNK tare_scope_leave_, (MARKER_LEAVE | MARKER_IS_FUNCTION), rdx, rcx
THUNK tare_begin, (MARKER_BEGIN | MARKER_IS_FUNCTION), rcx
THUNK tare_begin_named, (MARKER_BEGIN_NAMED | MARKER_IS_FUNCTION), rcx
THUNK tare_end, (MARKER_END | MARKER_IS_FUNCTION), rcx
THUNK tare_frame, (MARKER_FRAME | MARKER_IS_FUNCTION), rcx
