#include "textflag.h"

TEXT ·Work(SB), NOSPLIT, $0
	MOVL $1000, CX
again:
	DECL CX
	JNZ again
	RET
