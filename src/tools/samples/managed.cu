#include "check.h"

__global__ void add(const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += x[i];
}

int main() {
    const int count = 1 << 20;
    float *x, *y;
    CHECK(cudaMallocManaged(&x, count * sizeof(float)));
    CHECK(cudaMallocManaged(&y, count * sizeof(float)));
    for (int i = 0; i < count; i++) x[i] = i, y[i] = 2;
    add<<<count / 256, 256>>>(x, y);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < count; i++) EXPECT(y[i] == i + 2);
    printf("verified: two managed arrays of 4 MiB added\n");
}
