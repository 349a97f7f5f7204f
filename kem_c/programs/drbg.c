/* Expands a seed into repeatable random bytes, as NIST's known-answer generator does. */
#include "drbg.h"

#include "../src/aes.h"

static void keystream(struct drbg *drbg, const struct aes *aes, uint8_t *out, size_t bytes) {
    for (size_t done = 0; done < bytes; done += 16) {
        u32x4 block;
        for (int i = 15; i >= 0 && ++drbg->counter[i] == 0; i--) {}
        memcpy(&block, drbg->counter, 16);
        amxkem_aes_counters(aes, &block, 1, block, (u32x4){0});
        memcpy(out + done, &block, bytes - done < 16 ? bytes - done : 16);
    }
}

/* Gives `bytes` of output, then replaces the state with the keystream that follows. */
int drbg_generate(void *context, uint8_t *out, size_t bytes) {
    struct drbg *drbg = context, next;
    struct aes aes;
    amxkem_aes_start(&aes, drbg->key, sizeof drbg->key);
    keystream(drbg, &aes, out, bytes);
    keystream(drbg, &aes, (uint8_t *)&next, sizeof next);
    *drbg = next;
    return 0;
}

void drbg_seed(struct drbg *drbg, const uint8_t seed[DRBG_SEED_BYTES]) {
    _Static_assert(sizeof *drbg == DRBG_SEED_BYTES, "the seed covers the key and the counter");
    memset(drbg, 0, sizeof *drbg);
    drbg_generate(drbg, NULL, 0);
    for (size_t i = 0; i < DRBG_SEED_BYTES; i++) ((uint8_t *)drbg)[i] ^= seed[i];
}
