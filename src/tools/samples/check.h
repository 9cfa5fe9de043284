#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                                         \
    if (cudaError_t code = (call)) {                                                        \
        printf("CUDA error %d in %s: %s\n", int(code), #call, cudaGetErrorString(code));    \
        exit(1);                                                                            \
    }

#define EXPECT(condition)                                         \
    if (!(condition)) {                                           \
        printf("error: the GPU's result is wrong: " #condition);  \
        exit(1);                                                  \
    }
