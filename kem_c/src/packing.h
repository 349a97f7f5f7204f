/* Packs arrays of small integers into byte strings, and unpacks them. Only the low `bits` of a value are kept. */
#ifndef AMXKEM_PACKING_H
#define AMXKEM_PACKING_H

#include <stddef.h>
#include <stdint.h>

static inline size_t packed_bytes(size_t count, unsigned bits) { return (count * bits + 7) / 8; }

/* Least significant bit first, as in NTRU and Saber; 1 ≤ bits ≤ 15. Spare bits are written as zero and not read. */
void amxkem_pack(uint8_t *out, const uint16_t *values, size_t count, unsigned bits);
void amxkem_unpack(uint16_t *values, const uint8_t *in, size_t count, unsigned bits);

/* Most significant bit first, as in FrodoKEM. `bits` is 15 or 16, and `count` a multiple of 8. */
void amxkem_pack_msb(uint8_t *out, const uint16_t *values, size_t count, unsigned bits);
void amxkem_unpack_msb(uint16_t *values, const uint8_t *in, size_t count, unsigned bits);

#endif
