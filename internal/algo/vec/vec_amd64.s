//go:build !purego

#include "textflag.h"

// Every loop takes 8 entries at a time: AX is the index and CX the length.
// D0 and D1 address the two halves of 8 doubles, and S addresses 8 singles.

#define D0(p) (p)(AX*8)
#define D1(p) 32(p)(AX*8)
#define S(p) (p)(AX*4)

#define NEXT \
	ADDQ $8, AX; CMPQ AX, CX; JB loop

// SUM4 adds the doubles of Y0 and Y1 into X0.
#define SUM4 \
	VADDPD Y1, Y0, Y0; VEXTRACTF128 $1, Y0, X1; VADDPD X1, X0, X0; VHADDPD X0, X0, X0

// SUM8 adds the singles of y, whose lower half is x, into x.
#define SUM8(y, x) \
	VEXTRACTF128 $1, y, X7; VADDPS X7, x, x; VHADDPS x, x, x; VHADDPS x, x, x

// func fillSIMD(x []float64, a float64)
TEXT ·fillSIMD(SB), NOSPLIT, $0-32
	MOVQ         x_base+0(FP), DI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSD a+24(FP), Y0
	XORL         AX, AX

loop:
	VMOVUPD Y0, D0(DI)
	VMOVUPD Y0, D1(DI)
	NEXT
	VZEROUPPER
	RET

// func clampSIMD(x []float64)
TEXT ·clampSIMD(SB), NOSPLIT, $0-24
	MOVQ   x_base+0(FP), DI
	MOVQ   x_len+8(FP), CX
	VXORPD Y2, Y2, Y2
	XORL   AX, AX

loop:
	VMOVUPD D0(DI), Y0
	VMOVUPD D1(DI), Y1
	VMAXPD  Y2, Y0, Y0 // gives Y2 for NaN and −0
	VMAXPD  Y2, Y1, Y1
	VMOVUPD Y0, D0(DI)
	VMOVUPD Y1, D1(DI)
	NEXT
	VZEROUPPER
	RET

// func sumSIMD(x []float64) float64
TEXT ·sumSIMD(SB), NOSPLIT, $0-32
	MOVQ   x_base+0(FP), DI
	MOVQ   x_len+8(FP), CX
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	XORL   AX, AX

loop:
	VADDPD D0(DI), Y0, Y0
	VADDPD D1(DI), Y1, Y1
	NEXT
	SUM4
	VMOVSD X0, ret+24(FP)
	VZEROUPPER
	RET

// func mulSIMD(dst []float64, x, y *float64)
TEXT ·mulSIMD(SB), NOSPLIT, $0-40
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ x+24(FP), SI
	MOVQ y+32(FP), BX
	XORL AX, AX

loop:
	VMOVUPD D0(SI), Y0
	VMOVUPD D1(SI), Y1
	VMULPD  D0(BX), Y0, Y0
	VMULPD  D1(BX), Y1, Y1
	VMOVUPD Y0, D0(DI)
	VMOVUPD Y1, D1(DI)
	NEXT
	VZEROUPPER
	RET

// func addScaledSIMD(dst []float64, y *float64, a float64, x *float64)
TEXT ·addScaledSIMD(SB), NOSPLIT, $0-48
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         y+24(FP), BX
	VBROADCASTSD a+32(FP), Y2
	MOVQ         x+40(FP), SI
	XORL         AX, AX

loop:
	VMULPD  D0(SI), Y2, Y0
	VMULPD  D1(SI), Y2, Y1
	VADDPD  D0(BX), Y0, Y0
	VADDPD  D1(BX), Y1, Y1
	VMOVUPD Y0, D0(DI)
	VMOVUPD Y1, D1(DI)
	NEXT
	VZEROUPPER
	RET

// func replaceSIMD(x []float64, a float64, y *float64) float64
TEXT ·replaceSIMD(SB), NOSPLIT, $0-48
	MOVQ         x_base+0(FP), DI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSD a+24(FP), Y2
	MOVQ         y+32(FP), SI
	VPCMPEQD     Y3, Y3, Y3
	VPSRLQ       $1, Y3, Y3 // all but the sign
	VXORPD       Y0, Y0, Y0
	VXORPD       Y1, Y1, Y1
	XORL         AX, AX

loop:
	VMULPD  D0(DI), Y2, Y4
	VMULPD  D1(DI), Y2, Y5
	VMOVUPD D0(SI), Y6
	VMOVUPD D1(SI), Y7
	VMOVUPD Y6, D0(DI)
	VMOVUPD Y7, D1(DI)
	VSUBPD  Y4, Y6, Y4
	VSUBPD  Y5, Y7, Y5
	VANDPD  Y3, Y4, Y4
	VANDPD  Y3, Y5, Y5
	VADDPD  Y4, Y0, Y0
	VADDPD  Y5, Y1, Y1
	NEXT
	SUM4
	VMOVSD  X0, ret+40(FP)
	VZEROUPPER
	RET

// func recordResidualSIMD(f []float32, df, dg *float32, y, x *float64, scale float64) float32
TEXT ·recordResidualSIMD(SB), NOSPLIT, $0-68
	MOVQ         f_base+0(FP), DI
	MOVQ         f_len+8(FP), CX
	MOVQ         df+24(FP), R8
	MOVQ         dg+32(FP), R9
	MOVQ         y+40(FP), BX
	MOVQ         x+48(FP), SI
	VBROADCASTSD scale+56(FP), Y2
	VPCMPEQD     Y3, Y3, Y3
	VPSRLD       $1, Y3, Y3 // all but the sign
	VXORPS       Y4, Y4, Y4
	XORL         AX, AX

loop:
	VMOVUPD     D0(BX), Y0
	VMOVUPD     D1(BX), Y1
	VSUBPD      D0(SI), Y0, Y0
	VSUBPD      D1(SI), Y1, Y1
	VMULPD      Y2, Y0, Y0
	VMULPD      Y2, Y1, Y1
	VCVTPD2PSY  Y0, X0
	VCVTPD2PSY  Y1, X1
	VINSERTF128 $1, X1, Y0, Y0
	VSUBPS      S(DI), Y0, Y1
	VMOVUPS     Y1, S(R8)
	VADDPS      S(R9), Y0, Y1
	VMOVUPS     Y1, S(R9)
	VMOVUPS     Y0, S(DI)
	VANDPS      Y3, Y0, Y0
	VADDPS      Y0, Y4, Y4
	NEXT
	SUM8(Y4, X4)
	VMOVSS      X4, ret+64(FP)
	VZEROUPPER
	RET

#define PRODUCTS(xy, xz) \
	VMOVUPS S(DI), Y2; VMULPS S(SI), Y2, Y3; VMULPS S(BX), Y2, Y4; \
	VADDPS Y3, xy, xy; VADDPS Y4, xz, xz

// func dotsSIMD(x []float32, y, z *float32) (xy, xz float32)
TEXT ·dotsSIMD(SB), NOSPLIT, $0-48
	MOVQ   x_base+0(FP), DI
	MOVQ   x_len+8(FP), CX
	MOVQ   y+24(FP), SI
	MOVQ   z+32(FP), BX
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y5, Y5, Y5
	VXORPS Y6, Y6, Y6
	XORL   AX, AX

loop: // two pairs of sums in turn, so that no addition waits for the last
	PRODUCTS(Y0, Y1)
	ADDQ $8, AX
	CMPQ AX, CX
	JAE  done
	PRODUCTS(Y5, Y6)
	NEXT

done:
	VADDPS Y5, Y0, Y0
	VADDPS Y6, Y1, Y1
	SUM8(Y0, X0)
	SUM8(Y1, X1)
	VMOVSS  X0, xy+40(FP)
	VMOVSS  X1, xz+44(FP)
	VZEROUPPER
	RET

// func andersonUpdateSIMD(x []float64, scale float64, d, e *float32, rows []float32, stride int, weights []float32)
TEXT ·andersonUpdateSIMD(SB), NOSPLIT, $0-104
	MOVQ         x_base+0(FP), DI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSD scale+24(FP), Y2
	MOVQ         d+32(FP), SI
	MOVQ         e+40(FP), BX
	MOVQ         rows_base+48(FP), R8
	MOVQ         stride+72(FP), R9
	MOVQ         weights_base+80(FP), R10
	MOVQ         weights_len+88(FP), R11
	XORL         AX, AX

loop:
	LEAQ   S(R8), DX
	VXORPS Y0, Y0, Y0
	XORL   R12, R12
	JMP    test

row:
	VBROADCASTSS (R10)(R12*4), Y1
	VMULPS       (DX), Y1, Y1
	VADDPS       Y1, Y0, Y0
	LEAQ         (DX)(R9*4), DX
	INCQ         R12

test:
	CMPQ         R12, R11
	JB           row
	VMOVUPS      Y0, S(SI)
	VADDPS       S(BX), Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VCVTPS2PD    X0, Y0
	VCVTPS2PD    X1, Y1
	VMULPD       Y2, Y0, Y0
	VMULPD       Y2, Y1, Y1
	VADDPD       D0(DI), Y0, Y0
	VADDPD       D1(DI), Y1, Y1
	VMOVUPD      Y0, D0(DI)
	VMOVUPD      Y1, D1(DI)
	NEXT
	VZEROUPPER
	RET

// ADD_NORM adds the absolute values of Y0 to Y4, after INIT_NORM.
#define INIT_NORM VPCMPEQD Y3, Y3, Y3; VPSRLD $1, Y3, Y3; VXORPS Y4, Y4, Y4
#define ADD_NORM VANDPS Y3, Y0, Y0; VADDPS Y0, Y4, Y4

// func recordResidual32SIMD(f []float32, df, dg, y *float32) float32
TEXT ·recordResidual32SIMD(SB), NOSPLIT, $0-52
	MOVQ f_base+0(FP), DI
	MOVQ f_len+8(FP), CX
	MOVQ df+24(FP), R8
	MOVQ dg+32(FP), R9
	MOVQ y+40(FP), BX
	INIT_NORM
	XORL AX, AX

loop:
	VMOVUPS S(BX), Y1
	VSUBPS  S(R9), Y1, Y0
	VMOVUPS Y1, S(R9)
	VSUBPS  S(DI), Y0, Y1
	VMOVUPS Y1, S(R8)
	VMOVUPS Y0, S(DI)
	ADD_NORM
	NEXT
	SUM8(Y4, X4)
	VMOVSS  X4, ret+48(FP)
	VZEROUPPER
	RET

// func add32SIMD(dst []float32, x, y *float32) float32
TEXT ·add32SIMD(SB), NOSPLIT, $0-44
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ x+24(FP), SI
	MOVQ y+32(FP), BX
	INIT_NORM
	XORL AX, AX

loop:
	VMOVUPS S(SI), Y0
	VADDPS  S(BX), Y0, Y0
	VMOVUPS Y0, S(DI)
	ADD_NORM
	NEXT
	SUM8(Y4, X4)
	VMOVSS  X4, ret+40(FP)
	VZEROUPPER
	RET

// func toFloat32SIMD(dst []float32, scale float64, x *float64)
TEXT ·toFloat32SIMD(SB), NOSPLIT, $0-40
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	VBROADCASTSD scale+24(FP), Y2
	MOVQ         x+32(FP), SI
	XORL         AX, AX

loop:
	VMULPD     D0(SI), Y2, Y0
	VMULPD     D1(SI), Y2, Y1
	VCVTPD2PSY Y0, X0
	VCVTPD2PSY Y1, X1
	VMOVUPS    X0, S(DI)
	VMOVUPS    X1, 16(DI)(AX*4)
	NEXT
	VZEROUPPER
	RET

// func mul32SIMD(dst []float32, rounded, x *float32, y *float64)
TEXT ·mul32SIMD(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ rounded+24(FP), R8
	MOVQ x+32(FP), SI
	MOVQ y+40(FP), BX
	XORL AX, AX

loop:
	PREFETCHT0  1024(BX)(AX*8)
	VCVTPD2PSY  D0(BX), X0
	VCVTPD2PSY  D1(BX), X1
	VINSERTF128 $1, X1, Y0, Y0
	VMOVUPS     Y0, S(R8)
	VMULPS      S(SI), Y0, Y0
	VMOVUPS     Y0, S(DI)
	NEXT
	VZEROUPPER
	RET
