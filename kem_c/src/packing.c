/* Bit streams, eight values at a time: they fill a whole number of bytes, which are moved as sixteen. */
#include "packing.h"

#include "lanes.h"

/* Each half of the vector becomes one number of 4·bits bits. */
INLINE u64x2 join(u16x8 values, unsigned bits) {
    u32x4 pairs = (u32x4)(values & (uint16_t)((1u << bits) - 1));
    u64x2 fours = (u64x2)((pairs & 0xffff) | pairs >> 16 << bits);
    return (fours & 0xffffffff) | fours >> 32 << 2 * bits;
}

/* The reverse, which ignores any higher bits. */
INLINE u16x8 split(u64x2 fours, unsigned bits) {
    u32x4 pairs = (u32x4)((fours & 0xffffffff) | fours >> 2 * bits << 32);
    return (u16x8)((pairs & 0xffff) | pairs >> bits << 16) & (uint16_t)((1u << bits) - 1);
}

INLINE u16x8 reversed(u16x8 x) { return (u16x8){x[7], x[6], x[5], x[4], x[3], x[2], x[1], x[0]}; }

/* Sixteen bytes, or as many as are left. The short case has its own copy, so that the other stays in a register. */
INLINE void put(void *to, size_t left, u64x2 words) {
    if (left < sizeof words) {
        u64x2 last = words;
        memcpy(to, &last, left);
    } else {
        memcpy(to, &words, sizeof words);
    }
}

INLINE u64x2 get(const void *from, size_t left) {
    if (left < sizeof(u64x2)) {
        u64x2 last = {0};
        memcpy(&last, from, left);
        return last;
    }
    u64x2 words;
    memcpy(&words, from, sizeof words);
    return words;
}

void amxkem_pack(uint8_t *out, const uint16_t *values, size_t count, unsigned bits) {
    size_t bytes = packed_bytes(count, bits);
    for (size_t i = 0, at = 0; i < count; i += 8, at += bits) {
        u64x2 fours = join((u16x8)get(values + i, 2 * (count - i)), bits);
        put(out + at, bytes - at, (u64x2){fours[0] | fours[1] << 4 * bits, fours[1] >> (64 - 4 * bits)});
    }
}

void amxkem_unpack(uint16_t *values, const uint8_t *in, size_t count, unsigned bits) {
    size_t bytes = packed_bytes(count, bits);
    for (size_t i = 0, at = 0; i < count; i += 8, at += bits) {
        u64x2 words = get(in + at, bytes - at);
        u64x2 fours = {words[0], words[0] >> 4 * bits | words[1] << (64 - 4 * bits)};
        put(values + i, 2 * (count - i), (u64x2)split(fours, bits));
    }
}

static void swap_bytes(void *out, const void *in, size_t count) {
    for (size_t at = 0; at < 2 * count; at += sizeof(u16x8)) {
        u16x8 lanes = (u16x8)get((const uint8_t *)in + at, sizeof lanes);
        put((uint8_t *)out + at, sizeof lanes, (u64x2)(lanes << 8 | lanes >> 8));
    }
}

void amxkem_pack_msb(uint8_t *out, const uint16_t *values, size_t count, unsigned bits) {
    if (bits == 16) {
        swap_bytes(out, values, count);
        return;
    }
    for (size_t left = count / 8 * 15; left > 0; left -= 15, out += 15, values += 8) {
        u64x2 fours = join(reversed(load8(values)), 15);
        put(out, left, (u64x2){__builtin_bswap64(fours[1] << 4 | fours[0] >> 56), __builtin_bswap64(fours[0] << 8)});
    }
}

void amxkem_unpack_msb(uint16_t *values, const uint8_t *in, size_t count, unsigned bits) {
    if (bits == 16) {
        swap_bytes(values, in, count);
        return;
    }
    for (size_t left = count / 8 * 15; left > 0; left -= 15, in += 15, values += 8) {
        u64x2 words = get(in, left);
        uint64_t high = __builtin_bswap64(words[0]), low = __builtin_bswap64(words[1]);
        store8(values, reversed(split((u64x2){high << 56 | low >> 8, high >> 4}, 15)));
    }
}
