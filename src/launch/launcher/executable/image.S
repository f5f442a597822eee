/* The launcher's file, inside the command. */
	.section .rodata
	.globl launcher_image, launcher_image_end
	.hidden launcher_image, launcher_image_end
launcher_image:
	.incbin "launcher.bin"
launcher_image_end:

	.section .note.GNU-stack, "", @progbits
