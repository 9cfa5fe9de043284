// WSL's small libcuda, which hands each call to the library in the driver store: the fake one, or
// a real one. The functions here add what WSL and the tests' faults change.
#include <dlfcn.h>

#include "settings.h"

#define STORE(function) ((__typeof__(function)*)dlsym(RTLD_NEXT, #function))
#define CONCURRENT_MANAGED_ACCESS 89

int cuInit(unsigned flags) {
    FAULT("cuInit");
    return access("/dev/dxg", F_OK) ? 100 : STORE(cuInit)(flags);
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    if (attribute == CONCURRENT_MANAGED_ACCESS) return *value = 0, 0;
    return STORE(cuDeviceGetAttribute)(value, attribute, device);
}

int cuMemAllocManaged(void** pointer, size_t bytes, unsigned flags) {
    FAULT("cuMemAllocManaged");
    return STORE(cuMemAllocManaged)(pointer, bytes, flags);
}
