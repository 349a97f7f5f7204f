/* Declares the products and the sampler in portable C, modulo 2¹⁶.
 *
 * amxkem_portable_<name> takes the arguments of the generated kernel <name>, so that the two can be timed side by side.
 */
#ifndef AMXKEM_PORTABLE_H
#define AMXKEM_PORTABLE_H

#include <stddef.h>
#include <stdint.h>

enum { PORTABLE_SCRATCH_BYTES = 12288 };

typedef void in_place_kernel(uint16_t *values, void *scratch);
typedef void unary_kernel(uint16_t *out, const uint16_t *in, void *scratch);
typedef void product_kernel(uint16_t *out, const uint16_t *left, const uint16_t *right, void *scratch);
typedef void product_sum_kernel(uint16_t *out, const uint16_t *left, const uint16_t *right, const uint16_t *addend,
                                void *scratch);

product_kernel amxkem_portable_ntru_mul_509, amxkem_portable_ntru_mul_677, amxkem_portable_ntru_mul_701,
    amxkem_portable_ntru_mul_821;

product_kernel amxkem_portable_saber_matvec_2, amxkem_portable_saber_matvec_t_2, amxkem_portable_saber_inner_2;
product_kernel amxkem_portable_saber_matvec_3, amxkem_portable_saber_matvec_t_3, amxkem_portable_saber_inner_3;
product_kernel amxkem_portable_saber_matvec_4, amxkem_portable_saber_matvec_t_4, amxkem_portable_saber_inner_4;

in_place_kernel amxkem_portable_frodo_sample_640, amxkem_portable_frodo_sample_976, amxkem_portable_frodo_sample_1344;
product_sum_kernel amxkem_portable_frodo_as_640, amxkem_portable_frodo_sa_640, amxkem_portable_frodo_sa4_640;
product_sum_kernel amxkem_portable_frodo_as_976, amxkem_portable_frodo_sa_976, amxkem_portable_frodo_sa4_976;
product_sum_kernel amxkem_portable_frodo_as_1344, amxkem_portable_frodo_sa_1344, amxkem_portable_frodo_sa4_1344;

/* What the Frodo functions above are made of. `n`, `rows` and `count` are multiples of 8. */

/* out[rows][8] = a[rows][n] · s_t[8][n]ᵀ + e[rows][8] */
void amxkem_rows_times_s(uint16_t *out, const uint16_t *a, const uint16_t *s_t, const uint16_t *e, size_t rows,
                         size_t n);

/* sum[height][n] += s · a[8][n], where `s` points at eight columns of a matrix [height][n] */
void amxkem_add_s_times_rows(uint16_t *sum, const uint16_t *s, const uint16_t *a, size_t height, size_t n);

/* out[8][8] = s[8][n] · b[n][8] + e[8][8] */
void amxkem_s_times_b(uint16_t *out, const uint16_t *s, const uint16_t *b, const uint16_t *e, size_t n);

/* Uniform values to errors from the distribution of FrodoKEM-n, in place. */
void amxkem_sample_errors(uint16_t *values, size_t count, size_t n);

#endif
