/* Encrypts runs of counter blocks with AES (FIPS 197), in constant time. */
#ifndef AMXKEM_AES_H
#define AMXKEM_AES_H

#include <stddef.h>

#include "lanes.h"

#if defined(__aarch64__) && (defined(__ARM_FEATURE_AES) || defined(__ARM_FEATURE_CRYPTO))
#define AES_INSTRUCTIONS 1
#else
#define AES_INSTRUCTIONS 0
#endif

struct aes {
    int rounds;
    u32x4 round_keys[15][AES_INSTRUCTIONS ? 1 : 8]; /* a block, or its eight bit planes */
};

/* `key_bytes` is 16 or 32. */
void amxkem_aes_start(struct aes *aes, const uint8_t *key, size_t key_bytes);

/* Encrypts first, first + step, first + 2·step, ..., added lane by lane. The plaintext is never in memory. */
void amxkem_aes_counters(const struct aes *aes, void *out, size_t blocks, u32x4 first, u32x4 step);

#endif
