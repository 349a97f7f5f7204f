/* Arithmetic modulo 3 by shifts and products, since a division's time may depend on its operands. */
#include "ntru_ternary.h"

#include "secret.h"
#include "sort.h"

/* x < 256 */
INLINE u16x8 byte_mod3(u16x8 x) { return x - (x * 171 >> 9) * 3; }

void amxkem_sample_trits(uint16_t *trits, const uint8_t *random, size_t n) {
    for (size_t i = 0; i < n - 1; i++) trits[i] = random[i];
    trits[n - 1] = 0;
    for (size_t i = 0; i < n; i += 8) store8(trits + i, byte_mod3(load8(trits + i)));
}

void amxkem_sample_correlated_trits(uint16_t *trits, const uint8_t *random, size_t n) {
    uint32_t correlation = 0;
    amxkem_sample_trits(trits, random, n);
    amxkem_trits_to_signed(trits, trits, n);
    for (size_t i = 0; i < n - 1; i++) correlation += (uint32_t)trits[i] * trits[i + 1];

    uint16_t sign = (uint16_t)(mask_of_bit(correlation >> 15) | 1);
    u16x8 signs = {sign, 1, sign, 1, sign, 1, sign, 1};
    for (size_t i = 0; i < n; i += 8) {
        u16x8 x = load8(trits + i) * signs;
        store8(trits + i, (x & 3) ^ x >> 15);
    }
}

void amxkem_sample_fixed_weight(uint16_t *trits, const uint8_t *random, size_t n, size_t weight, i32x4 *keys) {
    size_t count = (n - 1) / 4;
    for (size_t i = 0; i < count; i++, random += 15) { /* four 30-bit keys, each above the trit that it carries */
        uint64_t low, high;
        memcpy(&low, random, 8);
        memcpy(&high, random + 7, 8);
        u32x4 four = (u32x4){(uint32_t)low, (uint32_t)(low >> 30), (uint32_t)(high >> 4), (uint32_t)(high >> 34)} << 2;
        UNROLLED for (size_t k = 0; k < 4; k++) four[k] |= 4 * i + k < weight / 2 ? 1 : 4 * i + k < weight ? 2 : 0;
        keys[i] = (i32x4)four;
    }
    amxkem_sort(keys, count);
    for (size_t i = 0; i < count; i++)
        UNROLLED for (size_t k = 0; k < 4; k++) trits[4 * i + k] = keys[i][k] & 3;
    trits[n - 1] = 0;
}

void amxkem_reduce_to_trits(uint16_t *a, size_t n) {
    uint16_t minus_last = (uint16_t)(2 * a[n - 1]);
    for (size_t i = 0; i < n; i += 8) {
        u16x8 x = load8(a + i) + minus_last;
        x = (x >> 8) + (x & 255); /* 256 and 16 are 1 modulo 3 */
        store8(a + i, byte_mod3((x >> 4) + (x & 15)));
    }
}

void amxkem_trits_to_signed(uint16_t *out, const uint16_t *trits, size_t n) {
    for (size_t i = 0; i < n; i += 8) {
        u16x8 x = load8(trits + i);
        store8(out + i, x | -(x >> 1));
    }
}

void amxkem_pack_trits(uint8_t *out, const uint16_t *trits, size_t n) {
    size_t i = 0;
    for (; i + 5 < n; i += 5)
        *out++ = (uint8_t)(trits[i] + 3 * trits[i + 1] + 9 * trits[i + 2] + 27 * trits[i + 3] + 81 * trits[i + 4]);
    if (i == n - 1) return;
    *out = 0;
    for (size_t k = n - 1; k > i; k--) *out = (uint8_t)(3 * *out + trits[k - 1]);
}

void amxkem_unpack_trits(uint16_t *trits, const uint8_t *in, size_t n) {
    const u16x8 reciprocals = {256, 171, 57, 19, 203}; /* of the powers of 3, exact for a byte */
    for (size_t i = 0; i < n - 1; i += 5) {
        u16x8 scaled = splat8(*in++) * reciprocals;
        u16x8 quotients = scaled >> (u16x8){8, 9, 9, 9, 14};
        store8(trits + i, byte_mod3(quotients));
    }
    trits[n - 1] = 0;
}
