/* Implements the Keccak sponge, with ARMv8's SHA-3 instructions where the compiler's target has them. */
#include "keccak.h"

enum { SHAKE128_RATE = 168 };

static const uint64_t ROUND_CONSTANTS[24] = {
    0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
    0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
    0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
    0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
    0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
    0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};

#ifdef __ARM_FEATURE_SHA3
#include <arm_neon.h>
#define XOR3(a, b, c) (u64x2) veor3q_u64((uint64x2_t)(a), (uint64x2_t)(b), (uint64x2_t)(c))
#define XOR_ROTATED(a, b) (u64x2) vrax1q_u64((uint64x2_t)(a), (uint64x2_t)(b))
#define ROTATED_XOR(a, b, left) (u64x2) vxarq_u64((uint64x2_t)(a), (uint64x2_t)(b), 64 - (left))
#define XOR_AND_NOT(a, b, c) (u64x2) vbcaxq_u64((uint64x2_t)(a), (uint64x2_t)(b), (uint64x2_t)(c))
#else
#define ROTATED(a, left) ((a) << (left) | (a) >> (64 - (left)))
#define XOR3(a, b, c) ((a) ^ (b) ^ (c))
#define XOR_ROTATED(a, b) ((a) ^ ROTATED(b, 1))
#define ROTATED_XOR(a, b, left) ROTATED((a) ^ (b), left)
#define XOR_AND_NOT(a, b, c) ((a) ^ ((b) & ~(c)))
#endif

static void permute_both(u64x2 state[25]) {
#define WORD u64x2
    WORD a[25];
    UNROLLED for (int i = 0; i < 25; i++) a[i] = state[i];
#include "keccak_rounds.inc"
    UNROLLED for (int i = 0; i < 25; i++) state[i] = a[i];
#undef WORD
}

static void permute_first(u64x2 state[25]) {
#ifdef __ARM_FEATURE_SHA3
    permute_both(state); /* the instructions exist only for vectors, so the second way is free */
#else
#define WORD uint64_t
    WORD a[25];
    UNROLLED for (int i = 0; i < 25; i++) a[i] = state[i][0];
#include "keccak_rounds.inc"
    UNROLLED for (int i = 0; i < 25; i++) state[i][0] = a[i];
#undef WORD
#endif
}

static void next_block(struct sponge *sponge, const void *second) {
    (second ? permute_both : permute_first)(sponge->state);
    sponge->position = 0;
}

static uint8_t *state_byte(struct sponge *sponge, int way, size_t position) {
    return (uint8_t *)&sponge->state[position / 8] + 8 * way + position % 8;
}

static void xor_in(struct sponge *sponge, int way, const uint8_t *in, size_t bytes) {
    size_t at = sponge->position, end = at + bytes;
    for (; at < end && at % 8; at++) *state_byte(sponge, way, at) ^= *in++;
    size_t words = (end - at) / 8;
    uint8_t *state = state_byte(sponge, way, at);
    for (size_t i = 0; i < words; i++) {
        uint64_t word, sum;
        memcpy(&word, in + 8 * i, 8);
        memcpy(&sum, state + 16 * i, 8);
        sum ^= word;
        memcpy(state + 16 * i, &sum, 8);
    }
    for (at += 8 * words, in += 8 * words; at < end; at++) *state_byte(sponge, way, at) ^= *in++;
}

static void copy_out(struct sponge *sponge, int way, uint8_t *out, size_t bytes) {
    size_t at = sponge->position, end = at + bytes;
    for (; at < end && at % 8; at++) *out++ = *state_byte(sponge, way, at);
    size_t words = (end - at) / 8;
    const uint8_t *state = state_byte(sponge, way, at);
    for (size_t i = 0; i < words; i++) memcpy(out + 8 * i, state + 16 * i, 8);
    for (at += 8 * words, out += 8 * words; at < end; at++) *out++ = *state_byte(sponge, way, at);
}

/* Nearly all of FrodoKEM's A goes this way. */
static void copy_out_shake128_blocks(const u64x2 *state, uint8_t *first, uint8_t *second) {
    enum { LAST = SHAKE128_RATE / 8 - 1 };
    UNROLLED for (size_t i = 0; i < LAST; i += 2) {
        u64x2 of_first = SHUFFLE(state[i], state[i + 1], 0, 2), of_second = SHUFFLE(state[i], state[i + 1], 1, 3);
        memcpy(first + 8 * i, &of_first, 16);
        memcpy(second + 8 * i, &of_second, 16);
    }
    memcpy(first + 8 * LAST, &state[LAST], 8);
    memcpy(second + 8 * LAST, (const uint8_t *)&state[LAST] + 8, 8);
}

static size_t bytes_this_block(const struct sponge *sponge, size_t wanted) {
    size_t left = sponge->rate - sponge->position;
    return wanted < left ? wanted : left;
}

void amxkem_sponge_start(struct sponge *sponge, enum hash hash) {
    static const uint8_t RATES[] = {[SHAKE128] = SHAKE128_RATE, [SHAKE256] = 136, [SHA3_256] = 136, [SHA3_512] = 72};
    *sponge = (struct sponge){.rate = RATES[hash], .padding = hash == SHAKE128 || hash == SHAKE256 ? 0x1f : 0x06};
}

void amxkem_absorb(struct sponge *sponge, const void *first, const void *second, size_t bytes) {
    for (size_t done = 0, step; done < bytes; done += step) {
        step = bytes_this_block(sponge, bytes - done);
        xor_in(sponge, 0, (const uint8_t *)first + done, step);
        if (second) xor_in(sponge, 1, (const uint8_t *)second + done, step);
        sponge->position += step;
        if (sponge->position == sponge->rate) next_block(sponge, second);
    }
}

void amxkem_squeeze(struct sponge *sponge, void *first, void *second, size_t bytes) {
    if (sponge->padding) {
        for (int way = 0; way < 2; way++) {
            *state_byte(sponge, way, sponge->position) ^= sponge->padding;
            *state_byte(sponge, way, sponge->rate - 1) ^= 0x80;
        }
        sponge->padding = 0;
        sponge->position = sponge->rate;
    }
    for (size_t done = 0, step; done < bytes; done += step) {
        if (sponge->position == sponge->rate) next_block(sponge, second);
        step = bytes_this_block(sponge, bytes - done);
        if (second && step == SHAKE128_RATE) {
            copy_out_shake128_blocks(sponge->state, (uint8_t *)first + done, (uint8_t *)second + done);
        } else {
            copy_out(sponge, 0, (uint8_t *)first + done, step);
            if (second) copy_out(sponge, 1, (uint8_t *)second + done, step);
        }
        sponge->position += step;
    }
}

void amxkem_hash(enum hash hash, void *out, size_t out_bytes, const void *in, size_t in_bytes) {
    struct sponge sponge;
    amxkem_sponge_start(&sponge, hash);
    amxkem_absorb(&sponge, in, NULL, in_bytes);
    amxkem_squeeze(&sponge, out, NULL, out_bytes);
}
