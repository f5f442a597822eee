# For code that runs with the program's vector registers live and its locks held: no vector
# instructions, and none of the calls that a compiler adds by itself.
set(marker_safe_flags
	-O2 -mgeneral-regs-only -ffreestanding -fno-stack-protector -fno-sanitize=all
	-U_FORTIFY_SOURCE $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)

# Pascal aligns the stack to only 4 bytes, and a game may have set the x87 to single precision.
set(i386_flags -mstackrealign -msse2 $<$<C_COMPILER_ID:GNU>:-mfpmath=sse>)
