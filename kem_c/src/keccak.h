/* Computes SHA-3 and SHAKE (FIPS 202), on one message or on two of equal length, called ways, at once. */
#ifndef AMXKEM_KECCAK_H
#define AMXKEM_KECCAK_H

#include <stddef.h>

#include "lanes.h"

enum hash { SHAKE128, SHAKE256, SHA3_256, SHA3_512 };

struct sponge {
    u64x2 state[25]; /* lane w of each word belongs to way w */
    size_t rate, position;
    uint8_t padding; /* zero once squeezing has begun */
};

void amxkem_sponge_start(struct sponge *sponge, enum hash hash);

/* Passing NULL for `second` gives up the second way for good, which makes the first faster on some machines. */
void amxkem_absorb(struct sponge *sponge, const void *first, const void *second, size_t bytes);
void amxkem_squeeze(struct sponge *sponge, void *first, void *second, size_t bytes);

/* One message in one piece. `out` may be `in`. */
void amxkem_hash(enum hash hash, void *out, size_t out_bytes, const void *in, size_t in_bytes);

#endif
