// Sorts a shuffled 0, 1, 2, ... with Thrust, so every key's place is known.
// Only the sort is Thrust's, since each further algorithm or container takes seconds to compile.
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include "check.h"

const unsigned COUNT = 32 << 20, THREADS = 256;

__global__ void shuffle(unsigned* keys) {
    unsigned index = blockIdx.x * THREADS + threadIdx.x;
    keys[index] = index * 2654435761u % COUNT;
}

int main() {
    unsigned* keys;
    cudaEvent_t start, end;
    float milliseconds = 0;
    CHECK(cudaMalloc(&keys, COUNT * sizeof *keys));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    // The first pass loads the kernels.
    for (int pass = 0; pass < 2; pass++) {
        shuffle<<<COUNT / THREADS, THREADS>>>(keys);
        CHECK(cudaGetLastError());
        CHECK(cudaEventRecord(start));
        thrust::sort(thrust::device, keys, keys + COUNT);
        CHECK(cudaEventRecord(end));
        CHECK(cudaEventSynchronize(end));
    }
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));

    static unsigned sorted[COUNT];
    CHECK(cudaMemcpy(sorted, keys, sizeof sorted, cudaMemcpyDeviceToHost));
    for (unsigned index = 0; index < COUNT; index++) EXPECT(sorted[index] == index);
    printf("verified: 32 Mi keys sorted in %.2f ms\n", milliseconds);
}
