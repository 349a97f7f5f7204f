/* Inverts modulo Φₙ = 1 + x + ... + xⁿ⁻¹ and a small prime, in constant time. n is odd and at most NTRU_MAX_N.
 * The input has n coefficients, the last of them zero. The output has n, and is not reduced modulo Φₙ. */
#ifndef AMXKEM_NTRU_INVERSE_H
#define AMXKEM_NTRU_INVERSE_H

#include <stddef.h>
#include <stdint.h>

enum { NTRU_MAX_N = 821 };

void amxkem_invert_mod2(uint16_t *out, const uint16_t *a, size_t n); /* coefficients 0 and 1 */
void amxkem_invert_mod3(uint16_t *out, const uint16_t *a, size_t n); /* coefficients 0, 1 and 2 */

#endif
