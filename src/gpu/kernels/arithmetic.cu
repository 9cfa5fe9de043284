// Arithmetic throughput. The host passes 1 for `a` and `b`: the compiler cannot know that, and
// every result stays an exact integer that counts the operations really done.
// CHAINS and UNROLL must match bench/worker/arithmetic.rs.
#define CHAINS 8
#define UNROLL 64

template <typename Real>
__device__ void multiply_add(unsigned* results, unsigned rounds, Real a, Real b) {
    Real x[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++) x[chain] = threadIdx.x + chain;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < UNROLL * CHAINS; i++) x[i % CHAINS] = x[i % CHAINS] * a + b;
    }
    unsigned total = 0;
    for (int chain = 0; chain < CHAINS; chain++) total += (unsigned)x[chain];
    results[blockIdx.x * blockDim.x + threadIdx.x] = total;
}

extern "C" __global__ void fp32(unsigned* results, unsigned rounds, unsigned a, unsigned b) {
    multiply_add<float>(results, rounds, a, b);
}

extern "C" __global__ void fp64(unsigned* results, unsigned rounds, unsigned a, unsigned b) {
    multiply_add<double>(results, rounds, a, b);
}
