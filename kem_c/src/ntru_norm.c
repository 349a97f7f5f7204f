/* Inverts modulo Φₙ = 1 + x + ... + xⁿ⁻¹ by the norm, which takes only products and fixed permutations.
 *
 * Let σ turn a(x²) into a(x), which permutes the coefficients. As 2 generates the units modulo each of NTRU's n,
 * the conjugates of a are a, σa, ..., σⁿ⁻²a. Their product is an integer, the norm. Write P(k) for the product of the
 * first k of them. Then
 *
 *     P(k + j) = σʲP(k) · P(j)          1/a = σP(n − 2) / norm
 *
 * and an addition chain reaches P(n − 2) in a dozen products. None of this depends on the modulus.
 */
#include "ntru_norm.h"

#include "ntru_ternary.h"

/* Each number is the one before, doubled or with 1, 2 or 3 added. So P(1), P(2) and P(3) are kept, and the later
 * products take turns in two more slots. */
enum { KEPT = 3, SLOTS = KEPT + 2 };
static const uint16_t CHAINS[][14] = {
    {1, 2, 3, 6, 12, 15, 30, 60, 63, 126, 252, 504, 507},
    {1, 2, 3, 5, 10, 20, 21, 42, 84, 168, 336, 672, 675},
    {1, 2, 3, 5, 10, 20, 40, 43, 86, 87, 174, 348, 696, 699},
    {1, 2, 3, 6, 12, 24, 48, 51, 102, 204, 408, 816, 819},
};

static size_t slot(size_t step) { return step < KEPT ? step : KEPT + step % 2; }

INLINE size_t add_modulo(size_t a, size_t b, size_t n) { return a + b < n ? a + b : a + b - n; }

enum { AT_ONCE = 16 }; /* coefficients of a permutation, whose offsets stay in registers */

/* out[i] = a[i·t mod n], which is σʲa for t = 2ʲ. A second period is written after a, so that a run need not wrap. */
INLINE void conjugate(void *out, void *a, size_t width, size_t n, size_t t) {
    uint8_t *to = out, *from = a;
    size_t offsets[AT_ONCE], leap = 0;
    memcpy(from + n * width, from, n * width);
    UNROLLED for (size_t k = 0; k < AT_ONCE; k++, leap = add_modulo(leap, t, n)) offsets[k] = leap * width;
    for (size_t i = 0, first = 0; i < n; i += AT_ONCE, first = add_modulo(first, leap, n)) {
        const uint8_t *run = from + first * width;
        UNROLLED for (size_t k = 0; k < AT_ONCE; k++) memcpy(to + (i + k) * width, run + offsets[k], width);
    }
}

static void conjugate_values(uint16_t *out, uint16_t *a, size_t n, size_t t) { conjugate(out, a, sizeof *a, n, t); }

static void conjugate_trits(int8_t *out, int8_t *a, size_t n, size_t t) { conjugate(out, a, sizeof *a, n, t); }

static void reduce_to_bytes(int8_t *trits, const uint16_t *a, size_t n) {
    FOUR_AT_A_TIME for (size_t i = 0; i < n; i += 16) {
        u8x16 low = (u8x16)mod3(load8(a + i)), high = (u8x16)mod3(load8(a + i + 8));
        u8x16 bytes = SHUFFLE(low, high, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
        memcpy(trits + i, &bytes, sizeof bytes);
    }
}

/* The partial products of one inversion, each with room for two periods. */
struct chain_mod_q {
    uint16_t *partial[SLOTS], *conjugate;
};

struct chain_mod_3 {
    int8_t *partial[SLOTS], *conjugate;
    uint16_t *product;    /* the newest partial product, before it is reduced to its slot */
    uint16_t *widened[2]; /* only where there is no kernel for trits */
};

static struct chain_mod_q start_mod_q(struct job *job, const uint16_t *a, size_t n) {
    struct chain_mod_q chain = {.conjugate = take_values(job, n)};
    for (size_t i = 0; i < SLOTS; i++) chain.partial[i] = take_values(job, 2 * n);
    memcpy(chain.partial[0], a, n * sizeof *a);
    return chain;
}

static struct chain_mod_3 start_mod_3(struct job *job, const struct ntru_kernels *kernels, const uint16_t *f,
                                      size_t n) {
    struct chain_mod_3 chain = {.conjugate = amxkem_take(job, n), .product = take_values(job, 2 * n)};
    for (size_t i = 0; i < SLOTS; i++) chain.partial[i] = amxkem_take(job, 2 * n);
    for (size_t i = 0; i < 2 && !kernels->raw_mul_trits; i++) chain.widened[i] = take_values(job, n);
    memcpy(chain.product, f, n * sizeof *f);
    return chain;
}

static void multiply_trits(const struct ntru_kernels *kernels, const struct chain_mod_3 *chain, const int8_t *a,
                           const int8_t *b, size_t n, void *scratch) {
    if (kernels->raw_mul_trits) {
        kernels->raw_mul_trits((int16_t *)chain->product, a, b, scratch);
        return;
    }
    for (size_t i = 0; i < n; i++) chain->widened[0][i] = (uint16_t)a[i], chain->widened[1][i] = (uint16_t)b[i];
    kernels->raw_mul(chain->product, chain->widened[0], chain->widened[1], scratch);
}

/* Σ a[i]·b[count − 1 − i] */
static uint16_t dot_reversed(const uint16_t *a, const uint16_t *b, size_t count) {
    uint16_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += (uint16_t)((uint32_t)a[i] * b[count - 1 - i]);
    return sum;
}

/* Modulo xⁿ − 1, a times its other conjugates is the norm plus a multiple of Φₙ, which adds the same to every
 * coefficient. So the norm is the first coefficient less the last. */
struct ends {
    uint16_t first, last;
};

static struct ends ends_of_product(const uint16_t *a, const uint16_t *b, size_t n) {
    return (struct ends){(uint16_t)((uint32_t)a[0] * b[0] + dot_reversed(a + 1, b + 1, n - 1)), dot_reversed(a, b, n)};
}

static void finish_mod_q(uint16_t *inverse, const uint16_t *a, uint16_t *last_partial, size_t n) {
    conjugate_values(inverse, last_partial, n, 2);
    struct ends ends = ends_of_product(a, inverse, n);
    uint32_t norm = (uint32_t)ends.first - ends.last, reciprocal = norm; /* an odd square is 1 modulo 8 */
    for (int bits = 3; bits < 16; bits *= 2) reciprocal *= 2 - norm * reciprocal;
    scale(inverse, (uint16_t)reciprocal, n);
}

static void finish_mod_3(uint16_t *inverse, const uint16_t *f, uint16_t *last_partial, size_t n) {
    conjugate_values(inverse, last_partial, n, 2);
    amxkem_reduce_to_trits(inverse, n);
    struct ends ends = ends_of_product(f, inverse, n);
    scale(inverse, one_mod3((uint16_t)(ends.first + 2 * one_mod3(ends.last))), n); /* ±1 is its own reciprocal */
}

void amxkem_invert_by_norm(struct job *job, struct ntru_parameters p, void *scratch, uint16_t *a_inverse,
                           const uint16_t *a, uint16_t *f_inverse, const uint16_t *f) {
    const struct ntru_kernels *kernels = &job->kernels->ntru[p.kernels];
    const uint16_t *lengths = CHAINS[p.kernels];
    size_t n = p.n, step = 0, powers[SLOTS] = {2}; /* 2ᵏ mod n, beside each P(k) */
    struct chain_mod_q mod_q = start_mod_q(job, a, n);
    struct chain_mod_3 mod_3 = start_mod_3(job, kernels, f, n);

    /* The chains take turns, so that the core never needs the product that it has just handed to AMX. */
    amxkem_turn_amx_on();
    for (; lengths[step] < n - 2; step++) {
        size_t j = (size_t)lengths[step + 1] - lengths[step];
        size_t last = slot(step), next = slot(step + 1), added = j == lengths[step] ? last : j - 1;
        powers[next] = powers[last] * powers[added] % n;

        conjugate_values(mod_q.conjugate, mod_q.partial[last], n, powers[added]);
        kernels->raw_mul(mod_q.partial[next], mod_q.conjugate, mod_q.partial[added], scratch);

        reduce_to_bytes(mod_3.partial[last], mod_3.product, n);
        conjugate_trits(mod_3.conjugate, mod_3.partial[last], n, powers[added]);
        multiply_trits(kernels, &mod_3, mod_3.conjugate, mod_3.partial[added], n, scratch);
    }
    finish_mod_q(a_inverse, a, mod_q.partial[slot(step)], n);
    amxkem_turn_amx_off();
    finish_mod_3(f_inverse, f, mod_3.product, n);
}
