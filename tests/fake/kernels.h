// cudoctor's kernels done on the processor. Each returns the seconds that it takes on the fake card.
#pragma once
#include <stdint.h>

#include "settings.h"

// The card's memory peaks at 2 GB/s, its FP32 at 0.0256 TFLOP/s. Slow figures keep tests short.
#define BYTES_PER_SECOND 1.8e9
#define FP32_PER_SECOND 2.5e10

#define WORDS(n) (*(uint32_t**)arguments[n])
#define FLOATS(n) (*(float**)arguments[n])
#define COUNT(n) (*(uint32_t*)arguments[n])
#define SCALE(n) (*(float*)arguments[n])

static uint32_t pattern(uint32_t index, void** arguments) {
    uint32_t word = (index % 65521 + COUNT(2) * 65521 + 1) * 2654435761u;
    word = (word ^ (word >> 15)) * 2246822519u;
    return ((word ^ (word >> 13)) & COUNT(3)) ^ COUNT(4);
}

static double run_memory_kernel(const char* name, void** arguments) {
    uint32_t total = 0;
    if (!strcmp(name, "scramble")) {
        for (uint32_t i = 0, *words = WORDS(0), count = COUNT(1); i < count; i++) words[i] = words[i] * 2654435761u + i;
    } else if (!strcmp(name, "linger")) {
        WORDS(0)[0] = COUNT(1);
    } else if (!strcmp(name, "tick")) {
        WORDS(0)[0]++;
    } else if (!strcmp(name, "fill")) {
        for (uint32_t i = 0; i < COUNT(1); i++) WORDS(0)[i] = pattern(i, arguments);
    } else if (!strcmp(name, "count_pattern")) {
        for (uint32_t i = 0; i < COUNT(1); i++) total += WORDS(0)[i] == pattern(i, arguments);
        WORDS(5)[0] += total;
    } else if (!strcmp(name, "count_triad")) {
        for (uint32_t i = 0; i < COUNT(4); i++) total += FLOATS(0)[i] == FLOATS(1)[i] + SCALE(3) * FLOATS(2)[i];
        WORDS(5)[0] += total;
    } else if (!strcmp(name, "copy")) {
        memcpy(WORDS(0), WORDS(1), COUNT(2) * 16ul);
        return 2 * 16.0 * COUNT(2) / BYTES_PER_SECOND;
    } else if (!strcmp(name, "triad")) {
        float *a = FLOATS(0), *b = FLOATS(1), *c = FLOATS(2), scale = SCALE(3);
        for (uint32_t i = 0; i < COUNT(4) * 4; i++) a[i] = b[i] + scale * c[i];
        return 3 * 16.0 * COUNT(4) / BYTES_PER_SECOND;
    } else if (!strcmp(name, "sum")) {
        for (uint32_t i = 0; i < COUNT(1) * 4; i++) total += WORDS(0)[i];
        WORDS(2)[0] += total;
        return 16.0 * COUNT(1) / BYTES_PER_SECOND;
    } else {
        abort();
    }
    return 5e-4;
}

static double run_kernel(const char* name, unsigned blocks, unsigned threads, void** arguments) {
    unsigned all = blocks * threads;
    if (!strcmp(name, "tensor")) {
        for (unsigned i = 0; i < all; i++) WORDS(0)[i] = 496 + COUNT(1) * 64 * 8 * 6 * (1 + i % threads / 4 % 2);
        return 4096.0 * all * COUNT(1) / (3 * FP32_PER_SECOND);
    }
    if (!strcmp(name, "fp32") || !strcmp(name, "fp64")) {
        for (unsigned i = 0; i < all; i++) WORDS(0)[i] = 8 * (i % threads + COUNT(1) * 64) + 28;
        return 1024.0 * all * COUNT(1) / FP32_PER_SECOND * (strcmp(name, "fp64") ? 1 : 64);
    }
    return run_memory_kernel(name, arguments);
}
