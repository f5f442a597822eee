/* The thunks under hidden names: in a program that is not PIE, a public one may be a PLT stub. */
#ifndef COUNT_LINUX_THUNKS_H
#define COUNT_LINUX_THUNKS_H

#pragma GCC visibility push(hidden)
extern const char tare_thunk_begin_entry[], tare_thunk_named_entry[];
extern const char tare_thunk_end_entry[], tare_thunk_cleanup_entry[];
extern const char tare_thunk_enter_entry[], tare_thunk_leave_entry[], tare_thunk_unwrap_entry[];
extern const char tare_begin_entry[], tare_begin_named_entry[], tare_end_entry[];
extern const char tare_frame_entry[];
#pragma GCC visibility pop

/* What each macro in the public header runs before its call. */
#define LEAD_OF_MACRO 1	  /* lea rsp */
#define LEAD_OF_NAMED 2	  /* and lea r11, name */
#define LEAD_OF_CLEANUP 3 /* and a lea and a store of the cleanup function's argument */
#define LEAD_OF_GUARD 1	  /* lea r10, guard, which a scope's markers add to those */

#endif
