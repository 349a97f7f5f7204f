/* Computes modulo 3 with shifts and products, since a division's time may depend on its operands. */
#include "ntru_ternary.h"

#include "secret.h"
#include "sort.h"

INLINE u16x8 to_signed(u16x8 trits) { return trits - (trits >> 1) * 3; }

INLINE uint64_t load_word(const void *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

INLINE u16x8 widened(const uint8_t *from) {
    uint8_t bytes __attribute__((vector_size(8)));
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, u16x8);
}

/* The seven values after the last coefficient are left zero too. */
void amxkem_sample_trits(uint16_t *trits, const uint8_t *random, size_t n) {
    size_t whole = (n - 1) / 8 * 8;
    FOUR_AT_A_TIME for (size_t i = 0; i < whole; i += 8) store8(trits + i, mod3(widened(random + i)));
    for (size_t i = whole; i < n - 1; i++) trits[i] = one_mod3(random[i]);
    store8(trits + n - 1, splat8(0));
}

void amxkem_sample_correlated_trits(uint16_t *trits, const uint8_t *random, size_t n) {
    u16x8 correlation = splat8(0);
    amxkem_sample_trits(trits, random, n);
    for (size_t i = 0; i < n - 1; i += 8) correlation += to_signed(load8(trits + i)) * to_signed(load8(trits + i + 1));

    uint16_t sign = (uint16_t)(1 + (mask_of_bit(sum8(correlation) >> 15) & 1)); /* as a trit */
    u16x8 signs = {sign, 1, sign, 1, sign, 1, sign, 1};
    FOUR_AT_A_TIME for (size_t i = 0; i < n; i += 8) store8(trits + i, mod3(load8(trits + i) * signs));
}

/* Four numbers of 30 bits from 15 bytes, each at the top of its lane. */
INLINE u32x4 four_keys(const uint8_t *random) {
    u64x2 pairs = (u64x2){load_word(random), load_word(random + 7)} >> (u64x2){0, 4};
    u32x4 even = (u32x4)pairs, odd = (u32x4)(pairs >> 30);
    return SHUFFLE(even, odd, 0, 4, 2, 6) << 2;
}

void amxkem_sample_fixed_weight(uint16_t *trits, const uint8_t *random, size_t n, size_t weight, i32x4 *keys) {
    size_t count = (n - 1) / 4;
    i32x4 places = {0, 1, 2, 3};
    FOUR_AT_A_TIME for (size_t i = 0; i < count; i++, places += 4) {
        i32x4 carried = ((places < (int32_t)weight) & 2) + (places < (int32_t)(weight / 2)); /* true is −1 */
        keys[i] = (i32x4)four_keys(random + 15 * i) | carried;
    }
    amxkem_sort(keys, count);
    FOUR_AT_A_TIME for (size_t i = 0; i < count; i += 2)
        store8(trits + 4 * i, SHUFFLE((u16x8)keys[i], (u16x8)keys[i + 1], 0, 2, 4, 6, 8, 10, 12, 14) & 3);
    store8(trits + n - 1, splat8(0));
}

void amxkem_reduce_to_trits(uint16_t *a, size_t n) {
    uint16_t minus_last = (uint16_t)(2 * a[n - 1]);
    FOUR_AT_A_TIME for (size_t i = 0; i < n; i += 8) {
        u16x8 x = load8(a + i) + minus_last;
        store8(a + i, mod3((x >> 8) + (x & 255))); /* 256 is 1 modulo 3 */
    }
}

void amxkem_trits_to_signed(uint16_t *out, const uint16_t *trits, size_t n) {
    FOUR_AT_A_TIME for (size_t i = 0; i < n; i += 8) store8(out + i, to_signed(load8(trits + i)));
}

void amxkem_pack_trits(uint8_t *out, const uint16_t *trits, size_t n) {
    /* The top 16 bits of its product with four trits are t₀ + 3·t₁ + 9·t₂ + 27·t₃. */
    const uint64_t powers = 1ull << 48 | 3ull << 32 | 9 << 16 | 27;
    size_t whole = (n - 1) / 5, left = (n - 1) % 5;
    FOUR_AT_A_TIME for (size_t i = 0; i < whole; i++, trits += 5)
        *out++ = (uint8_t)((load_word(trits) * powers >> 48) + 81 * trits[4]);
    if (left == 0) return;
    *out = 0;
    while (left--) *out = (uint8_t)(3 * *out + trits[left]);
}

void amxkem_unpack_trits(uint16_t *trits, const uint8_t *in, size_t n) {
    const u16x8 reciprocals = {256, 171, 57, 19, 203}; /* of the powers of 3, exact for a byte */
    FOUR_AT_A_TIME for (size_t i = 0; i < packed_trit_bytes(n); i++) {
        u16x8 quotients = splat8(in[i]) * reciprocals >> (u16x8){8, 9, 9, 9, 14};
        store8(trits + 5 * i, mod3(quotients));
    }
    trits[n - 1] = 0;
}
