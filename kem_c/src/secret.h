/* Compares, chooses and wipes secrets, with no branch or address that depends on them. */
#ifndef AMXKEM_SECRET_H
#define AMXKEM_SECRET_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A value barrier: the compiler cannot see that a mask has two values, and so cannot turn it into a branch. */
static inline uint64_t opaque(uint64_t value) {
    __asm__("" : "+r"(value));
    return value;
}

/* All ones if the lowest bit is set. */
static inline uint64_t mask_of_bit(uint64_t bit) { return opaque(0 - (opaque(bit) & 1)); }

static inline uint64_t mask_of_nonzero(uint64_t value) { return mask_of_bit((opaque(0 - value) | value) >> 63); }

static inline uint64_t mask_of_difference(const uint8_t *a, const uint8_t *b, size_t bytes) {
    uint64_t difference = 0;
    size_t i = 0;
    for (; i + 8 <= bytes; i += 8) {
        uint64_t left, right;
        memcpy(&left, a + i, 8);
        memcpy(&right, b + i, 8);
        difference = opaque(difference | (left ^ right));
    }
    for (; i < bytes; i++) difference = opaque(difference | (a[i] ^ b[i]));
    return mask_of_nonzero(difference);
}

static inline void copy_if(uint64_t mask, uint8_t *to, const uint8_t *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) to[i] ^= (uint8_t)(mask & (to[i] ^ from[i]));
}

static inline void wipe(void *memory, size_t bytes) {
    memset(memory, 0, bytes);
    __asm__ volatile("" : : "r"(memory) : "memory"); /* or the stores would be dropped as dead */
}

#endif
