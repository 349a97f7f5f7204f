/* Defines 128-bit vectors, which the compiler maps to NEON, to SSE2 or to plain words. */
#ifndef AMXKEM_LANES_H
#define AMXKEM_LANES_H

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read straight from byte strings");

typedef uint8_t u8x16 __attribute__((vector_size(16)));
typedef uint16_t u16x8 __attribute__((vector_size(16)));
typedef uint32_t u32x4 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16)));
typedef uint64_t u64x2 __attribute__((vector_size(16)));

/* Small arrays of vectors stay in registers only if the loops over them are unrolled in their caller. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")

/* For a loop of a few instructions, of which counting and branching would be a large part. */
#define FOUR_AT_A_TIME _Pragma("GCC unroll 4")

/* The lanes with these numbers, counting through `a` and then `b`. Clang would build a list of them lane by lane. */
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (__typeof__(a)){__VA_ARGS__})
#endif

INLINE u16x8 load8(const uint16_t *from) {
    u16x8 lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

INLINE void store8(uint16_t *to, u16x8 lanes) { memcpy(to, &lanes, sizeof lanes); }

INLINE u16x8 splat8(uint16_t x) { return (u16x8){x, x, x, x, x, x, x, x}; }

/* One NEON multiply-accumulate, `mla`, on AArch64. */
INLINE u16x8 multiply_add8(u16x8 sum, u16x8 a, u16x8 b) { return sum + a * b; }

/* a = factor·a, on n values and up to seven more. */
static inline void scale(uint16_t *a, uint16_t factor, size_t n) {
    FOUR_AT_A_TIME for (size_t i = 0; i < n; i += 8) store8(a + i, load8(a + i) * factor);
}

INLINE uint16_t sum8(u16x8 x) { return (uint16_t)(x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6] + x[7]); }

#endif
