// Memory benchmarks, and the kernels that fill and check their buffers.
// Counts are in 16-byte vectors for the benchmarks and in words for the rest.

// Must match `Pattern::word` in bench/worker/pattern.rs.
#define PERIOD 65521u
__device__ unsigned pattern(unsigned index, unsigned seed, unsigned keep, unsigned flip) {
    unsigned word = (index % PERIOD + seed * PERIOD + 1u) * 2654435761u;
    word = (word ^ (word >> 15)) * 2246822519u;
    return ((word ^ (word >> 13)) & keep) ^ flip;
}

__device__ unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ unsigned thread_count() { return gridDim.x * blockDim.x; }

// One global atomic a block: one a thread would take longer than the reading does.
__device__ void add_to_total(unsigned* total, unsigned part) {
    __shared__ unsigned block_total;
    if (threadIdx.x == 0) block_total = 0;
    __syncthreads();
    for (int distance = 16; distance > 0; distance /= 2) part += __shfl_down_sync(~0u, part, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(&block_total, part);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, block_total);
}

extern "C" __global__ void fill(unsigned* words, unsigned count, unsigned seed, unsigned keep, unsigned flip) {
#pragma unroll 1
    for (unsigned i = thread_index(); i < count; i += thread_count()) words[i] = pattern(i, seed, keep, flip);
}

// The checks count what is right, so that a check which never ran cannot pass.
extern "C" __global__ void count_pattern(const unsigned* words, unsigned count, unsigned seed, unsigned keep,
                                         unsigned flip, unsigned* total) {
    unsigned right = 0;
#pragma unroll 1
    for (unsigned i = thread_index(); i < count; i += thread_count()) right += words[i] == pattern(i, seed, keep, flip);
    add_to_total(total, right);
}

extern "C" __global__ void count_triad(const float* a, const float* b, const float* c, float scale, unsigned count,
                                       unsigned* total) {
    unsigned right = 0;
#pragma unroll 1
    for (unsigned i = thread_index(); i < count; i += thread_count()) right += a[i] == b[i] + scale * c[i];
    add_to_total(total, right);
}

extern "C" __global__ void copy(uint4* __restrict__ to, const uint4* __restrict__ from, unsigned count) {
    unsigned i = thread_index();
    if (i < count) to[i] = from[i];
}

extern "C" __global__ void triad(float4* __restrict__ a, const float4* __restrict__ b, const float4* __restrict__ c,
                                 float scale, unsigned count) {
    unsigned i = thread_index();
    if (i >= count) return;
    float4 x = b[i], y = c[i];
    a[i] = make_float4(x.x + scale * y.x, x.y + scale * y.y, x.z + scale * y.z, x.w + scale * y.w);
}

// Eight loads in flight a thread. Must match `LOADS_PER_THREAD` in bench/worker/memory.rs.
extern "C" __global__ void sum(const uint4* __restrict__ from, unsigned count, unsigned* total) {
    unsigned first = blockIdx.x * blockDim.x * 8 + threadIdx.x, part = 0;
#pragma unroll
    for (unsigned load = 0; load < 8; load++) {
        unsigned i = first + load * blockDim.x;
        if (i < count) {
            uint4 words = from[i];
            part += words.x + words.y + words.z + words.w;
        }
    }
    add_to_total(total, part);
}

// As near to an empty kernel as one can be whose launches are counted.
extern "C" __global__ void tick(unsigned* total) { atomicAdd(total, 1u); }
