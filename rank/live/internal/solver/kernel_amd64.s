//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// SCAN4 accumulates the four entries at offset, and shifts their comparison mask into AX.
#define SCAN4(offset, sum, norm, peak) \
	VMOVUPD   offset(SI), Y8   \
	VADDPD    Y8, sum, sum     \
	VANDPD    Y6, Y8, Y8       \
	VADDPD    Y8, norm, norm   \
	VMAXPD    Y8, peak, peak   \
	VCMPPD    $14, Y7, Y8, Y8  \
	VMOVMSKPD Y8, BX           \
	SHLQ      $4, AX           \
	ORQ       BX, AX

// REDUCE combines the lanes of a and b by op, and stores the result.
#define REDUCE(op, a, b, offset) \
	op           a, b, Y8    \
	VEXTRACTF128 $1, Y8, X9  \
	op           X9, X8, X8  \
	VUNPCKHPD    X8, X8, X9  \
	op           X9, X8, X8  \
	VMOVSD       X8, offset(DI)

// func scanAVX2(x *[64]float64, threshold float64, out *blockSummary, prefetch *float64) uint64
TEXT ·scanAVX2(SB), NOSPLIT, $0-40
	MOVQ         prefetch+24(FP), DX
	MOVQ         x+0(FP), SI
	MOVQ         out+16(FP), DI
	VBROADCASTSD threshold+8(FP), Y7
	VPCMPEQD     Y6, Y6, Y6
	VPSRLQ       $1, Y6, Y6          // all but the sign bit
	VXORPD       Y0, Y0, Y0
	VXORPD       Y1, Y1, Y1
	VXORPD       Y2, Y2, Y2
	VXORPD       Y3, Y3, Y3
	VXORPD       Y4, Y4, Y4
	VXORPD       Y5, Y5, Y5
	XORL         AX, AX
	MOVL         $4, CX

loop: // from the last entry to the first, 16 per iteration
	SCAN4(480, Y0, Y1, Y2)
	SCAN4(448, Y3, Y4, Y5)
	SCAN4(416, Y0, Y1, Y2)
	SCAN4(384, Y3, Y4, Y5)
	PREFETCHT0 (DX)
	PREFETCHT0 64(DX)
	ADDQ $128, DX
	SUBQ $128, SI
	DECL CX
	JNZ  loop

	REDUCE(VADDPD, Y0, Y3, 0)
	REDUCE(VADDPD, Y1, Y4, 8)
	REDUCE(VMAXPD, Y2, Y5, 16)
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET

// ADD_LOCAL adds the amount in X0 to the residual at index, and its new magnitude to total.
// It sets all bits of the flag if that magnitude is above the threshold, and modifiedFlag otherwise.
#define ADD_LOCAL(index, total) \
	VADDSD  (DI)(index*8), X0, X1 \
	VMOVSD  X1, (DI)(index*8)     \
	VANDPD  X14, X1, X1           \
	VADDSD  X1, total, total      \
	VMOVQ   X1, DX                \
	CMPQ    R13, DX               \
	SBBL    DX, DX                \
	ORL     $const_modifiedFlag, DX \
	MOVB    DX, (R8)(index*1)

// ADD_REMOTE appends the amount in X0, for the page at index, to the remote updates.
#define ADD_REMOTE(index) \
	ADDL   R9, index                        \
	MOVL   index, residualUpdate_page(R11)  \
	VMOVSD X0, residualUpdate_amount(R11)   \
	ADDQ   $residualUpdate__size, R11

// func pushBatchAVX2(b *pushBatch)
TEXT ·pushBatchAVX2(SB), NOSPLIT, $8-8
	MOVQ     b+0(FP), AX
	MOVQ     pushBatch_tasks(AX), R12
	MOVQ     (pushBatch_tasks+8)(AX), BX
	IMULQ    $pushTask__size, BX
	ADDQ     R12, BX
	MOVQ     BX, tasksEnd-8(SP)
	MOVQ     pushBatch_local(AX), DI
	MOVQ     (pushBatch_local+8)(AX), R10
	MOVQ     pushBatch_localFlags(AX), R8
	MOVL     pushBatch_first(AX), R9
	MOVQ     (pushBatch_remoteUpdates+8)(AX), R11
	IMULQ    $residualUpdate__size, R11
	ADDQ     pushBatch_remoteUpdates(AX), R11
	MOVQ     pushBatch_threshold(AX), R13 // non-negative floats are ordered as their bits are
	VMOVSD   pushBatch_damping(AX), X13
	VMOVSD   pushBatch_relaxation(AX), X7
	MOVQ     $0xbfeff80000000000, BX      // −maxVisitDecrease
	VMOVQ    BX, X12
	VPCMPEQD X14, X14, X14
	VPSRLQ   $1, X14, X14                 // all but the sign bit
	VXORPD   X8, X8, X8                   // sum of the amounts
	VXORPD   X9, X9, X9                   // sum of their magnitudes
	VXORPD   X10, X10, X10                // two sums of the magnitudes of the new residuals
	VXORPD   X11, X11, X11
	SUBQ     $pushTask__size, R12

task:
	ADDQ $pushTask__size, R12
	CMPQ R12, tasksEnd-8(SP)
	JEQ  done
	MOVQ (pushTask_row+const_prefetchDistance*pushTask__size)(R12), AX
	MOVQ (pushTask_visits+const_prefetchDistance*pushTask__size)(R12), BX
	PREFETCHT0 (AX)
	PREFETCHT0 60(AX)
	PREFETCHT0 (BX)
	MOVL pushTask_index(R12), AX
	MOVQ pushTask_visits(R12), BX
	MOVQ pushTask_row(R12), SI
	MOVQ (pushTask_row+8)(R12), CX

	VMOVSD (DI)(AX*8), X2 // r
	VMOVSD (BX), X3       // y
	VMULSD X12, X3, X0
	VMULSD X7, X2, X1
	VMAXSD X1, X0, X0
	VADDSD X3, X0, X0
	VMOVSD X0, (BX)
	VSUBSD X3, X0, X0     // the amount, as rounded
	VSUBSD X0, X2, X2
	VMOVSD X2, (DI)(AX*8)
	MOVB   $const_modifiedFlag, (R8)(AX*1)
	VADDSD X0, X8, X8
	VANDPD X14, X0, X1
	VADDSD X1, X9, X9
	VANDPD X14, X2, X2
	VADDSD X2, X10, X10
	TESTQ  CX, CX
	JZ     task
	VCVTSI2SDQ CX, X14, X1
	VDIVSD X1, X13, X1
	VMULSD X1, X0, X0
	LEAQ   (SI)(CX*4), CX // the end of the row

link:
	MOVL (SI), AX
	ADDQ $4, SI
	SUBL R9, AX
	CMPQ AX, R10
	JCC  remote
	ADD_LOCAL(AX, X11)
	CMPQ SI, CX
	JNE  link
	JMP  task

remote:
	ADD_REMOTE(AX)
	CMPQ SI, CX
	JNE  link
	JMP  task

done:
	MOVQ   b+0(FP), AX
	SUBQ   pushBatch_remoteUpdates(AX), R11
	SHRQ   $4, R11                          // residualUpdate__size is 16
	MOVQ   R11, (pushBatch_remoteUpdates+8)(AX)
	VMOVSD X8, pushBatch_amountSum(AX)
	VMOVSD X9, pushBatch_amountNorm(AX)
	VADDSD X10, X11, X10
	VMOVSD X10, pushBatch_residualNorm(AX)
	RET
