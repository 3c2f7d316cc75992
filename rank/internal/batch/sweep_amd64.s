//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// LOAD_SOURCE sets reg to the byte offset of an edge's source, and prefetches the
// source of a later edge.
#define LOAD_SOURCE(offset, reg) \
	MOVL       offset(SI), reg;                          \
	MOVL       (offset+4*const_prefetchDistance)(SI), DX; \
	SHLQ       $6, reg;                                  \
	SHLQ       $6, DX;                                   \
	PREFETCHT0 (R8)(DX*1)

// UPDATE_HALF finishes four lanes of a row, whose inflow is in sum.
#define UPDATE_HALF(offset, sum, residual, mass) \
	VFMADD213PD offset(R11)(AX*1), Y15, sum; \
	VMULPD      Y4, sum, Y2;                 \
	VSUBPD      offset(R9), Y2, Y3;          \
	VMOVUPD     Y2, offset(R10);             \
	VANDPD      Y14, Y3, Y3;                 \
	VMULPD      Y5, Y3, Y3;                  \
	VFMADD231PD Y7, sum, Y3;                 \
	VADDPD      Y3, residual, residual;      \
	VADDPD      sum, mass, mass

// func sweepRowsAVX2(arguments *sweepArguments)
TEXT ·sweepRowsAVX2(SB), NOSPLIT, $0-8
	MOVQ         arguments+0(FP), R14
	MOVQ         sweepArguments_rows(R14), DI
	MOVQ         (sweepArguments_rows+8)(R14), R13
	MOVQ         sweepArguments_sources(R14), SI
	MOVQ         sweepArguments_weights(R14), R12
	MOVQ         sweepArguments_values(R14), R8
	MOVQ         sweepArguments_old(R14), R9
	MOVQ         sweepArguments_output(R14), R10
	MOVQ         sweepArguments_teleports(R14), R11
	VBROADCASTSD sweepArguments_damping(R14), Y15
	VPCMPEQQ     Y14, Y14, Y14
	VPSRLQ       $1, Y14, Y14                      // the mask of an absolute value
	VXORPD       Y8, Y8, Y8                        // Y8 and Y9: residual
	VXORPD       Y9, Y9, Y9
	VXORPD       Y10, Y10, Y10                     // Y10 and Y11: mass
	VXORPD       Y11, Y11, Y11

nextRow:
	MOVL       row_edgeCount(DI), CX
	LEAQ       const_rowRoundings(CX), AX
	VCVTSI2SDQ AX, X14, X7
	VMULSD     sweepArguments_roundoff(R14), X7, X7
	VXORPD     Y0, Y0, Y0
	VXORPD     Y1, Y1, Y1
	TESTQ      R12, R12
	JNZ        weighted
	VXORPD     Y2, Y2, Y2
	VXORPD     Y3, Y3, Y3
	SUBQ       $2, CX
	JL         oddEdge

edgePair:
	LOAD_SOURCE(0, AX)
	LOAD_SOURCE(4, BX)
	VADDPD (R8)(AX*1), Y0, Y0
	VADDPD 32(R8)(AX*1), Y1, Y1
	VADDPD (R8)(BX*1), Y2, Y2
	VADDPD 32(R8)(BX*1), Y3, Y3
	ADDQ   $8, SI
	SUBQ   $2, CX
	JGE    edgePair

oddEdge:
	// Add the last edge, or without a branch the zero teleport vector if there is none.
	ANDQ    $1, CX
	LOAD_SOURCE(0, AX)
	ADDQ    R8, AX
	TESTQ   CX, CX
	CMOVQEQ R11, AX
	LEAQ    (SI)(CX*4), SI
	VADDPD  (AX), Y2, Y2
	VADDPD  32(AX), Y3, Y3
	VADDPD  Y2, Y0, Y0
	VADDPD  Y3, Y1, Y1
	JMP     finishRow

weightedEdge:
	LOAD_SOURCE(0, AX)
	VBROADCASTSD (R12), Y2
	VFMADD231PD  (R8)(AX*1), Y2, Y0
	VFMADD231PD  32(R8)(AX*1), Y2, Y1
	ADDQ         $4, SI
	ADDQ         $8, R12

weighted:
	DECQ CX
	JGE  weightedEdge

finishRow:
	VBROADCASTSD row_inverseWeight(DI), Y4
	VBROADCASTSD row_staleWeight(DI), Y5
	VBROADCASTSD X7, Y7
	MOVL         row_teleport(DI), AX
	SHLQ         $6, AX
	UPDATE_HALF(0, Y0, Y8, Y10)
	UPDATE_HALF(32, Y1, Y9, Y11)
	ADDQ         $row__size, DI
	ADDQ         $64, R9
	ADDQ         $64, R10
	DECQ         R13
	JNZ          nextRow

	MOVQ    sweepArguments_sums(R14), AX
	VMOVUPD Y8, blockSums_residual(AX)
	VMOVUPD Y9, (blockSums_residual+32)(AX)
	VMOVUPD Y10, blockSums_mass(AX)
	VMOVUPD Y11, (blockSums_mass+32)(AX)
	VZEROUPPER
	RET
