/* Runs AES rounds on eight blocks at once, without tables, for machines that lack ARMv8's AES instructions.
 *
 * Plane i holds bit i of every byte. Within a plane, bytes keep their places, so a 32-bit lane is a column,
 * and bit j of each byte belongs to block j. The S-box inverts in a tower of quadratic extensions:
 * GF(4) has w² = w + 1, GF(16) has z² = z + w, and GF(256) has y² = y + wz.
 */
#ifndef AMXKEM_AES_SLICED_H
#define AMXKEM_AES_SLICED_H

#include "lanes.h"

typedef struct { u32x4 low, high; } gf4;
typedef struct { gf4 low, high; } gf16;

INLINE gf4 add4(gf4 a, gf4 b) { return (gf4){a.low ^ b.low, a.high ^ b.high}; }
INLINE gf4 square4(gf4 a) { return (gf4){a.low ^ a.high, a.high}; } /* also the inverse */
INLINE gf4 times_w(gf4 a) { return (gf4){a.high, a.low ^ a.high}; }

INLINE gf4 multiply4(gf4 a, gf4 b) {
    u32x4 low = a.low & b.low;
    return (gf4){low ^ (a.high & b.high), low ^ ((a.low ^ a.high) & (b.low ^ b.high))};
}

INLINE gf16 add16(gf16 a, gf16 b) { return (gf16){add4(a.low, b.low), add4(a.high, b.high)}; }
INLINE gf16 square16(gf16 a) { return (gf16){add4(square4(a.low), times_w(square4(a.high))), square4(a.high)}; }
INLINE gf16 times_wz(gf16 a) { return (gf16){times_w(times_w(a.high)), times_w(add4(a.low, a.high))}; }

INLINE gf16 multiply16(gf16 a, gf16 b) {
    gf4 low = multiply4(a.low, b.low);
    gf4 sums = multiply4(add4(a.low, a.high), add4(b.low, b.high));
    return (gf16){add4(low, times_w(multiply4(a.high, b.high))), add4(low, sums)};
}

/* The conjugate over the norm. */
INLINE gf16 invert16(gf16 a) {
    gf4 sum = add4(a.low, a.high);
    gf4 scale = square4(add4(multiply4(a.low, sum), times_w(square4(a.high))));
    return (gf16){multiply4(sum, scale), multiply4(a.high, scale)};
}

INLINE void substitute_bytes(u32x4 p[8]) {
    /* Into the tower, by the isomorphism that sends AES's generator x to 0x7a. */
    gf16 low = {{p[0] ^ p[2], p[1] ^ p[6] ^ p[7]}, {p[2] ^ p[5], p[1] ^ p[6] ^ p[7] ^ p[3]}};
    gf16 high = {{p[5] ^ p[7] ^ p[1], p[1] ^ p[4] ^ p[5] ^ p[6]},
                 {p[1] ^ p[4] ^ p[5] ^ p[6] ^ p[2] ^ p[3], p[5] ^ p[7]}};

    gf16 sum = add16(low, high);
    gf16 scale = invert16(add16(multiply16(low, sum), times_wz(square16(high))));
    low = multiply16(sum, scale);
    high = multiply16(high, scale);

    /* Back out, through the S-box's affine map. */
    u32x4 t[8] = {low.low.low,  low.low.high,  low.high.low,  low.high.high,
                  high.low.low, high.low.high, high.high.low, high.high.high};
    p[0] = ~(t[4] ^ t[5] ^ t[0] ^ t[2]);
    p[1] = ~(t[0] ^ t[1] ^ t[2]);
    p[2] = t[0] ^ t[1];
    p[3] = t[4] ^ t[5] ^ t[0] ^ t[2] ^ t[6];
    p[4] = t[4] ^ t[5] ^ t[3] ^ t[0];
    p[5] = ~(t[4] ^ t[5] ^ t[3] ^ t[2]);
    p[6] = ~(t[4] ^ t[6] ^ t[7]);
    p[7] = t[4] ^ t[6] ^ t[2];
}

INLINE void shift_rows(u32x4 p[8]) {
    UNROLLED for (int i = 0; i < 8; i++) {
        u32x4 x = p[i];
        x ^= (x ^ (u32x4){x[2], x[3], x[0], x[1]}) & 0xffff0000;
        p[i] = x ^ ((x ^ (u32x4){x[1], x[2], x[3], x[0]}) & 0xff00ff00);
    }
}

/* Row r becomes 2·(a[r] + a[r+1]) + a[r+1] + (a[r+2] + a[r+3]). */
INLINE void mix_columns(u32x4 p[8]) {
    u32x4 next[8], pair[8];
    UNROLLED for (int i = 0; i < 8; i++) {
        next[i] = p[i] >> 8 | p[i] << 24;
        pair[i] = p[i] ^ next[i];
    }
    UNROLLED for (int i = 0; i < 8; i++) {
        p[i] = pair[(i + 7) % 8] ^ next[i] ^ (pair[i] >> 16 | pair[i] << 16);
        if (0x1a >> i & 1) p[i] ^= pair[7];
    }
}

/* Eight blocks to eight planes, and back. */
INLINE void transpose_bits(u32x4 p[8]) {
    UNROLLED for (int stage = 0; stage < 3; stage++) {
        int distance = 1 << stage;
        uint32_t kept = stage == 0 ? 0x55555555 : stage == 1 ? 0x33333333 : 0x0f0f0f0f;
        UNROLLED for (int i = 0; i < 8; i++) {
            if (i & distance) continue;
            u32x4 swapped = (p[i] >> distance ^ p[i + distance]) & kept;
            p[i] ^= swapped << distance;
            p[i + distance] ^= swapped;
        }
    }
}

#endif
