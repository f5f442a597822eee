/* Code with labels, so that a handler can tell whether it sees the program's own state. */
#ifndef TESTS_SIGNAL_SUBJECTS_H
#define TESTS_SIGNAL_SUBJECTS_H

#define SUBJECT_MARK 0x1234567

#ifndef __ASSEMBLER__
#include <stdint.h>
#include <tare.h>

/* Each runs in a region of `set`, and notes its RSP here first. */
extern volatile uint64_t subject_rsp;

/*
 * With the carry set and SUBJECT_MARK in RCX, runs the instruction at `..._site`, and gives RAX.
 * That is three instructions before the site, and one after it.
 */
uint64_t run_load(tare *set, const void *address);
uint64_t run_division(tare *set, uint64_t divisor);
uint64_t run_undefined(tare *set);
uint64_t run_indirect_call(tare *set, const void *slot);
extern const char load_site[], division_site[], undefined_site[], indirect_call_site[];
extern const char load_done[], division_done[], undefined_done[], indirect_call_done[];

/* Three instructions and the system call, which is at `syscall_site`. */
int64_t run_syscall(tare *set, int64_t number, uint64_t first, uint64_t second, uint64_t third,
		    uint64_t fourth);
extern const char syscall_site[];

/*
 * Goes round until a handler sets R8, and gives the passes. While `is_spinning`, RIP is within
 * these labels, RCX and XMM1 hold SUBJECT_MARK, and RAX is R11 or one more.
 */
#define SPIN_INSTRUCTIONS(passes) (8 * (passes) + 2)
uint64_t run_spin(tare *set);
extern volatile uint8_t is_spinning;
extern const char spin_start[], spin_end[];
#endif

#endif
