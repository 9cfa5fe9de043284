// A plain kernel. With an argument it reads one element too many, for compute-sanitizer to find.
#include <functional>  // Some pairs of nvcc and gcc fail on this header alone.

#include "check.h"

__global__ void square(const int* from, int* to, int shift) { to[threadIdx.x] = from[threadIdx.x + shift] * from[threadIdx.x]; }

int main(int argument_count, char**) {
    const int count = 100;
    int numbers[count], *from, *to;
    for (int i = 0; i < count; i++) numbers[i] = i + 2;
    CHECK(cudaMalloc(&from, sizeof numbers));
    CHECK(cudaMalloc(&to, sizeof numbers));
    CHECK(cudaMemcpy(from, numbers, sizeof numbers, cudaMemcpyHostToDevice));
    square<<<1, count>>>(from, to, argument_count > 1);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(numbers, to, sizeof numbers, cudaMemcpyDeviceToHost));
    for (int i = 0; i < count; i++) EXPECT(numbers[i] == (i + 2) * (i + 2));
    printf("verified: all %d results are right\n", count);
}
