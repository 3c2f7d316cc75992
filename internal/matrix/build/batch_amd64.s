//go:build !purego

#include "textflag.h"

// func findGroupsAVX2(groupStarts *uint64, groupCols, cols, rows *uint32, vectorCount int) (groupCount int, largest uint32)
TEXT ·findGroupsAVX2(SB), NOSPLIT, $0-52
	MOVQ  groupStarts+0(FP), DI
	MOVQ  groupCols+8(FP), R8
	MOVQ  cols+16(FP), SI
	MOVQ  rows+24(FP), R9
	MOVQ  vectorCount+32(FP), CX
	LEAQ  ·setBitIndices(SB), R10
	XORQ  DX, DX                  // the group count
	VPXOR Y7, Y7, Y7              // the maximum

next:
	VMOVDQU   (SI), Y0
	VPCMPEQD  -4(SI), Y0, Y1
	VMOVMSKPS Y1, AX
	XORL      $0xff, AX
	MOVB      AX, (DI)
	VPMOVZXBD (R10)(AX*8), Y1
	VPERMD    Y0, Y1, Y1      // compress the columns that start a group
	VMOVDQU   Y1, (R8)(DX*4)
	POPCNTL   AX, AX
	ADDQ      AX, DX
	VPMAXUD   (R9), Y0, Y0
	VPMAXUD   Y0, Y7, Y7
	ADDQ      $32, SI
	ADDQ      $32, R9
	INCQ      DI
	DECQ      CX
	JNE       next

	VEXTRACTI128 $1, Y7, X0
	VPMAXUD      X0, X7, X7
	VPSHUFD      $0x4e, X7, X0
	VPMAXUD      X0, X7, X7
	VPSHUFD      $0xb1, X7, X0
	VPMAXUD      X0, X7, X7
	VMOVD        X7, AX
	MOVQ         DX, groupCount+40(FP)
	MOVL         AX, largest+48(FP)
	VZEROUPPER
	RET

// func encodePairsAVX2(keys, pairs *uint32, farBits, groupStarts *uint64, groupCols, rows *uint32, vectorCount int, shift uint) (groupCount int)
TEXT ·encodePairsAVX2(SB), NOSPLIT, $0-72
	MOVQ         keys+0(FP), R8
	MOVQ         pairs+8(FP), R9
	MOVQ         farBits+16(FP), R10
	MOVQ         groupStarts+24(FP), R11
	MOVQ         groupCols+32(FP), R12
	MOVQ         rows+40(FP), SI
	MOVQ         shift+56(FP), AX
	VMOVQ        AX, X15
	VPBROADCASTD X15, Y15                  // the shift
	VPCMPEQD     Y14, Y14, Y14             // −1
	VPSLLVD      Y15, Y14, Y13
	VPXOR        Y14, Y13, Y13             // the mask of an index within its block
	LEAQ         ·prefixBitCounts(SB), R13
	MOVQ         $-1, DX                   // the group of the previous entry
	XORQ         CX, CX                    // the vector index
	XORQ         DI, DI                    // its byte offset

next:
	MOVBLZX      (R11)(CX*1), AX
	MOVL         AX, BX
	ANDL         $1, BX
	ADDQ         DX, BX                  // the group of the first entry
	VPMOVZXBD    (R13)(AX*8), Y0
	POPCNTL      AX, AX
	ADDQ         AX, DX
	VPERMD       (R12)(BX*4), Y0, Y1     // columns
	VMOVD        BX, X2
	VPBROADCASTD X2, Y2
	VPADDD       Y2, Y0, Y0              // groups
	VMOVDQU      (SI)(DI*1), Y2          // rows
	PREFETCHT0   1024(SI)(DI*1)
	VPSRLVD      Y15, Y2, Y3
	VPSRLVD      Y15, Y1, Y4
	VPCMPEQD     Y3, Y4, Y4
	VPXOR        Y14, Y4, Y4             // −1 if far
	VPADDD       Y3, Y3, Y3
	VPSUBD       Y4, Y3, Y3
	VMOVDQU      Y3, (R8)(DI*1)
	VPAND        Y13, Y1, Y1
	VPAND        Y13, Y2, Y2
	VPBLENDVB    Y4, Y0, Y1, Y1
	VPSLLD       $16, Y1, Y1
	VPOR         Y1, Y2, Y2
	VMOVDQU      Y2, (R9)(DI*1)
	VMOVMSKPS    Y4, AX
	MOVB         AX, (R10)(CX*1)
	ADDQ         $32, DI
	INCQ         CX
	CMPQ         CX, vectorCount+48(FP)
	JB           next

	INCQ DX
	MOVQ DX, groupCount+64(FP)
	VZEROUPPER
	RET

// func extractKeyAVX2(extracted, keys, pairs *uint32, length int, key uint32) (count int)
TEXT ·extractKeyAVX2(SB), NOSPLIT, $0-48
	MOVQ         extracted+0(FP), DI
	MOVQ         keys+8(FP), R8
	MOVQ         pairs+16(FP), R9
	MOVL         key+32(FP), AX
	VMOVD        AX, X7
	VPBROADCASTD X7, Y7
	LEAQ         ·setBitIndices(SB), R10
	XORQ         CX, CX                  // the entries read
	XORQ         DX, DX                  // the entries extracted

next:
	VMOVDQU   (R8)(CX*4), Y0
	VMOVDQU   (R9)(CX*4), Y1
	VPCMPEQD  Y7, Y0, Y2
	VMOVMSKPS Y2, AX
	VPMOVZXBD (R10)(AX*8), Y2
	POPCNTL   AX, R11
	XORL      $0xff, AX
	VPMOVZXBD (R10)(AX*8), Y3
	VPERMD    Y1, Y2, Y2
	VPERMD    Y0, Y3, Y0
	VPERMD    Y1, Y3, Y1
	MOVQ      CX, BX
	SUBQ      DX, BX          // the entries kept
	VMOVDQU   Y2, (DI)(DX*4)
	VMOVDQU   Y0, (R8)(BX*4)
	VMOVDQU   Y1, (R9)(BX*4)
	ADDQ      R11, DX
	ADDQ      $8, CX
	CMPQ      CX, length+24(FP)
	JB        next

	MOVQ DX, count+40(FP)
	VZEROUPPER
	RET
