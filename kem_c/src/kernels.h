/* Declares the table of functions that a path computes with. A path is the portable code or one SoC's kernels. */
#ifndef AMXKEM_KERNELS_H
#define AMXKEM_KERNELS_H

#include "amxkem.h"
#include "portable.h"

typedef void trits_kernel(int16_t *out, const int8_t *left, const int8_t *right, void *scratch);

/* The raw ones need AMX on, and are null on the portable path. A folder of kernels may also lack those for trits. */
struct ntru_kernels {
    product_kernel *mul;
    size_t scratch_bytes;
    product_kernel *raw_mul;
    trits_kernel *raw_mul_trits;
};

struct saber_kernels {
    product_kernel *matvec, *matvec_t, *inner;
    size_t scratch_bytes;
};

/* The portable path has only `sample`: its products need no transposition, and take shorter strips. */
struct frodo_kernels {
    in_place_kernel *sample;
    unary_kernel *transpose, *transpose4;
    product_sum_kernel *as_rows, *sb4;
    product_kernel *sa_rows, *sa4_rows;
    size_t sa_strip_rows, scratch_bytes;
};

struct kernels {
    unsigned valid_on; /* AMX generations, as a set: M1 is 1, M2 is 2, M3 is 4, M4 is 8 */
    struct ntru_kernels ntru[4];
    struct saber_kernels saber[3];
    struct frodo_kernels frodo[3];
};

/* NULL if the path is not built in, or not valid on this chip. */
const struct kernels *amxkem_kernels(amxkem_path path);
amxkem_path amxkem_best_path(void);

/* For a run of raw kernels. Turning AMX on does not nest, so no code of the caller's may run between these. */
void amxkem_turn_amx_on(void);
void amxkem_turn_amx_off(void);

#endif
