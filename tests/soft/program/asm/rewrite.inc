/* Code made at run time: a function at rbx that is "mov eax, value; ret". */
#include "ledger.inc"

#define WRITE(at, value) S mov D(at), 0xb8 | value << 8; S mov word ptr [at + 4], 0xc300
#define RETURNS(value) C call rbx; I ; R ; EQ(eax, value)
