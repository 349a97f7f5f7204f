/* Computes the two inverses of an NTRU key pair by products on AMX, in constant time. */
#ifndef AMXKEM_NTRU_NORM_H
#define AMXKEM_NTRU_NORM_H

#include "scheme.h"

/* 1/a modulo (2¹⁶, Φₙ) and 1/f modulo (3, Φₙ), where f is in trits. What has no inverse gives zero.
 * The results are not reduced modulo Φₙ or 3, and those of 1/f are below 5. All four arrays are from take_values.
 * The job's path is one with AMX, which is off on entry and on return. */
void amxkem_invert_by_norm(struct job *job, struct ntru_parameters p, void *scratch, uint16_t *a_inverse,
                           const uint16_t *a, uint16_t *f_inverse, const uint16_t *f);

#endif
