/* Declares the AES-256 CTR-DRBG of NIST's known answers (SP 800-90A, no derivation function). It is for tests only. */
#ifndef AMXKEM_DRBG_H
#define AMXKEM_DRBG_H

#include "amxkem.h"

enum { DRBG_SEED_BYTES = 48 };

struct drbg {
    uint8_t key[32], counter[16];
};

void drbg_seed(struct drbg *drbg, const uint8_t seed[DRBG_SEED_BYTES]);
amxkem_random_source drbg_generate; /* its context is a struct drbg */

#endif
