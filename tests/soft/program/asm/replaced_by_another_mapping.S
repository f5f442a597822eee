/* Other code comes to the same address, by munmap, by a fixed mmap and by mremap. */
#include "rewrite.inc"

#define MREMAP_MAYMOVE_FIXED 3
#define FILL(at, value) WRITE(at, value); SYS3(mprotect, at, PAGE, RX)
	SPACE(pages, 2 * PAGE)
_start:	I lea rbx, [AT(pages)]
	FILL(rbx, 1)
	RETURNS(1)
	SYS2(munmap, rbx, PAGE)
	MMAP(rbx, PAGE, RW, MAP_PRIVATE)
	EQ(rax, rbx)
	FILL(rbx, 2)
	RETURNS(2)
	MMAP(rbx, PAGE, RWX, MAP_PRIVATE | MAP_FIXED)
	WRITE(rbx, 3)
	RETURNS(3)
	FILL(rbx, 4)
	RETURNS(4)
	FILL(rbx + PAGE, 5)
	I mov r8, rbx
	SYS4(mremap, rbx + PAGE, PAGE, PAGE, MREMAP_MAYMOVE_FIXED)
	RETURNS(5)
	EXIT
	LEDGER(main)
