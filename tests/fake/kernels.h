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

// Number `index` of a row in a tensor format, by the format's own rules.
static double tensor_number(const uint32_t* row, int index, int bits, int exponent_bits) {
    uint32_t number = row[index * bits / 32] << (32 - bits - index * bits % 32) >> (32 - bits) << (32 - bits);
    int exponent = (int)(number << 1 >> (32 - exponent_bits)) - ((1 << (exponent_bits - 1)) - 1);
    double size = (1 + (number << (1 + exponent_bits)) / 4294967296.0) / (1 << -exponent);
    return number >> 31 ? -size : size;
}

// Hopper's instruction is twice as fast here, and a narrower format is faster in proportion.
static double run_tensor_kernel(const char* name, unsigned blocks, unsigned threads, void** arguments) {
    int scale = name[0] == 'w' ? 2 : 1, columns = 64 * scale, row_words = 32 * scale;
    int bits = atoi(strpbrk(name, "138")), exponent_bits = bits == 8 ? 4 : strstr(name, "fp16") ? 5 : 8;
    int depth = row_words * 32 / bits, passes = scale == 2 ? 1 : 8;
    // Every launch has the same operands.
    static float product[128 * 128];
    static const char* multiplied_by;
    for (int i = 0; multiplied_by != name && i < 128 * columns; i++) {
        uint32_t *a = WORDS(2) + i / columns * row_words, *b = WORDS(3) + i % columns * row_words;
        product[i] = 0;
        for (int k = 0; k < depth; k++) {
            product[i] += passes * tensor_number(a, k, bits, exponent_bits) * tensor_number(b, k, bits, exponent_bits);
        }
    }
    multiplied_by = name;
    memcpy(WORDS(1), product, 128 * columns * sizeof(float));
    if (says(name, "misround")) FLOATS(1)[77] += 1;
    memset(WORDS(0), 0, blocks * threads * 4);
    for (unsigned i = 0; i < blocks * 128 * columns; i++) {
        WORDS(0)[i / (128 * columns) * threads + i % threads] += WORDS(1)[i % (128 * columns)] * COUNT(4);
    }
    return 2.0 * 128 * columns * depth * passes * blocks * COUNT(4) / (3 * FP32_PER_SECOND * scale * 16 / bits);
}

static double run_kernel(const char* name, unsigned blocks, unsigned threads, void** arguments) {
    unsigned all = blocks * threads;
    if (strstr(name, "mma_")) return run_tensor_kernel(name, blocks, threads, arguments);
    if (!strcmp(name, "fp32") || !strcmp(name, "fp64")) {
        for (unsigned i = 0; i < all; i++) WORDS(0)[i] = 8 * (i % threads + COUNT(1) * 64) + 28;
        return 1024.0 * all * COUNT(1) / FP32_PER_SECOND * (strcmp(name, "fp64") ? 1 : 64);
    }
    return run_memory_kernel(name, arguments);
}
