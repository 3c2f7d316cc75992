//go:build !purego

#include "textflag.h"

// func prefetch(addresses []*uint64, after int)
TEXT ·prefetch(SB), NOSPLIT, $0-32
	MOVQ addresses_base+0(FP), SI
	MOVQ addresses_len+8(FP), CX
	MOVQ after+24(FP), DX
	LEAQ (SI)(CX*8), CX
	JMP  test

next:
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $8, SI

test:
	CMPQ SI, CX
	JB   next
	RET
