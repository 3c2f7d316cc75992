//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func maskAboveThresholdAVX2(residual, degrees *[maskWidth]float64, threshold float64) uint64
TEXT ·maskAboveThresholdAVX2(SB), NOSPLIT, $0-32
	MOVQ         residual+0(FP), SI
	MOVQ         degrees+8(FP), DI
	VBROADCASTSD threshold+16(FP), Y0
	VPCMPEQQ     Y1, Y1, Y1
	VPSRLQ       $1, Y1, Y1           // the mask of an absolute value
	XORL         AX, AX
	MOVQ         $(const_maskWidth-4), CX

next: // four entries at a time, from the last to the first
	VANDPD    (SI)(CX*8), Y1, Y2
	VMULPD    (DI)(CX*8), Y0, Y3
	VCMPPD    $14, Y3, Y2, Y2    // greater than, and not NaN
	VMOVMSKPD Y2, BX
	SHLQ      $4, AX
	ORQ       BX, AX
	SUBQ      $4, CX
	JGE       next

	VZEROUPPER
	MOVQ AX, ret+24(FP)
	RET
