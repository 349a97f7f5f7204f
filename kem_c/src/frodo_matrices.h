/* Does FrodoKEM's matrix arithmetic on the job's path. A is made from its seed in strips, and never held whole.
 * All matrices come from amxkem_take. */
#ifndef AMXKEM_FRODO_MATRICES_H
#define AMXKEM_FRODO_MATRICES_H

#include "scheme.h"

enum { NBAR = 8, SMALL = NBAR * NBAR, SEED_A_BYTES = 16 };
enum { AS_STRIP_ROWS = 24 };

struct matrices {
    struct job *job;
    struct frodo_parameters p;
    const struct frodo_kernels *kernels;
    void *scratch;
};

struct matrices amxkem_frodo_matrices(struct job *job, struct frodo_parameters p);

/* Uniform values to errors, in place, for `ways` matrices of 8·n values laid end to end. */
void amxkem_frodo_sample(const struct matrices *m, uint16_t *values, size_t ways);

/* b[n][8] = A·S + e[n][8], given s_t[8][n]. `b` and `e` have room for AS_STRIP_ROWS more rows. */
void amxkem_frodo_public_matrix(const struct matrices *m, uint16_t *b, const uint8_t *seed_a, const uint16_t *s_t,
                                const uint16_t *e);

/* For s[8·ways][n]: c1[8·ways][n] += s·A, and v[8·ways][8] = s·b + e. */
void amxkem_frodo_ciphertext_matrices(const struct matrices *m, size_t ways, uint16_t *c1, uint16_t *v,
                                      const uint16_t *s, const uint8_t *seed_a, const uint16_t *b, const uint16_t *e);

#endif
