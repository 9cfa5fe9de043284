// FP16 tensor throughput with FP32 accumulation, through the portable `mma.sync`.
// Row r of A and column r of B hold 1 for even r and 2 for odd r, so every sum is an exact integer.
// CHAINS and the 64 columns of A in a round must match bench/worker/arithmetic.rs.
#define CHAINS 8

#if __CUDA_ARCH__ >= 800
#define DEPTH 16
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3};"
#else
#define DEPTH 8
#define MMA "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};"
#endif

extern "C" __global__ void tensor(unsigned* results, unsigned rounds) {
    unsigned two_halves = threadIdx.x / 4 % 2 ? 0x40004000u : 0x3c003c00u;
    float sums[CHAINS][4];
    for (int i = 0; i < CHAINS * 4; i++) sums[i / 4][i % 4] = i;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 64 / DEPTH * CHAINS; i++) {
            float* d = sums[i % CHAINS];
            asm volatile(MMA : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(two_halves));
        }
    }
    unsigned total = 0;
    for (int i = 0; i < CHAINS * 4; i++) total += (unsigned)sums[i / 4][i % 4];
    results[blockIdx.x * blockDim.x + threadIdx.x] = total;
}
