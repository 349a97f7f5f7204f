/* Samples, reduces and packs NTRU's ternary polynomials.
 *
 * Polynomials have n coefficients, and are worked on eight at a time: up to seven values that follow them
 * are read and overwritten. Trits are 0, 1 or 2; signed polynomials have −1 in place of 2.
 */
#ifndef AMXKEM_NTRU_TERNARY_H
#define AMXKEM_NTRU_TERNARY_H

#include "lanes.h"
#include "packing.h"

static inline size_t packed_trit_bytes(size_t n) { return (n - 1 + 4) / 5; }
static inline size_t fixed_weight_bytes(size_t n) { return packed_bytes(n - 1, 30); }

/* For x < 2¹³. The product wraps to the fractional part of x/3, a little over 0, 1/3 or 2/3, in 16 bits. */
INLINE u16x8 mod3(u16x8 x) { return x * 0x5556 >> 14; }

INLINE uint16_t one_mod3(uint16_t x) { return mod3(splat8(x))[0]; }

/* The specification's Ternary and Ternary_Plus, from n − 1 bytes. They give trits. */
void amxkem_sample_trits(uint16_t *trits, const uint8_t *random, size_t n);
void amxkem_sample_correlated_trits(uint16_t *trits, const uint8_t *random, size_t n);

/* Its Fixed_Type. n − 1 is a multiple of four, and `keys` has room for n + 3 integers. */
void amxkem_sample_fixed_weight(uint16_t *trits, const uint8_t *random, size_t n, size_t weight, i32x4 *keys);

/* Coefficients below 2¹⁴ to the canonical trits modulo (3, Φₙ), in place. */
void amxkem_reduce_to_trits(uint16_t *a, size_t n);

void amxkem_trits_to_signed(uint16_t *out, const uint16_t *trits, size_t n); /* may be in place */

/* Five to a byte, leaving out the last coefficient, which is zero. */
void amxkem_pack_trits(uint8_t *out, const uint16_t *trits, size_t n);
void amxkem_unpack_trits(uint16_t *trits, const uint8_t *in, size_t n);

#endif
