/* Packs and unpacks bit streams in groups of eight values. A group fills `bits` bytes, which are moved as sixteen.
 *
 * The groups that start less than sixteen bytes from the end go through a padded copy. With the most significant bit
 * first, a group of 15-bit values is the same but for the order of its values and the order of its bytes.
 */
#include "packing.h"

#include <stdbool.h>

#include "lanes.h"

enum { WINDOW = 16 };

/* Bits from `chosen` where the mask has ones, and from `other` elsewhere. */
#define SELECT(mask, chosen, other) ((((chosen) ^ (other)) & (mask)) ^ (other))

/* Closes the gaps between neighbours, then between pairs, then between the halves. */
INLINE u64x2 join(u16x8 values, unsigned bits) {
    u32x4 ones = (u32x4)(values & (uint16_t)((1u << bits) - 1));
    u64x2 pairs = (u64x2)SELECT((1u << bits) - 1, ones, ones >> (16 - bits));
    u64x2 fours = SELECT(((uint64_t)1 << 2 * bits) - 1, pairs, pairs >> (32 - 2 * bits));
    return fours >> (u64x2){0, 64 - 4 * bits} | SHUFFLE(fours, (u64x2){0}, 1, 2) << 4 * bits;
}

/* `split` undoes `join`, but leaves other bits above each value. */
#ifdef __aarch64__
#include <arm_neon.h>

/* Each lane picks the two bytes in which its value starts and the two that follow, and shifts them down together. */
INLINE u16x8 split(u64x2 words, unsigned bits) {
    u16x8 starts = (u16x8){0, 1, 2, 3, 4, 5, 6, 7} * (uint16_t)bits, shifts = starts & 7;
    u16x8 low = (u16x8)vqtbl1q_u8((uint8x16_t)words, (uint8x16_t)((starts >> 3) * 0x0101 + 0x0100));
    u16x8 high = (u16x8)vqtbl1q_u8((uint8x16_t)words, (uint8x16_t)((starts >> 3) * 0x0101 + 0x0302));
    return (low >> shifts) + high * (splat8(0x8000) >> shifts << 1);
}

INLINE u64x2 reverse_15_bytes(u64x2 words) {
    return (u64x2)SHUFFLE((u8x16)words, (u8x16)words, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 15);
}

#else

INLINE u16x8 split(u64x2 words, unsigned bits) {
    u64x2 fours = {words[0], words[0] >> 4 * bits | words[1] << (64 - 4 * bits)};
    u32x4 pairs = (u32x4)((fours & 0xffffffff) | fours >> 2 * bits << 32);
    return (u16x8)((pairs & 0xffff) | pairs >> bits << 16);
}

INLINE u64x2 reverse_15_bytes(u64x2 words) {
    return (u64x2){__builtin_bswap64(words[1] << 8 | words[0] >> 56), __builtin_bswap64(words[0] << 8)};
}

#endif

INLINE u16x8 reverse_values(u16x8 x) { return SHUFFLE(x, x, 7, 6, 5, 4, 3, 2, 1, 0); }

INLINE void pack_groups(uint8_t *out, const uint16_t *values, size_t groups, unsigned bits, bool msb) {
    FOUR_AT_A_TIME for (size_t i = 0; i < groups; i++, out += bits, values += 8) {
        u64x2 words = msb ? reverse_15_bytes(join(reverse_values(load8(values)), bits)) : join(load8(values), bits);
        memcpy(out, &words, WINDOW);
    }
}

INLINE void unpack_groups(uint16_t *values, const uint8_t *in, size_t groups, unsigned bits, bool msb) {
    FOUR_AT_A_TIME for (size_t i = 0; i < groups; i++, in += bits, values += 8) {
        u64x2 words;
        memcpy(&words, in, WINDOW);
        u16x8 group = msb ? reverse_values(split(reverse_15_bytes(words), bits)) : split(words, bits);
        store8(values, group & (uint16_t)((1u << bits) - 1));
    }
}

/* How many groups have their whole window inside the stream. Fewer than WINDOW bytes follow them. */
INLINE size_t inner_groups(size_t count, unsigned bits) {
    size_t bytes = packed_bytes(count, bits);
    return bytes < WINDOW ? 0 : (bytes - WINDOW) / bits + 1;
}

INLINE void pack(uint8_t *out, const uint16_t *values, size_t count, unsigned bits, bool msb) {
    size_t inner = inner_groups(count, bits), left = count - 8 * inner;
    uint16_t last_values[8 * WINDOW];
    uint8_t last_bytes[2 * WINDOW];
    pack_groups(out, values, inner, bits, msb);
    memcpy(last_values, values + 8 * inner, left * sizeof *values);
    store8(last_values + left, splat8(0));
    pack_groups(last_bytes, last_values, (left + 7) / 8, bits, msb);
    memcpy(out + inner * bits, last_bytes, packed_bytes(left, bits));
}

INLINE void unpack(uint16_t *values, const uint8_t *in, size_t count, unsigned bits, bool msb) {
    size_t inner = inner_groups(count, bits), left = count - 8 * inner;
    uint16_t last_values[8 * WINDOW];
    uint8_t last_bytes[2 * WINDOW] = {0};
    unpack_groups(values, in, inner, bits, msb);
    memcpy(last_bytes, in + inner * bits, packed_bytes(left, bits));
    unpack_groups(last_values, last_bytes, (left + 7) / 8, bits, msb);
    memcpy(values + 8 * inner, last_values, left * sizeof *values);
}

static void swap_bytes(void *out, const void *in, size_t count) {
    FOUR_AT_A_TIME for (size_t at = 0; at < 2 * count; at += sizeof(u16x8)) {
        u16x8 lanes;
        memcpy(&lanes, (const uint8_t *)in + at, sizeof lanes);
        lanes = lanes << 8 | lanes >> 8;
        memcpy((uint8_t *)out + at, &lanes, sizeof lanes);
    }
}

void amxkem_pack(uint8_t *out, const uint16_t *values, size_t count, unsigned bits) {
    pack(out, values, count, bits, false);
}

void amxkem_unpack(uint16_t *values, const uint8_t *in, size_t count, unsigned bits) {
    unpack(values, in, count, bits, false);
}

void amxkem_pack_msb(uint8_t *out, const uint16_t *values, size_t count, unsigned bits) {
    if (bits == 16) swap_bytes(out, values, count);
    else pack(out, values, count, bits, true);
}

void amxkem_unpack_msb(uint16_t *values, const uint8_t *in, size_t count, unsigned bits) {
    if (bits == 16) swap_bytes(values, in, count);
    else unpack(values, in, count, bits, true);
}
