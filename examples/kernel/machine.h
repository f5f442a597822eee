/* What any kernel has already: an IDT, the local APIC, MSR access that survives #GP, a console. */
#ifndef KERNEL_MACHINE_H
#define KERNEL_MACHINE_H

#define CODE_SELECTOR 8

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

#define VECTOR_DEBUG 1u
#define VECTOR_NMI 2u
#define VECTOR_PMI 0xf0u

/* What the CPU pushes. Clang would drop a handler's store to it, were it not volatile. */
struct interrupt_frame {
	volatile uintptr_t ip, cs, flags;
};

/* The compiler saves the registers of such a function, and returns from it with IRET. */
#define INTERRUPT_HANDLER __attribute__((interrupt))
#ifdef __clang__
#pragma clang diagnostic ignored "-Winterrupt-service-routine" /* it is only about speed */
#endif

/* The local APIC's registers, or NULL if the CPU has none. */
extern volatile uint32_t *machine_apic;

/* Sets all of it up, and turns interrupts on. */
void machine_start(void);
/* Makes an interrupt gate, and gives the former handler. */
uintptr_t machine_set_gate(uint32_t vector, uintptr_t handler);
/* Ends QEMU, or halts a real machine. */
_Noreturn void machine_exit(bool has_succeeded);

/* These give 0, or 1 after a #GP. They fit a pmu_port, and ignore the context. */
int machine_read_msr(void *context, uint32_t msr, uint64_t *value);
int machine_write_msr(void *context, uint32_t msr, uint64_t value);

/* To the first serial port. It knows %s, and %d and %x for 32 bits. */
__attribute__((format(printf, 1, 2))) void print(const char *format, ...);

#endif
#endif
