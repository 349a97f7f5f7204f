/* Makes floating-point test values with integer arithmetic, so that they have the same bits on every machine. */
#include "floats.h"

#include <stdlib.h>

static uint64_t sign_bit(struct float_format format) { return UINT64_C(1) << (8 * format.width - 1); }
static uint64_t fraction_mask(struct float_format format) { return (UINT64_C(1) << format.fraction_bits) - 1; }
static uint64_t bias(struct float_format format) { return (sign_bit(format) >> format.fraction_bits) / 2 - 1; }

/* The word's own sign and fraction. */
static uint64_t with_exponent(struct float_format format, uint64_t word, uint64_t field) {
    return (word & (sign_bit(format) | fraction_mask(format))) | field << format.fraction_bits;
}

uint64_t ordinary_float(struct float_format format, uint64_t word) {
    return with_exponent(format, word, bias(format) - 1 - mix(word) % 3);
}

uint64_t tiny_float(struct float_format format, uint64_t word) {
    if (mix(word) % 2) return word & sign_bit(format);
    return with_exponent(format, word, bias(format) - (bias(format) + format.fraction_bits / 2) / 2);
}

uint64_t extreme_float(struct float_format format, uint64_t word, uint64_t rarity) {
    uint64_t sign = word & sign_bit(format), infinity = sign_bit(format) - 1 - fraction_mask(format);
    uint64_t choice = mix(word) >> 8, subnormal = with_exponent(format, word, 0);
    uint64_t rare[] = {sign | infinity, subnormal | infinity | 1, sign | (infinity - 1)};
    uint64_t ordinary = ordinary_float(format, word);
    uint64_t common[] = {sign, sign, sign, sign | 1, subnormal, ordinary, ordinary, ordinary};
    return (choice >> 8) % rarity ? common[choice % COUNT(common)] : rare[choice % 256 % COUNT(rare)];
}

uint64_t whole_float(struct float_format format, int value) {
    if (!value) return 0;
    unsigned size = (unsigned)abs(value), top = 0;
    while (size >> top > 1) top++;
    uint64_t fraction = (uint64_t)size << (63 - top) << 1 >> (64 - format.fraction_bits);
    return with_exponent(format, (value < 0 ? sign_bit(format) : 0) | fraction, bias(format) + top);
}
