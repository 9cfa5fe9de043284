// Tensor throughput through Hopper's `wgmma`. Each group of four warps keeps 64 rows of A in its registers, and reads
// B from shared memory. Four groups share a multiprocessor, so that it has work while one adds up its results.
#include "tensor.h"

#define COLUMNS 128
#define STEPS 8
#define ROW_WORDS (STEPS * STEP_WORDS)
#define ROW_VECTORS (ROW_WORDS / 4)

#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define SUMS SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)

// Only starts the work. The first step of a round overwrites the sums.
__device__ void multiply_add(float* sums, uint4 a, unsigned long long b, int step) {
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %69, 0; wgmma.mma_async.sync.aligned." INSTRUCTION
                 " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,"
                 "%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,"
                 "%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63},"
                 " {%64,%65,%66,%67}, %68, adds, " MODIFIERS "; }"
                 : SUMS : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "r"(step));
}

// A descriptor counts in vectors: the start, the distance to a row's next vector, and that to the next eight rows.
__device__ unsigned long long describe(const uint4* start) {
    return (__cvta_generic_to_shared(start) & 0x3FFFF) / 16 | COLUMNS << 16 | 8ull << 32;
}

KERNEL(NAME)(PARAMETERS) {
    __shared__ __align__(128) uint4 shared_b[ROW_VECTORS][COLUMNS];
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < ROW_VECTORS * COLUMNS; i += THREADS) {
        shared_b[i % ROW_VECTORS][i / ROW_VECTORS] = ((const uint4*)b)[i];
    }
    unsigned first_row = threadIdx.x / 32 * 16;
    uint4 pieces_of_a[STEPS];
    for (int step = 0; step < STEPS; step++) {
        pieces_of_a[step] = load_piece_of_a(a + first_row * ROW_WORDS + step * STEP_WORDS, ROW_WORDS);
    }
    // A barrier alone does not show ordinary stores to the tensor cores.
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();

    float sums[COLUMNS / 2] = {};
    unsigned checksum = 0;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) {
        asm volatile("wgmma.fence.sync.aligned;" : SUMS : : "memory");
#pragma unroll
        for (int step = 0; step < STEPS; step++) multiply_add(sums, pieces_of_a[step], describe(shared_b[2 * step]), step);
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : SUMS : : "memory");
        for (int i = 0; i < COLUMNS / 2; i++) checksum += __float_as_uint(sums[i]);
    }

    checksums[blockIdx.x * THREADS + threadIdx.x] = checksum;
    if (blockIdx.x != 0) return;
    for (int piece = 0; piece < COLUMNS / 8; piece++) {
        store_piece(product + first_row * COLUMNS + piece * 8, COLUMNS, sums + piece * 4);
    }
}
