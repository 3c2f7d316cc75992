//go:build !purego

#include "textflag.h"

// MULADD adds an entry of a, times the row of b in Y8 and Y9, to one row of the tile.
#define MULADD(entry, left, right) \
	VBROADCASTSD entry, Y10     \
	VFMADD231PD  Y8, Y10, left  \
	VFMADD231PD  Y9, Y10, right

#define STORE(left, right) \
	VADDPD  (DI), left, left     \
	VADDPD  32(DI), right, right \
	VMOVUPD left, (DI)           \
	VMOVUPD right, 32(DI)        \
	ADDQ    R8, DI

// func addTile(c *float64, cStride int, a, b *float64, stride, depth int)
TEXT ·addTile(SB), NOSPLIT, $0-48
	MOVQ   c+0(FP), DI
	MOVQ   cStride+8(FP), R8
	MOVQ   a+16(FP), SI
	MOVQ   b+24(FP), BX
	MOVQ   stride+32(FP), DX
	MOVQ   depth+40(FP), CX
	SHLQ   $3, R8
	SHLQ   $3, DX
	LEAQ   (DX)(DX*2), R9
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3
	VXORPD Y4, Y4, Y4
	VXORPD Y5, Y5, Y5
	VXORPD Y6, Y6, Y6
	VXORPD Y7, Y7, Y7

next:
	VMOVUPD (BX), Y8
	VMOVUPD 32(BX), Y9
	MULADD((SI), Y0, Y1)
	MULADD((SI)(DX*1), Y2, Y3)
	MULADD((SI)(DX*2), Y4, Y5)
	MULADD((SI)(R9*1), Y6, Y7)
	ADDQ    $8, SI
	ADDQ    DX, BX
	DECQ    CX
	JNZ     next

	STORE(Y0, Y1)
	STORE(Y2, Y3)
	STORE(Y4, Y5)
	STORE(Y6, Y7)
	VZEROUPPER
	RET
