#include "machine.h"

#include <cpuid.h>
#include <stdarg.h>
#include <stddef.h>

#define VECTOR_GENERAL_PROTECTION 13u
#define VECTOR_SPURIOUS 0xffu
#define VECTORS 256u
/* Unlike a trap gate it clears IF, which the handler of a trace buffer relies on. */
#define PRESENT_INTERRUPT_GATE 0x8e00u

#define CPUID_EDX_APIC (1u << 9)
#define IA32_APIC_BASE 0x1bu
#define APIC_BASE_ADDRESS 0xfffff000u
#define APIC_SPURIOUS 0xf0u
#define APIC_SOFTWARE_ENABLE 0x100u

#define PORT_FIRST_PIC_MASK 0x21u
#define PORT_SECOND_PIC_MASK 0xa1u
#define PORT_SERIAL 0x3f8u
#define PORT_SERIAL_STATUS 0x3fdu
#define SERIAL_CAN_SEND 0x20u
/* QEMU's isa-debug-exit, which exits with twice the value plus 1. */
#define PORT_EXIT 0xf4u
#define EXIT_SUCCEEDED 0x10u
#define EXIT_FAILED 0x11u

volatile uint32_t *machine_apic;

static struct gate {
	uint16_t offset_low, selector, type, offset_middle;
#ifdef __x86_64__
	uint64_t offset_high;
#endif
} idt[VECTORS];

/* Where to go on after a #GP, while an instruction that may raise one runs. Otherwise 0. */
static uintptr_t recovery;

static void write_port(uint16_t port, uint8_t value)
{
	__asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

static uint8_t read_port(uint16_t port)
{
	uint8_t value;

	__asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
	return value;
}

static void print_letter(char letter)
{
	while (!(read_port(PORT_SERIAL_STATUS) & SERIAL_CAN_SEND))
		continue;
	write_port(PORT_SERIAL, (uint8_t)letter);
}

static void print_number(uint32_t number, uint32_t base)
{
	if (number >= base)
		print_number(number / base, base);
	print_letter("0123456789abcdef"[number % base]);
}

void print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	for (; *format; format++) {
		if (*format != '%') {
			if (*format == '\n')
				print_letter('\r');
			print_letter(*format);
		} else if (*++format == 's') {
			for (const char *text = va_arg(arguments, const char *); *text; text++)
				print_letter(*text);
		} else {
			uint32_t number = va_arg(arguments, uint32_t);
			bool is_negative = *format == 'd' && (int32_t)number < 0;

			if (is_negative)
				print_letter('-');
			print_number(is_negative ? -number : number, *format == 'd' ? 10 : 16);
		}
	}
	va_end(arguments);
}

_Noreturn void machine_exit(bool has_succeeded)
{
	write_port(PORT_EXIT, has_succeeded ? EXIT_SUCCEEDED : EXIT_FAILED);
	for (;;)
		__asm__ volatile("cli; hlt");
}

/* `failed` starts as 1, and a fault skips the instruction that clears it. */
#define WITH_RECOVERY(instruction)                                                                 \
	"movl $1f, %[recovery]\n\t" instruction "\n\t"                                             \
	"xor %[failed], %[failed]\n"                                                               \
	"1:\tmovl $0, %[recovery]"

int machine_read_msr(void *context, uint32_t msr, uint64_t *value)
{
	uint32_t low = 0, high = 0;
	int failed = 1;

	(void)context;
	__asm__ volatile(WITH_RECOVERY("rdmsr")
			 : "+a"(low), "+d"(high), [failed] "+r"(failed), [recovery] "+m"(recovery)
			 : "c"(msr)
			 : "memory", "cc");
	*value = (uint64_t)high << 32 | low;
	return failed;
}

int machine_write_msr(void *context, uint32_t msr, uint64_t value)
{
	int failed = 1;

	(void)context;
	__asm__ volatile(WITH_RECOVERY("wrmsr")
			 : [failed] "+r"(failed), [recovery] "+m"(recovery)
			 : "c"(msr), "a"((uint32_t)value), "d"((uint32_t)(value >> 32))
			 : "memory", "cc");
	return failed;
}

static INTERRUPT_HANDLER void on_general_protection(struct interrupt_frame *frame, uintptr_t code)
{
	if (!recovery) {
		print("#GP(0x%x) at 0x%x\n", (uint32_t)code, (uint32_t)frame->ip);
		machine_exit(false);
	}
	frame->ip = recovery;
}

static INTERRUPT_HANDLER void on_unexpected(struct interrupt_frame *frame)
{
	(void)frame;
	print("unexpected interrupt or exception\n");
	machine_exit(false);
}

static INTERRUPT_HANDLER void on_spurious(struct interrupt_frame *frame)
{
	(void)frame;
}

uintptr_t machine_set_gate(uint32_t vector, uintptr_t handler)
{
	/* The whole kernel lies below 4 GiB. */
	uintptr_t former = (uintptr_t)idt[vector].offset_middle << 16 | idt[vector].offset_low;

	idt[vector] = (struct gate){ .offset_low = (uint16_t)handler,
				     .selector = CODE_SELECTOR,
				     .type = PRESENT_INTERRUPT_GATE,
				     .offset_middle = (uint16_t)(handler >> 16) };
	return former;
}

static void start_apic(void)
{
	uint32_t eax, ebx, ecx, edx;
	uint64_t base;

	__cpuid(1, eax, ebx, ecx, edx);
	if (!(edx & CPUID_EDX_APIC) || machine_read_msr(NULL, IA32_APIC_BASE, &base))
		return;
	machine_apic = (volatile uint32_t *)(uintptr_t)(base & APIC_BASE_ADDRESS);
	machine_apic[APIC_SPURIOUS / sizeof(uint32_t)] = APIC_SOFTWARE_ENABLE | VECTOR_SPURIOUS;
}

void machine_start(void)
{
	struct __attribute__((packed)) {
		uint16_t limit;
		struct gate *base;
	} pointer = { sizeof(idt) - 1, idt };

	for (uint32_t vector = 0; vector < VECTORS; vector++)
		machine_set_gate(vector, (uintptr_t)on_unexpected);
	machine_set_gate(VECTOR_GENERAL_PROTECTION, (uintptr_t)on_general_protection);
	machine_set_gate(VECTOR_SPURIOUS, (uintptr_t)on_spurious);
	__asm__ volatile("lidt %0" : : "m"(pointer) : "memory");
	write_port(PORT_FIRST_PIC_MASK, 0xff);
	write_port(PORT_SECOND_PIC_MASK, 0xff);
	start_apic();
	__asm__ volatile("sti" : : : "memory");
}
