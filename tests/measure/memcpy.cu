// Prints the median GB/s of cudaMemcpy from device to device, counting bytes read and written.
// The argument is the size of each buffer in bytes.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#define CHECK(call) \
    if (call) return fprintf(stderr, "%s failed\n", #call), 1

__global__ void fill(unsigned* words) {
    size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    words[index] = index * 2654435761u;
}

int main(int, char** arguments) {
    const size_t bytes = atoll(arguments[1]), copies = 5, samples = 21;
    unsigned *from, *to;
    cudaEvent_t start, end;
    float milliseconds[samples];
    CHECK(cudaMalloc(&from, bytes) || cudaMalloc(&to, bytes) || cudaEventCreate(&start) || cudaEventCreate(&end));
    fill<<<bytes / 1024, 256>>>(from);
    for (float& sample : milliseconds) {
        // One copy ahead of the event keeps the cost of queueing out of the sample.
        for (size_t copy = 0; copy <= copies; copy++) {
            CHECK(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice) || (copy == 0 && cudaEventRecord(start)));
        }
        CHECK(cudaEventRecord(end) || cudaEventSynchronize(end) || cudaEventElapsedTime(&sample, start, end));
    }
    std::sort(milliseconds, milliseconds + samples);
    printf("%.1f\n", 2e-6 * bytes * copies / milliseconds[samples / 2]);
}
