//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// DECODE sets AX and BX to the row and column of entry k, and prefetches the source of the
// entry prefetchDistance later. size is that of an element of x.
#define DECODE(k, size) \
	MOVL       (4*(k+const_prefetchDistance))(SI), BX \
	SHRL       $const_rowBits, BX                     \
	PREFETCHT0 (R8)(BX*size)                          \
	MOVL       (4*k)(SI), AX                          \
	MOVL       AX, BX                                 \
	SHRL       $const_rowBits, BX                     \
	ANDL       $(const_chunkRows-1), AX

#define ADD64(k) \
	DECODE(k, 8)         \
	MOVSD (8*k)(DX), X0  \
	MULSD (R8)(BX*8), X0 \
	ADDSD (DI)(AX*8), X0 \
	MOVSD X0, (DI)(AX*8)

#define ADD32(k) \
	DECODE(k, 4)            \
	MOVSD    (8*k)(DX), X0  \
	CVTSD2SS X0, X0         \
	MULSS    (R8)(BX*4), X0 \
	ADDSS    (DI)(AX*4), X0 \
	MOVSS    X0, (DI)(AX*4)

// The random reads defeat the hardware prefetcher, so the entries are prefetched too.
#define LOOP(label, ADD) \
label:                   \
	PREFETCHNTA 1024(SI) \
	PREFETCHNTA 1024(DX) \
	ADD(0)               \
	ADD(1)               \
	ADD(2)               \
	ADD(3)               \
	ADDQ        $16, SI  \
	ADDQ        $32, DX  \
	SUBQ        $4, CX   \
	JGT         label    \
	RET

// func addPrefetchedEntries(y unsafe.Pointer, indices *uint32, values *float64, x unsafe.Pointer, count int, isFloat32 bool)
TEXT ·addPrefetchedEntries(SB), NOSPLIT, $0-41
	MOVQ y+0(FP), DI
	MOVQ indices+8(FP), SI
	MOVQ values+16(FP), DX
	MOVQ x+24(FP), R8
	MOVQ count+32(FP), CX
	CMPB isFloat32+40(FP), $0
	JNE  single
	LOOP(double, ADD64)
	LOOP(single, ADD32)
