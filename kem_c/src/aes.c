/* Implements AES's key schedule and counter mode, with ARMv8's AES instructions or else with bit slicing. */
#include "aes.h"

enum { AT_ONCE = 8 }; /* fills the bit planes, and hides the instructions' latency */

#if AES_INSTRUCTIONS
#include <arm_neon.h>

/* With four equal columns, ShiftRows changes nothing. */
static uint32_t substitute_word(uint32_t word) {
    return ((u32x4)vaeseq_u8((uint8x16_t)vdupq_n_u32(word), vdupq_n_u8(0)))[0];
}

static void store_round_key(u32x4 *to, u32x4 key) { *to = key; }

INLINE void full_round(u32x4 x[AT_ONCE], u32x4 key) {
    UNROLLED for (int i = 0; i < AT_ONCE; i++) x[i] = (u32x4)vaesmcq_u8(vaeseq_u8((uint8x16_t)x[i], (uint8x16_t)key));
}

/* The last ten rounds, which are all of AES-128, are unrolled so that their keys stay in registers. */
INLINE void encrypt_blocks(const struct aes *aes, u32x4 x[AT_ONCE]) {
    int extra = aes->rounds - 10;
    for (int round = 0; round < extra; round++) full_round(x, aes->round_keys[round][0]);
    const u32x4(*keys)[1] = aes->round_keys + extra;
    UNROLLED for (int round = 0; round < 9; round++) full_round(x, keys[round][0]);
    UNROLLED for (int i = 0; i < AT_ONCE; i++)
        x[i] = (u32x4)vaeseq_u8((uint8x16_t)x[i], (uint8x16_t)keys[9][0]) ^ keys[10][0];
}

#else
#include "aes_sliced.h"

static void store_round_key(u32x4 *planes, u32x4 key) {
    for (int i = 0; i < 8; i++) planes[i] = key;
    transpose_bits(planes);
}

static uint32_t substitute_word(uint32_t word) {
    u32x4 planes[8];
    store_round_key(planes, (u32x4){word, word, word, word});
    substitute_bytes(planes);
    transpose_bits(planes);
    return planes[0][0];
}

INLINE void encrypt_blocks(const struct aes *aes, u32x4 x[AT_ONCE]) {
    transpose_bits(x);
    for (int round = 0;; round++) {
        UNROLLED for (int i = 0; i < 8; i++) x[i] ^= aes->round_keys[round][i];
        if (round == aes->rounds) break;
        substitute_bytes(x);
        shift_rows(x);
        if (round < aes->rounds - 1) mix_columns(x);
    }
    transpose_bits(x);
}

#endif

void amxkem_aes_start(struct aes *aes, const uint8_t *key, size_t key_bytes) {
    int key_words = (int)key_bytes / 4;
    uint32_t w[60], round_constant = 1;
    aes->rounds = key_words + 6;
    memcpy(w, key, key_bytes);
    for (int i = key_words; i < 4 * (aes->rounds + 1); i++) {
        uint32_t word = w[i - 1];
        if (i % key_words == 0) {
            word = substitute_word(word >> 8 | word << 24) ^ round_constant;
            round_constant = round_constant << 1 ^ (round_constant >> 7) * 0x11b;
        } else if (i % key_words == 4) {
            word = substitute_word(word);
        }
        w[i] = w[i - key_words] ^ word;
    }
    for (int r = 0; r <= aes->rounds; r++)
        store_round_key(aes->round_keys[r], (u32x4){w[4 * r], w[4 * r + 1], w[4 * r + 2], w[4 * r + 3]});
}

static void encrypt_batches(const struct aes *restrict aes, uint8_t *out, size_t batches, u32x4 first, u32x4 step) {
    for (; batches > 0; batches--) {
        u32x4 x[AT_ONCE];
        UNROLLED for (int i = 0; i < AT_ONCE; i++, first += step) x[i] = first;
        encrypt_blocks(aes, x);
        UNROLLED for (int i = 0; i < AT_ONCE; i++, out += 16) memcpy(out, &x[i], 16);
    }
}

void amxkem_aes_counters(const struct aes *aes, void *out, size_t blocks, u32x4 first, u32x4 step) {
    size_t left = blocks % AT_ONCE, whole = blocks - left;
    encrypt_batches(aes, out, whole / AT_ONCE, first, step);
    if (left == 0) return;
    uint8_t last[16 * AT_ONCE];
    encrypt_batches(aes, last, 1, first + step * (uint32_t)whole, step);
    memcpy((uint8_t *)out + 16 * whole, last, 16 * left);
}
