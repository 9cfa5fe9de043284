// The least that any CUDA program costs: load the driver, make a context, launch one empty kernel.
#include <dlfcn.h>
#include <stddef.h>

#define CALL(name, ...) \
    if (((int (*)())dlsym(driver, #name))(__VA_ARGS__)) return 1

int main(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context, *module, *kernel;
    if (!driver) return 1;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry empty() { ret; }");
    CALL(cuModuleGetFunction, &kernel, module, "empty");
    CALL(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    CALL(cuCtxSynchronize);
    return 0;
}
