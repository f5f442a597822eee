/* One image at 1 MiB, laid out in the file as in memory, which the multiboot header describes. */
ENTRY(start)
PHDRS { image PT_LOAD; }
SECTIONS
{
	. = 1M;
	image_start = .;
	.text : { *(.multiboot) *(.text .text.*) } :image
	.data : { *(.rodata .rodata.*) *(.data .data.*) }
	image_end = .;
	.bss : { *(.bss .bss.*) *(COMMON) }
	bss_end = .;
	/DISCARD/ : { *(.note*) *(.comment) *(.eh_frame) }
}
