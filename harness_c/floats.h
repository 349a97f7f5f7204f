/* Makes the bits of floating-point elements: the inputs of each trial, and small whole numbers. */
#ifndef HARNESS_FLOATS_H
#define HARNESS_FLOATS_H

#include "support.h"

struct float_format {
    unsigned width, fraction_bits;
};

/* Each of these three makes an element from a random word, as vectors.py does. */

/* From 1/8 up to 1, with either sign. */
uint64_t ordinary_float(struct float_format format, uint64_t word);

/* A zero, or a number so small that the product of two is subnormal. */
uint64_t tiny_float(struct float_format format, uint64_t word);

/* A zero, a subnormal or an ordinary number; or, once in `rarity`, an infinity, a NaN or the largest number. */
uint64_t extreme_float(struct float_format format, uint64_t word, uint64_t rarity);

/* The format must hold the value exactly. */
uint64_t whole_float(struct float_format format, int value);

#endif
