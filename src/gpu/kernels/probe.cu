// The probes' kernels. Each takes a pointer and a count.

// Every result depends on both the input and its position, so a lost or misplaced write shows.
extern "C" __global__ void scramble(unsigned* words, unsigned count) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) words[index] = words[index] * 2654435761u + index;
}

// Keeps the GPU at work for `cycles`, so that the host can act while a kernel runs.
extern "C" __global__ void linger(unsigned* words, unsigned cycles) {
    long long start = clock64();
    while (clock64() - start < cycles) {}
    words[0] = cycles;
}
