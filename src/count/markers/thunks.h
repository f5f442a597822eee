/* The thunks under hidden names: in a program that is not PIE, a public one may be a PLT stub. */
#pragma once

#include "markers.h"

#pragma GCC visibility push(hidden)
extern const char tare_thunk_begin_entry[], tare_thunk_named_entry[];
extern const char tare_thunk_end_entry[], tare_thunk_cleanup_entry[];
extern const char tare_thunk_enter_entry[], tare_thunk_leave_entry[], tare_thunk_unwrap_entry[];
extern const char tare_begin_entry[], tare_begin_named_entry[], tare_end_entry[];
extern const char tare_frame_entry[];
extern const char tare_scope_enter__entry[], tare_scope_leave__entry[]; /* only on Windows */
#pragma GCC visibility pop

#define CALL_BYTES 5u

/* How many instructions each macro in the public header runs before its call. */
#if !defined(__ELF__)
#define LEAD_OF_MACRO 0
#elif defined(__i386__)
#define LEAD_OF_MACRO 4 /* to find the GOT */
#else
#define LEAD_OF_MACRO 1 /* lea rsp */
#endif
#define LEAD_OF_NAMED (LEAD_OF_MACRO + 1)   /* the name's lea */
#define LEAD_OF_CLEANUP (LEAD_OF_MACRO + 2) /* a lea and a store of the function's argument */
#define LEAD_OF_GUARD 1 /* the guard's address, which a scope's markers add to those */

static inline int32_t lead_of_macro(uint32_t kind)
{
	int32_t guard = kind & MARKER_IS_SCOPE ? LEAD_OF_GUARD : 0;

	if (kind & MARKER_IS_CLEANUP)
		return LEAD_OF_CLEANUP + guard;
	return ((kind & MARKER_ACTION) == MARKER_BEGIN_NAMED ? LEAD_OF_NAMED : LEAD_OF_MACRO) +
	       guard;
}
