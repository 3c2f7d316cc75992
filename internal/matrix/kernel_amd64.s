//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The kernels of kernel.go, with the same results bit for bit. Each is an instance of
// the macro TILE or NEAR. Sources are loaded as scalars, which is faster than a gather
// instruction on current processors.
//
// R15 is the kernelArgs, R12 the next run and R13 the end of the runs. R9 is the run's
// length and R8 its remaining rows. BX is the indices, R11 the values, SI the sources
// and R10 y. X0 to X7 are the sums of a slice, and Y8 is the scale.

// FIRST and NEXT set or add to the sum x the source at index i, for the given lane.
#define FIRST(i, lane, x) MOVS (SI)(i*SIZE), x
#define NEXT(i, lane, x) ADDS (SI)(i*SIZE), x, x
#define FIRST_WEIGHTED(i, lane, x) FIRST(i, lane, x); MULS (8*lane)(R11), x, x
#define NEXT_WEIGHTED(i, lane, x) FIRST_WEIGHTED(i, lane, X9); ADDS X9, x, x

// NARROW and WIDE apply OP to eight entries, loading two indices at a time.
#define NARROW_PAIR(OP, lane, a, b) \
	MOVL (2*lane)(BX), AX; MOVWLZX AX, DX; SHRL $16, AX; OP(DX, lane, a); OP(AX, (lane+1), b)

#define NARROW(OP) \
	PREFETCHT0 1024(BX); \
	NARROW_PAIR(OP, 0, X0, X1); NARROW_PAIR(OP, 2, X2, X3); NARROW_PAIR(OP, 4, X4, X5); NARROW_PAIR(OP, 6, X6, X7); \
	ADDQ $16, BX

#define WIDE_PAIR(OP, lane, a, b) \
	MOVQ (4*lane)(BX), AX; MOVL AX, DX; SHRQ $32, AX; OP(DX, lane, a); OP(AX, (lane+1), b)

#define PREFETCH_PAIR(offset) \
	MOVQ offset(BX)(R14*1), AX; MOVL AX, DX; SHRQ $32, AX; PREFETCHT0 (SI)(DX*SIZE); PREFETCHT0 (SI)(AX*SIZE)

// R14 is the prefetch distance in bytes, which drops to 0 at prefetchEnd.
#define WIDE(OP) \
	XORL AX, AX; CMPQ BX, kernelArgs_prefetchEnd(R15); CMOVQCC AX, R14; \
	PREFETCHNTA 2048(BX); \
	PREFETCH_PAIR(0); PREFETCH_PAIR(8); PREFETCH_PAIR(16); PREFETCH_PAIR(24); \
	WIDE_PAIR(OP, 0, X0, X1); WIDE_PAIR(OP, 2, X2, X3); WIDE_PAIR(OP, 4, X4, X5); WIDE_PAIR(OP, 6, X6, X7); \
	ADDQ $32, BX

#define NEXT_VALUES PREFETCHT0 2048(R11); ADDQ $64, R11
#define NARROW_WEIGHTED(OP) NARROW(OP); NEXT_VALUES
#define WIDE_WEIGHTED(OP) WIDE(OP); NEXT_VALUES

// SUM_SLICE sets X0 to X7 to the sums of CX > 0 steps.
#define SUM_SLICE(STEP, SET, ADD, loop, done) \
	STEP(SET); DECQ CX; JZ done; \
loop: \
	STEP(ADD); DECQ CX; JNZ loop; \
done:

// SUM_LONG_ROW sets X0 to the sum of R9 entries. X10 and X11 are the compensated total.
#define SUM_LONG_ROW(STEP, SET, ADD) \
	SHRQ $3, R9; VXORPS X10, X10, X10; VXORPS X11, X11, X11; \
chunk: \
	MOVQ $(const_longRowChunk/8), CX; CMPQ R9, CX; CMOVQLT R9, CX; SUBQ CX, R9; \
	SUM_SLICE(STEP, SET, ADD, longLoop, longDone); \
	ADDS X1, X0, X0; ADDS X3, X2, X2; ADDS X5, X4, X4; ADDS X7, X6, X6; \
	ADDS X2, X0, X0; ADDS X6, X4, X4; ADDS X4, X0, X0; \
	ADDS X0, X10, X1; SUBS X10, X1, X2; SUBS X2, X1, X3; SUBS X3, X10, X3; SUBS X2, X0, X0; \
	ADDS X0, X3, X3; ADDS X3, X11, X11; VMOVAPS X1, X10; \
	TESTQ R9, R9; JNZ chunk; \
	ADDS X11, X10, X0

#define LOAD_ARGS \
	MOVQ kernelArgs_runs(R15), R12; MOVQ (kernelArgs_runs+8)(R15), R13; LEAQ (R12)(R13*8), R13; \
	MOVQ kernelArgs_indices(R15), BX; MOVQ kernelArgs_values(R15), R11; \
	MOVQ kernelArgs_sources(R15), SI; MOVQ kernelArgs_y(R15), R10; \
	LOAD_SCALE

#define LOAD_RUN \
	CMPQ R12, R13; JAE end; \
	MOVL rowRun_length(R12), R9; MOVWLZX rowRun_rowCount(R12), R8; ADDQ $rowRun__size, R12

#define ZERO_SUMS \
	VXORPS X0, X0, X0; VXORPS X1, X1, X1; VXORPS X2, X2, X2; VXORPS X3, X3, X3; \
	VXORPS X4, X4, X4; VXORPS X5, X5, X5; VXORPS X6, X6, X6; VXORPS X7, X7, X7

// SHIFT_SUMS moves each lane's sum to the lane before, for a slice of under eight rows.
#define SHIFT_SUMS \
	VMOVAPS X1, X0; VMOVAPS X2, X1; VMOVAPS X3, X2; VMOVAPS X4, X3; VMOVAPS X5, X4; VMOVAPS X6, X5; VMOVAPS X7, X6

#define SCATTER(lane, x) \
	MOVWLZX (2*lane)(DI), AX; MULS X8, x, x; ADDS (R10)(AX*SIZE), x, x; MOVS x, (R10)(AX*SIZE)

// In TILE, DI is the positions. No run of a tile has length 0.
#define TILE(STEP, SET, ADD) \
	LOAD_ARGS; MOVQ kernelArgs_positions(R15), DI; MOVQ $(4*const_prefetchDistance), R14; \
run: \
	LOAD_RUN; CMPQ R9, $const_longRowLength; JAE long; \
slice: \
	MOVQ R9, CX; SUM_SLICE(STEP, SET, ADD, shortLoop, shortDone); \
	CMPQ R8, $8; JB partial; \
	SCATTER(0, X0); SCATTER(1, X1); SCATTER(2, X2); SCATTER(3, X3); \
	SCATTER(4, X4); SCATTER(5, X5); SCATTER(6, X6); SCATTER(7, X7); \
	ADDQ $16, DI; SUBQ $8, R8; JNZ slice; \
	JMP run; \
long: \
	SUM_LONG_ROW(STEP, SET, ADD); \
partial: \
	SCATTER(0, X0); ADDQ $2, DI; DECQ R8; JZ run; \
	SHIFT_SUMS; JMP partial; \
end: \
	VZEROUPPER; RET

// In NEAR, DI is the destination, by which R10 and R14 address y and inverseSums.
#define NEAR(STEP, SET, ADD) \
	LOAD_ARGS; MOVQ kernelArgs_inverseSums(R15), R14; \
	SUBQ $(SIZE*const_nearBase), R10; SUBQ $(SIZE*const_nearBase), R14; \
run: \
	LOAD_RUN; MOVWLZX (rowRun_destination-rowRun__size)(R12), DI; \
	CMPQ R9, $const_longRowLength; JAE long; \
slice: \
	MOVQ R9, CX; TESTQ CX, CX; JZ empty; \
	SUM_SLICE(STEP, SET, ADD, shortLoop, shortDone); \
	CMPQ R8, $8; JB partial; \
	PACK_SUMS; CMPQ DI, kernelArgs_firstShared(R15); JAE storeSources; \
	VECTOR_UPDATE; CMPB kernelArgs_writeY(R15), $0; JEQ scaleSources; \
	VECTOR_STORE(R10); CMPB kernelArgs_writeSources(R15), $0; JEQ nextSlice; \
scaleSources: \
	VECTOR_SCALE; \
storeSources: \
	VECTOR_STORE(SI); \
nextSlice: \
	ADDQ $8, DI; SUBQ $8, R8; JNZ slice; \
	JMP run; \
empty: \
	ZERO_SUMS; JMP shortDone; \
long: \
	SUM_LONG_ROW(STEP, SET, ADD); \
partial: \
	CMPQ DI, kernelArgs_firstShared(R15); JAE storeSource; \
	MULS X8, X0, X0; ADDS (R10)(DI*SIZE), X0, X0; CMPB kernelArgs_writeY(R15), $0; JEQ scaleSource; \
	MOVS X0, (R10)(DI*SIZE); CMPB kernelArgs_writeSources(R15), $0; JEQ nextRow; \
scaleSource: \
	MULS (R14)(DI*SIZE), X0, X0; \
storeSource: \
	MOVS X0, (SI)(DI*SIZE); \
nextRow: \
	INCQ DI; DECQ R8; JZ run; \
	SHIFT_SUMS; JMP partial; \
end: \
	VZEROUPPER; RET

// Single precision: the eight sums are packed into Y0.
#define SIZE 4
#define MOVS VMOVSS
#define ADDS VADDSS
#define SUBS VSUBSS
#define MULS VMULSS
#define LOAD_SCALE VMOVSD kernelArgs_scale(R15), X8; VCVTSD2SS X8, X8, X8; VBROADCASTSS X8, Y8
#define PACK_SUMS \
	VUNPCKLPS X1, X0, X0; VUNPCKLPS X3, X2, X2; VUNPCKLPS X5, X4, X4; VUNPCKLPS X7, X6, X6; \
	VUNPCKLPD X2, X0, X0; VUNPCKLPD X6, X4, X4; VINSERTF128 $1, X4, Y0, Y0
#define VECTOR_UPDATE VMULPS Y8, Y0, Y0; VADDPS (R10)(DI*4), Y0, Y0
#define VECTOR_SCALE VMULPS (R14)(DI*4), Y0, Y0
#define VECTOR_STORE(base) VMOVUPS Y0, (base)(DI*4)

TEXT ·narrowTile32(SB), NOSPLIT, $0-8
	MOVQ a+0(FP), R15
	TILE(NARROW, FIRST, NEXT)

TEXT ·wideTile32(SB), NOSPLIT, $0-8
	MOVQ a+0(FP), R15
	TILE(WIDE, FIRST, NEXT)

TEXT ·near32(SB), NOSPLIT, $0-8
	MOVQ a+0(FP), R15
	NEAR(NARROW, FIRST, NEXT)

#undef SIZE
#undef MOVS
#undef ADDS
#undef SUBS
#undef MULS
#undef LOAD_SCALE
#undef PACK_SUMS
#undef VECTOR_UPDATE
#undef VECTOR_SCALE
#undef VECTOR_STORE

// Double precision: the eight sums are packed into Y0 and Y4.
#define SIZE 8
#define MOVS VMOVSD
#define ADDS VADDSD
#define SUBS VSUBSD
#define MULS VMULSD
#define LOAD_SCALE VBROADCASTSD kernelArgs_scale(R15), Y8
#define PACK_SUMS \
	VUNPCKLPD X1, X0, X0; VUNPCKLPD X3, X2, X2; VUNPCKLPD X5, X4, X4; VUNPCKLPD X7, X6, X6; \
	VINSERTF128 $1, X2, Y0, Y0; VINSERTF128 $1, X6, Y4, Y4
#define VECTOR_UPDATE \
	PREFETCHT0 512(R10)(DI*8); VMULPD Y8, Y0, Y0; VMULPD Y8, Y4, Y4; VADDPD (R10)(DI*8), Y0, Y0; VADDPD 32(R10)(DI*8), Y4, Y4
#define VECTOR_SCALE PREFETCHT0 512(R14)(DI*8); VMULPD (R14)(DI*8), Y0, Y0; VMULPD 32(R14)(DI*8), Y4, Y4
#define VECTOR_STORE(base) VMOVUPD Y0, (base)(DI*8); VMOVUPD Y4, 32(base)(DI*8)

TEXT ·narrowTile64(SB), NOSPLIT, $0-8
	MOVQ a+0(FP), R15
	TILE(NARROW, FIRST, NEXT)

TEXT ·wideTile64(SB), NOSPLIT, $0-8
	MOVQ a+0(FP), R15
	TILE(WIDE, FIRST, NEXT)

TEXT ·near64(SB), NOSPLIT, $0-8
	MOVQ a+0(FP), R15
	NEAR(NARROW, FIRST, NEXT)

TEXT ·narrowTileWeighted(SB), NOSPLIT, $0-8
	MOVQ a+0(FP), R15
	TILE(NARROW_WEIGHTED, FIRST_WEIGHTED, NEXT_WEIGHTED)

TEXT ·wideTileWeighted(SB), NOSPLIT, $0-8
	MOVQ a+0(FP), R15
	TILE(WIDE_WEIGHTED, FIRST_WEIGHTED, NEXT_WEIGHTED)

TEXT ·nearWeighted(SB), NOSPLIT, $0-8
	MOVQ a+0(FP), R15
	NEAR(NARROW_WEIGHTED, FIRST_WEIGHTED, NEXT_WEIGHTED)
