// Runs a shell command while holding all but 1 GiB of the GPU's memory.
#include <cstdlib>

int main(int, char** arguments) {
    size_t free, total;
    void* held;
    if (cudaMemGetInfo(&free, &total) || cudaMalloc(&held, free - (1ul << 30))) return 2;
    return system(arguments[1]) != 0;
}
