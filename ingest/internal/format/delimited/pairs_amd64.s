//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// pairsAVX2 has two stages, as simdjson does, so that no line waits for the length of
// the previous one. The first copies a 16-byte window around the end of each field to
// the frame. The second checks and converts four windows, which are two lines, at a time.

// The frame: a mask of field ends for each 64 bytes, constants, and the windows. There are
// at most 2,048 fields, and room for 12 more windows and for alignment.
#define MASKS 0
#define CONSTANTS 512
#define WINDOWS 768

#define MIN_ID (CONSTANTS+0)(R13)
#define MAX_ID (CONSTANTS+32)(R13)
#define TEN_DIGITS (CONSTANTS+64)(R13)
#define LEADING_ZERO (CONSTANTS+96)(R13)
#define LOW_BYTE (CONSTANTS+128)(R13)
#define HUNDRED_MILLION (CONSTANTS+160)(R13)
#define TEN_THOUSAND (CONSTANTS+192)(R13)
#define HUNDRED (CONSTANTS+224)(R13)

#define BROADCAST(value, y) \
	MOVQ         value, AX \
	VMOVQ        AX, X0    \
	VPBROADCASTQ X0, y

#define STORE_CONSTANT(value, address) \
	BROADCAST(value, Y0) \
	VMOVDQA Y0, address

// LOAD_FORMATS sets the low half of y to 8 bytes of the source's format, twice, and
// the high half to those of the target's.
#define LOAD_FORMATS(field, y) \
	VPBROADCASTQ (pairsJob_formats+field)(R10), y                    \
	VPBROADCASTQ (pairsJob_formats+fieldFormat__size+field)(R10), Y0 \
	VPBLENDD     $0xf0, Y0, y, y

// COPY_WINDOW copies the window of the lowest field end in AX, and clears that bit.
#define COPY_WINDOW(offset) \
	TZCNTQ  AX, BX                         \
	BLSRQ   AX, AX                         \
	VMOVDQU -const_lookbehind(SI)(BX*1), X0 \
	VMOVDQA X0, offset(R11)

// func pairsAVX2(job *pairsJob)
TEXT ·pairsAVX2(SB), 0, $33792-8
	MOVQ  job+0(FP), R10
	LEAQ  63(SP), R13
	ANDQ  $-64, R13
	BROADCAST($0x3030303030303030, Y15)
	BROADCAST($0x7676767676767676, Y14)
	MOVQ  pairsJob_text(R10), SI
	LEAQ  WINDOWS(R13), DI              // the next window
	XORQ  CX, CX                        // the mask index
	MOVQ  $-1, R8                       // the previous mask of non-digits

nextMask:
	VPXOR     (SI), Y15, Y0
	VPXOR     32(SI), Y15, Y1
	VPADDUSB  Y14, Y0, Y0
	VPADDUSB  Y14, Y1, Y1
	VPMOVMSKB Y0, DX
	VPMOVMSKB Y1, BX
	SHLQ      $32, BX
	ORQ       BX, DX
	SHRQ      $63, R8
	LEAQ      (R8)(DX*2), AX
	MOVQ      DX, R8
	ANDNQ     DX, AX, AX           // the non-digits that follow a digit
	MOVQ      AX, MASKS(R13)(CX*8)
	POPCNTQ   AX, DX
	SHLQ      $4, DX
	MOVQ      DI, R11
	ADDQ      DX, DI
	COPY_WINDOW(0)
	COPY_WINDOW(16)
	COPY_WINDOW(32)
	COPY_WINDOW(48)
	COPY_WINDOW(64)
	COPY_WINDOW(80)
	COPY_WINDOW(96)

moreWindows:
	COPY_WINDOW(112)
	COPY_WINDOW(128)
	COPY_WINDOW(144)
	ADDQ  $48, R11
	TESTQ AX, AX
	JNE   moreWindows
	ADDQ  $64, SI
	INCQ  CX
	CMPQ  CX, pairsJob_maskCount(R10)
	JB    nextMask

	LEAQ    WINDOWS(R13), SI
	SUBQ    SI, DI
	SHRQ    $5, DI
	CMPQ    DI, pairsJob_maxLineCount(R10)
	CMOVQGT pairsJob_maxLineCount(R10), DI
	ANDQ    $-2, DI                        // the lines to convert
	XORQ    CX, CX                         // the lines converted

	STORE_CONSTANT(pairsJob_minID(R10), MIN_ID)
	STORE_CONSTANT(pairsJob_maxID(R10), MAX_ID)
	STORE_CONSTANT($0x000100010001ffff, TEN_DIGITS)
	STORE_CONSTANT($0x0000000a00000000, LEADING_ZERO)
	STORE_CONSTANT($0xff, LOW_BYTE)
	STORE_CONSTANT($100000000, HUNDRED_MILLION)
	STORE_CONSTANT($0x27100001, TEN_THOUSAND)
	STORE_CONSTANT($0x0064000100640001, HUNDRED)
	BROADCAST($0x0909090909090909, Y14)
	BROADCAST($0x0a010a010a010a01, Y13)
	LOAD_FORMATS(fieldFormat_expected, Y12)
	LOAD_FORMATS(fieldFormat_limits, Y11)
	VMOVDQU     (pairsJob_formats+fieldFormat_shuffle)(R10), X10
	VINSERTI128 $1, (pairsJob_formats+fieldFormat__size+fieldFormat_shuffle)(R10), Y10, Y10
	VPCMPEQD    Y9, Y9, Y9                                                                  // −1
	VMOVDQA     LEADING_ZERO, Y8
	VMOVD       pairsJob_largest(R10), X7
	VMOVDQA     MIN_ID, Y6
	MOVQ        pairsJob_src(R10), R8
	MOVQ        pairsJob_dst(R10), R9
	TESTQ       DI, DI
	JEQ         findEnd

nextLines:
	// Each 64-bit lane has a field: the two sources, and then the two targets.
	VMOVDQA     (SI), Y0
	VMOVDQA     32(SI), Y2
	VPSHUFB     Y10, Y0, Y0
	VPSHUFB     Y10, Y2, Y2
	VPUNPCKHQDQ Y2, Y0, Y1
	VPUNPCKLQDQ Y2, Y0, Y0
	VPXOR       Y15, Y0, Y0 // the last eight digits
	VPXOR       Y12, Y1, Y1 // the context

	VPMINUB    Y14, Y0, Y2
	VPCMPEQB   Y0, Y2, Y2
	VPCMPEQQ   Y9, Y2, Y3           // all eight are digits
	VPSUBQ     Y9, Y2, Y4
	VPANDN     Y2, Y4, Y2           // the digits before the first non-digit
	VPAND      Y2, Y0, Y0
	VPMADDUBSW Y13, Y0, Y0          // groups of two digits
	VPMADDWD   HUNDRED, Y0, Y0      // of four
	VPSRLQ     $16, Y0, Y2
	VPOR       Y2, Y0, Y0
	VPMADDWD   TEN_THOUSAND, Y0, Y0 // of eight

	VPMINUB  Y14, Y1, Y2
	VPCMPEQB Y1, Y2, Y2
	VPAND    Y3, Y2, Y2              // the ninth and tenth digits, if they are the field's
	VPCMPEQW TEN_DIGITS, Y2, Y5      // from here on, Y5 is not zero for an error
	VPAND    Y1, Y2, Y2
	VPAND    LOW_BYTE, Y2, Y2
	VPMULUDQ HUNDRED_MILLION, Y2, Y2
	VPADDD   Y2, Y0, Y0              // the ids

	VPSUBUSB Y11, Y1, Y2
	VPSUBUSW Y1, Y8, Y3
	VPOR     Y2, Y5, Y5
	VPOR     Y3, Y5, Y5
	VPCMPGTD MAX_ID, Y0, Y2
	VPCMPGTD Y0, Y6, Y3
	VPOR     Y2, Y5, Y5
	VPOR     Y3, Y5, Y5

	VPSHUFD      $8, Y0, Y1
	VEXTRACTI128 $1, Y1, X2
	VMOVQ        X1, (R8)(CX*4)
	VMOVQ        X2, (R9)(CX*4)
	VPTEST       Y5, Y5
	JNE          stop
	VPMAXUD      Y0, Y7, Y7
	ADDQ         $64, SI
	ADDQ         $2, CX
	CMPQ         CX, DI
	JB           nextLines
	JMP          findEnd

stop:
	// An error in the high half of a lane belongs to the next field.
	MOVB      $1, pairsJob_stopped(R10)
	VPXOR     Y2, Y2, Y2
	VPCMPEQB  Y2, Y5, Y5
	VPMOVMSKB Y5, AX
	NOTL      AX
	TESTL     $0x000f00ff, AX
	JNE       findEnd
	INCQ      CX
	TESTL     $0x0ff0ff00, AX
	JNE       findEnd
	INCQ      CX
	VPMAXUD   Y0, Y7, Y7

findEnd:
	MOVQ CX, pairsJob_lineCount(R10)
	LEAQ -1(CX)(CX*1), CX            // the index of the last field
	XORQ DX, DX

skipMask:
	MOVQ    MASKS(R13)(DX*8), AX
	POPCNTQ AX, BX
	INCQ    DX
	SUBQ    BX, CX
	JGE     skipMask
	ADDQ    BX, CX
	MOVQ    $1, BX
	SHLXQ   CX, BX, BX
	PDEPQ   AX, BX, AX
	TZCNTQ  AX, AX
	SHLQ    $6, DX
	LEAQ    -64(DX)(AX*1), AX
	MOVQ    AX, pairsJob_lastFieldEnd(R10)

	VEXTRACTI128 $1, Y7, X0
	VPMAXUD      X0, X7, X7
	VPSHUFD      $2, X7, X0
	VPMAXUD      X0, X7, X7
	VMOVD        X7, pairsJob_largest(R10)
	VZEROUPPER
	RET
