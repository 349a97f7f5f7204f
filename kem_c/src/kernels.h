/* The functions that each path computes with, by parameter set. */
#ifndef AMXKEM_KERNELS_H
#define AMXKEM_KERNELS_H

#include "amxkem.h"
#include "portable.h"

struct ntru_kernels {
    product_kernel *mul;
    size_t scratch_bytes;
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

#endif
