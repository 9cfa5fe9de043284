// Sorts a shuffled 0, 1, 2, ... with Thrust, so every key's place is known.
#include <thrust/device_vector.h>
#include <thrust/equal.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>

#include "check.h"

const unsigned COUNT = 32 << 20;

struct Shuffled {
    __host__ __device__ unsigned operator()(unsigned index) const { return index * 2654435761u % COUNT; }
};

int main() {
    thrust::device_vector<unsigned> keys(COUNT);
    cudaEvent_t start, end;
    float milliseconds = 0;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    // The first pass loads the kernels.
    for (int pass = 0; pass < 2; pass++) {
        thrust::tabulate(keys.begin(), keys.end(), Shuffled());
        CHECK(cudaEventRecord(start));
        thrust::sort(keys.begin(), keys.end());
        CHECK(cudaEventRecord(end));
        CHECK(cudaEventSynchronize(end));
    }
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    EXPECT(thrust::equal(keys.begin(), keys.end(), thrust::counting_iterator<unsigned>(0)) && keys.back() == COUNT - 1);
    printf("verified: 32 Mi keys sorted in %.2f ms\n", milliseconds);
}
