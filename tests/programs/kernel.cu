// Goes wrong in the way that its argument names, and never checks for an error unless "check" follows.
#include <cstdio>
#include <cstring>

__global__ void add(int* numbers, long offset) { numbers[threadIdx.x + offset] += 1; }

extern "C" int work(const char* fault, bool checks) {
    auto is = [&](const char* name) { return !strcmp(fault, name); };
    int count = 0, *numbers = nullptr;
    if (cudaGetDeviceCount(&count) != cudaSuccess || is("look")) return puts("using the processor"), 0;
    if (is("device")) cudaSetDevice(count);
    cudaMalloc(&numbers, is("memory") ? 1L << 42 : 4096);
    if (is("pointer")) return *numbers;
    add<<<1, is("block") ? 2048 : 32, is("shared") ? 1 << 20 : 0>>>(numbers, is("address") ? 1L << 40 : 0);
    cudaError_t error = cudaGetLastError();
    if (cudaError_t later = cudaDeviceSynchronize()) error = later;
    if (checks && error) return fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error)), 1;
    return puts("done"), 0;
}

#ifndef LIBRARY
int main(int count, char** words) { return work(count > 1 ? words[1] : "", count > 2); }
#endif
