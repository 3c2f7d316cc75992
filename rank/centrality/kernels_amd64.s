//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func mergeAVX2(c, counters *counter, nodes []graph.Node)
TEXT ·mergeAVX2(SB), NOSPLIT, $0-40
	MOVQ    c+0(FP), DI
	MOVQ    counters+8(FP), R8
	MOVQ    nodes_base+16(FP), SI
	MOVQ    nodes_len+24(FP), CX
	VMOVDQU (DI), Y0
	VMOVDQU 32(DI), Y1

nextNode:
	MOVL       (SI), AX
	MOVL       (4*const_prefetchDistance)(SI), DX
	SHLQ       $6, AX
	SHLQ       $6, DX
	PREFETCHT0 (R8)(DX*1)
	VPMAXUB    (R8)(AX*1), Y0, Y0
	VPMAXUB    32(R8)(AX*1), Y1, Y1
	ADDQ       $4, SI
	DECQ       CX
	JNZ        nextNode

	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	VZEROUPPER
	RET

// func sumRegistersAVX2(c *counter) (zeroCount int, sum uint64)
TEXT ·sumRegistersAVX2(SB), NOSPLIT, $0-24
	MOVQ         c+0(FP), SI
	VPXOR        Y0, Y0, Y0
	VPCMPEQB     (SI), Y0, Y1
	VPCMPEQB     32(SI), Y0, Y2
	VPMOVMSKB    Y1, AX
	VPMOVMSKB    Y2, BX
	POPCNTL      AX, AX
	POPCNTL      BX, BX
	ADDQ         BX, AX
	MOVQ         AX, zeroCount+8(FP)
	MOVQ         $(1<<const_maxRank), AX
	VMOVQ        AX, X1
	VPBROADCASTQ X1, Y1
	MOVQ         $(const_registerCount-4), CX

nextRegisters:
	VPMOVZXBQ (SI)(CX*1), Y2
	VPSRLVQ   Y2, Y1, Y2
	VPADDQ    Y2, Y0, Y0
	SUBQ      $4, CX
	JGE       nextRegisters

	VEXTRACTI128 $1, Y0, X1
	VPADDQ       X1, X0, X0
	VPUNPCKHQDQ  X0, X0, X1
	VPADDQ       X1, X0, X0
	VMOVQ        X0, AX
	MOVQ         AX, sum+16(FP)
	VZEROUPPER
	RET

// func unionIntoAVX2(sets *sourceSet, nodes []graph.Node, set *sourceSet)
TEXT ·unionIntoAVX2(SB), NOSPLIT, $0-40
	MOVQ    sets+0(FP), DI
	MOVQ    nodes_base+8(FP), SI
	MOVQ    nodes_len+16(FP), CX
	MOVQ    set+32(FP), AX
	VMOVDQU (AX), Y0
	VMOVDQU 32(AX), Y1

nextNode:
	MOVL    (SI), AX
	SHLQ    $6, AX
	VPOR    (DI)(AX*1), Y0, Y2
	VPOR    32(DI)(AX*1), Y1, Y3
	VMOVDQU Y2, (DI)(AX*1)
	VMOVDQU Y3, 32(DI)(AX*1)
	ADDQ    $4, SI
	DECQ    CX
	JNZ     nextNode

	VZEROUPPER
	RET
