// Tensor throughput through the portable `mma.sync`. Each warp keeps 32 rows of A and of B in its registers.
#include "tensor.h"

#define COLUMNS 64
#define STEPS 4
// A round adds up this many products, so that the checksum takes little of its time.
#define PASSES 8
#define ROW_WORDS (STEPS * STEP_WORDS)

#define SUMS "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
#if __CUDA_ARCH__ >= 800
__device__ void multiply_add(float* sums, uint4 a, uint2 b) {
    asm volatile("mma.sync.aligned." INSTRUCTION " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : SUMS : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}
#else
// Turing's instruction takes half a step.
__device__ void multiply_add(float* sums, uint4 a, uint2 b) {
#define HALF_STEP "mma.sync.aligned." INSTRUCTION " {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
    asm volatile(HALF_STEP : SUMS : "r"(a.x), "r"(a.y), "r"(b.x));
    asm volatile(HALF_STEP : SUMS : "r"(a.z), "r"(a.w), "r"(b.y));
}
#endif

// The host passes 0 for `zero`. The compiler cannot know that, and so cannot do one round for all.
KERNEL(NAME)(PARAMETERS, unsigned zero) {
    unsigned warp = threadIdx.x / 32, first_row = warp / 2 * 32, first_column = warp % 2 * 32;
    uint4 pieces_of_a[STEPS][2];
    uint2 pieces_of_b[STEPS][4];
    for (int step = 0; step < STEPS; step++) {
        for (int down = 0; down < 2; down++) {
            pieces_of_a[step][down] = load_piece_of_a(a + (first_row + 16 * down) * ROW_WORDS + step * STEP_WORDS, ROW_WORDS);
        }
        for (int across = 0; across < 4; across++) {
            const unsigned* first = b + (first_column + 8 * across + lane_row()) * ROW_WORDS + step * STEP_WORDS + lane_word();
            pieces_of_b[step][across] = make_uint2(first[0], first[4]);
        }
    }

    float sums[8][4] = {};
    unsigned checksum = 0;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) {
        for (int i = 0; i < 32; i++) sums[i / 4][i % 4] = __uint_as_float(round & zero);
#pragma unroll 2
        for (int pass = 0; pass < PASSES; pass++) {
#pragma unroll
            for (int i = 0; i < STEPS * 8; i++) {
                int step = i / 8, piece = i % 8;
                multiply_add(sums[piece], pieces_of_a[step][piece / 4], pieces_of_b[step][piece % 4]);
            }
        }
        for (int i = 0; i < 32; i++) checksum += __float_as_uint(sums[i / 4][i % 4]);
    }

    checksums[blockIdx.x * THREADS + threadIdx.x] = checksum;
    if (blockIdx.x != 0) return;
    for (int piece = 0; piece < 8; piece++) {
        store_piece(product + (first_row + piece / 4 * 16) * COLUMNS + first_column + piece % 4 * 8, COLUMNS, sums[piece]);
    }
}
