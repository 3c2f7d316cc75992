//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The unweighted tile kernel of kernel.go, with NEON. Each step loads eight sources into
// vector lanes and adds them to the sums of a slice. The multiplication by 1 in VFMLA is
// exact, so the sums are those of the portable kernel.
//
// R0 is the kernelArgs, R1 the next run and R2 the end of the runs. R3 is the run's length
// and R4 its remaining rows. R5 is the indices, R6 the sources, R7 y and R8 the positions.
// R9 counts steps, R13 is the prefetch limit and R14 the stack buffer for the eight sums.
// V0 to V3 are the sums, V4 to V7 the loaded sources, V16 is all ones and F17 the scale.

// LOAD_LANE loads the source whose index is in the given bits of R10.
#define LOAD_LANE(first, bits, lane) UBFX $first, R10, $bits, R11; ADD R11<<SHIFT, R6, R11; VLD1 (R11), lane

#define NARROW_QUAD(a, b, c, d) \
	MOVD.P 8(R5), R10; LOAD_LANE(0, 16, a); LOAD_LANE(16, 16, b); LOAD_LANE(32, 16, c); LOAD_LANE(48, 16, d)

#define NARROW PRFM 1024(R5), PLDL1STRM; NARROW_QUAD(LANE0, LANE1, LANE2, LANE3); NARROW_QUAD(LANE4, LANE5, LANE6, LANE7)

// WIDE_PAIR also prefetches the sources of two indices at R12.
#define PREFETCH(first) UBFX $first, R10, $32, R11; ADD R11<<SHIFT, R6, R11; PRFM (R11), PLDL1KEEP
#define WIDE_PAIR(a, b) \
	MOVD.P 8(R12), R10; PREFETCH(0); PREFETCH(32); MOVD.P 8(R5), R10; LOAD_LANE(0, 32, a); LOAD_LANE(32, 32, b)

#define WIDE \
	ADD $(4*const_prefetchDistance), R5, R12; CMP R13, R5; CSEL LO, R12, R5, R12; PRFM 2048(R5), PLDL1STRM; \
	WIDE_PAIR(LANE0, LANE1); WIDE_PAIR(LANE2, LANE3); WIDE_PAIR(LANE4, LANE5); WIDE_PAIR(LANE6, LANE7)

// SUM_SLICE stores the sums of R9 > 0 steps at R14.
#define SUM_SLICE(STEP, loop) \
	VEOR V0.B16, V0.B16, V0.B16; VMOV V0.B16, V1.B16; VMOV V0.B16, V2.B16; VMOV V0.B16, V3.B16; \
loop: \
	STEP; ADD_LANES; SUB $1, R9; CBNZ R9, loop; \
	VST1 [V0.B16, V1.B16, V2.B16, V3.B16], (R14)

#define ADD_PAIR(lane, x) FMOV ((lane)<<SHIFT)(R14), x; FMOV ((lane+1)<<SHIFT)(R14), F24; FADD F24, x

// SCATTER adds the scale times F0 to y at the next position.
#define SCATTER MOVHU.P 2(R8), R10; ADD R10<<SHIFT, R7, R10; FMOV (R10), F1; FMUL F17, F0; FADD F0, F1; FMOV F1, (R10)

// F18 and F19 are the compensated total of a long row.
#define TILE(STEP) \
	MOVD kernelArgs_runs(R0), R1; MOVD (kernelArgs_runs+8)(R0), R2; ADD R2<<3, R1, R2; \
	MOVD kernelArgs_indices(R0), R5; MOVD kernelArgs_sources(R0), R6; MOVD kernelArgs_y(R0), R7; \
	MOVD kernelArgs_positions(R0), R8; MOVD kernelArgs_prefetchEnd(R0), R13; ADD $16, RSP, R14; \
	LOAD_CONSTANTS; \
run: \
	CMP R2, R1; BHS end; \
	MOVWU rowRun_length(R1), R3; MOVHU rowRun_rowCount(R1), R4; ADD $rowRun__size, R1; \
	CMP $const_longRowLength, R3; BHS long; \
slice: \
	MOVD R3, R9; SUM_SLICE(STEP, shortLoop); \
row: \
	FMOV (R14)(R9<<SHIFT), F0; SCATTER; SUB $1, R4; CBZ R4, run; \
	ADD $1, R9; TBZ $3, R9, row; \
	B slice; \
long: \
	LSR $3, R3; VEOR V18.B16, V18.B16, V18.B16; VMOV V18.B16, V19.B16; \
chunk: \
	MOVD $(const_longRowChunk/8), R9; CMP R9, R3; CSEL LO, R3, R9, R9; SUB R9, R3; \
	SUM_SLICE(STEP, longLoop); \
	ADD_PAIR(0, F0); ADD_PAIR(2, F1); ADD_PAIR(4, F2); ADD_PAIR(6, F3); FADD F1, F0; FADD F3, F2; FADD F2, F0; \
	FADD F0, F18, F1; FSUB F18, F1, F2; FSUB F2, F1, F3; FSUB F3, F18, F3; FSUB F2, F0; \
	FADD F0, F3; FADD F3, F19; FMOV F1, F18; \
	CBNZ R3, chunk; \
	FADD F19, F18, F0; SCATTER; B run; \
end: \
	RET

#define SHIFT 2
#define FMOV FMOVS
#define FADD FADDS
#define FSUB FSUBS
#define FMUL FMULS
#define LANE0 V4.S[0]
#define LANE1 V4.S[1]
#define LANE2 V4.S[2]
#define LANE3 V4.S[3]
#define LANE4 V5.S[0]
#define LANE5 V5.S[1]
#define LANE6 V5.S[2]
#define LANE7 V5.S[3]
#define ADD_LANES VFMLA V4.S4, V16.S4, V0.S4; VFMLA V5.S4, V16.S4, V1.S4
#define LOAD_CONSTANTS FMOVD kernelArgs_scale(R0), F17; FCVTDS F17, F17; FMOVS $1.0, F16; VDUP V16.S[0], V16.S4

TEXT ·narrowTile32(SB), NOSPLIT, $80-8
	MOVD a+0(FP), R0
	TILE(NARROW)

TEXT ·wideTile32(SB), NOSPLIT, $80-8
	MOVD a+0(FP), R0
	TILE(WIDE)

#undef SHIFT
#undef FMOV
#undef FADD
#undef FSUB
#undef FMUL
#undef LANE0
#undef LANE1
#undef LANE2
#undef LANE3
#undef LANE4
#undef LANE5
#undef LANE6
#undef LANE7
#undef ADD_LANES
#undef LOAD_CONSTANTS

#define SHIFT 3
#define FMOV FMOVD
#define FADD FADDD
#define FSUB FSUBD
#define FMUL FMULD
#define LANE0 V4.D[0]
#define LANE1 V4.D[1]
#define LANE2 V5.D[0]
#define LANE3 V5.D[1]
#define LANE4 V6.D[0]
#define LANE5 V6.D[1]
#define LANE6 V7.D[0]
#define LANE7 V7.D[1]
#define ADD_LANES \
	VFMLA V4.D2, V16.D2, V0.D2; VFMLA V5.D2, V16.D2, V1.D2; VFMLA V6.D2, V16.D2, V2.D2; VFMLA V7.D2, V16.D2, V3.D2
#define LOAD_CONSTANTS FMOVD kernelArgs_scale(R0), F17; FMOVD $1.0, F16; VDUP V16.D[0], V16.D2

TEXT ·narrowTile64(SB), NOSPLIT, $80-8
	MOVD a+0(FP), R0
	TILE(NARROW)

TEXT ·wideTile64(SB), NOSPLIT, $80-8
	MOVD a+0(FP), R0
	TILE(WIDE)
