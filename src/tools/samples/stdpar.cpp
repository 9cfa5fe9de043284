// Under nvc++ -stdpar=gpu, the vector is managed memory and the sort runs on the GPU.
#include <algorithm>
#include <execution>
#include <vector>

#include "check.h"

int main() {
    const unsigned count = 1 << 20;
    std::vector<unsigned> keys(count);
    for (unsigned i = 0; i < count; i++) keys[i] = i * 2654435761u % count;
    std::sort(std::execution::par, keys.begin(), keys.end());
    for (unsigned i = 0; i < count; i++) EXPECT(keys[i] == i);
    printf("verified: a parallel std::sort of 1 Mi keys\n");
}
