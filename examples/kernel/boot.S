/* From the multiboot loader to kernel_main: a stack, a GDT and, for 64 bits, long mode. */
#include "machine.h"

#define MULTIBOOT_MAGIC 0x1badb002
#define MULTIBOOT_HAS_ADDRESSES 0x10000 /* so a loader needs no ELF, and takes a 64-bit file too */
#define DATA_SELECTOR 16
#define CR0_PG 0x80000000
#define CR4_PAE 0x20
#define IA32_EFER 0xc0000080
#define EFER_LME 0x100
#define PAGE_WRITABLE 0x3
#define PAGE_LARGE 0x80

	.section .multiboot, "a"
header:	.long MULTIBOOT_MAGIC, MULTIBOOT_HAS_ADDRESSES, -(MULTIBOOT_MAGIC + MULTIBOOT_HAS_ADDRESSES)
	.long header, image_start, image_end, bss_end, start

	.text
	.code32
	.globl start
start:	mov $stack_top, %esp
	lgdt gdt_pointer
#ifdef __x86_64__
	/* Maps the first 4 GiB, and so the APIC, one to one in 2 MiB pages. */
	movl $directory_pointers + PAGE_WRITABLE, page_map
	.irp i, 0, 1, 2, 3
	movl $directories + \i * 4096 + PAGE_WRITABLE, directory_pointers + \i * 8
	.endr
	mov $directories, %edi
	mov $PAGE_LARGE + PAGE_WRITABLE, %eax
1:	mov %eax, (%edi)
	add $8, %edi
	add $1 << 21, %eax
	jnc 1b

	mov $page_map, %eax
	mov %eax, %cr3
	mov $CR4_PAE, %eax
	mov %eax, %cr4
	mov $IA32_EFER, %ecx
	rdmsr
	or $EFER_LME, %eax
	wrmsr
	mov %cr0, %eax
	or $CR0_PG, %eax
	mov %eax, %cr0
#endif
	ljmp $CODE_SELECTOR, $2f

#ifdef __x86_64__
	.code64
#endif
2:	mov $DATA_SELECTOR, %eax
	mov %eax, %ds
	mov %eax, %es
	mov %eax, %ss
	/* The loader's information, as the argument in either convention. */
#ifdef __x86_64__
	mov $stack_top, %esp
	mov %ebx, %edi
#else
	sub $12, %esp
	push %ebx
#endif
	call kernel_main

	.data
	.balign 8
gdt:	.quad 0
#ifdef __x86_64__
	.quad 0x00af9a000000ffff /* 64-bit code */
#else
	.quad 0x00cf9a000000ffff /* flat 32-bit code */
#endif
	.quad 0x00cf92000000ffff /* flat data */
gdt_pointer:
	.word gdt_pointer - gdt - 1
	.long gdt

	.bss
	.balign 4096
#ifdef __x86_64__
page_map:
	.skip 4096
directory_pointers:
	.skip 4096
directories:
	.skip 4 * 4096
#endif
	.skip 64 * 1024
stack_top:
