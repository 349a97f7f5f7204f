/* Multiplies modulo xⁿ ± 1 for NTRU and Saber without AMX, as Toeplitz matrix-vector products.
 *
 * With t the periodic extension of one factor, coefficient i of the product is Σⱼ t[i − j]·v[j]. Halving that matrix
 * takes three products instead of four, down to a size whose sums fit the vector registers.
 */
#include "lanes.h"
#include "portable.h"

enum { MAX_BLOCKS = 13, SABER_N = 256 };

/* One window of t serves a whole diagonal of 8 × 8 blocks. */
INLINE void schoolbook(uint16_t *out, const uint16_t *t, const uint16_t *v, int blocks) {
    u16x8 sums[MAX_BLOCKS], factors[MAX_BLOCKS];
    UNROLLED for (int i = 0; i < blocks; i++) sums[i] = splat8(0);
    for (int lane = 0; lane < 8; lane++) {
        UNROLLED for (int j = 0; j < blocks; j++) factors[j] = splat8(v[8 * j + lane]);
        UNROLLED for (int diagonal = 1 - blocks; diagonal < blocks; diagonal++) {
            u16x8 window = load8(t + 8 * diagonal - lane);
            UNROLLED for (int j = 0; j < blocks; j++)
                if (0 <= j + diagonal && j + diagonal < blocks)
                    sums[j + diagonal] = multiply_add8(sums[j + diagonal], window, factors[j]);
        }
    }
    UNROLLED for (int i = 0; i < blocks; i++) store8(out + 8 * i, sums[i]);
}

static void add(uint16_t *out, const uint16_t *a, const uint16_t *b, size_t count) {
    for (size_t i = 0; i < count; i += 8) store8(out + i, load8(a + i) + load8(b + i));
}

static void subtract(uint16_t *out, const uint16_t *a, const uint16_t *b, size_t count) {
    for (size_t i = 0; i < count; i += 8) store8(out + i, load8(a + i) - load8(b + i));
}

/* Reads t[−size] to t[size − 1], and uses 3·size values of `spare`. `size` is 64, 88 or 104 times a power of two. */
static void toeplitz(uint16_t *out, const uint16_t *t, const uint16_t *v, size_t size, uint16_t *spare) {
    switch (size) {
    case 64: schoolbook(out, t, v, 8); return;
    case 88: schoolbook(out, t, v, 11); return;
    case 104: schoolbook(out, t, v, 13); return;
    }
    size_t half = size / 2;
    uint16_t *shared = spare, *operand = spare + half, *deeper = operand + size;

    add(operand, v, v + half, half);
    toeplitz(shared, t, operand, half, deeper);
    subtract(operand, t - size, t - half, size);
    toeplitz(out, operand + half, v + half, half, deeper);
    subtract(operand, t, t - half, size);
    toeplitz(out + half, operand + half, v, half, deeper);
    add(out, out, shared, half);
    add(out + half, out + half, shared, half);
}

/* `size` is n rounded up for `toeplitz`, by less than the 32 values of slack that follow c. */
static void ntru_mul(uint16_t *c, const uint16_t *a, const uint16_t *b, uint16_t *scratch, size_t n, size_t size) {
    uint16_t *t = scratch + size, *v = t + size;
    size_t extra = size - n;
    memcpy(t - size, a + n - extra, extra * sizeof *a);
    memcpy(t - n, a, n * sizeof *a);
    memcpy(t, a, n * sizeof *a);
    memcpy(t + n, a, extra * sizeof *a);
    memcpy(v, b, n * sizeof *b);
    memset(v + n, 0, extra * sizeof *b);
    toeplitz(c, t, v, size, v + size);
}

/* Σⱼ a[j]·s[j], where the polynomials of `a` lie `stride` values apart. */
static void saber_inner(uint16_t *out, const uint16_t *a, size_t stride, const uint16_t *s, size_t l,
                        uint16_t *scratch) {
    uint16_t *t = scratch + SABER_N, *term = t + SABER_N;
    memset(out, 0, SABER_N * sizeof *out);
    for (size_t j = 0; j < l; j++) {
        for (size_t i = 0; i < SABER_N; i += 8) {
            u16x8 lanes = load8(a + j * stride + i);
            store8(t + i, lanes);
            store8(t - SABER_N + i, -lanes);
        }
        toeplitz(term, t, s + j * SABER_N, SABER_N, term + SABER_N);
        add(out, out, term, SABER_N);
    }
}

/* The steps count polynomials. */
static void saber_matvec(uint16_t *out, const uint16_t *a, size_t row_step, size_t column_step, const uint16_t *s,
                         size_t l, uint16_t *scratch) {
    for (size_t i = 0; i < l; i++)
        saber_inner(out + i * SABER_N, a + i * row_step * SABER_N, column_step * SABER_N, s, l, scratch);
    for (size_t i = 0; i < l * SABER_N; i += 8) store8(out + i, (load8(out + i) + 4) >> 3);
}

#define PRODUCT(name, call) \
    void amxkem_portable_##name(uint16_t *out, const uint16_t *left, const uint16_t *right, void *scratch) { call; }

#define NTRU(n, size)                                                                \
    _Static_assert(6 * size * sizeof(uint16_t) <= PORTABLE_SCRATCH_BYTES, "scratch"); \
    PRODUCT(ntru_mul_##n, ntru_mul(out, left, right, scratch, n, size))

#define SABER(l)                                                                  \
    PRODUCT(saber_matvec_##l, saber_matvec(out, left, l, 1, right, l, scratch))   \
    PRODUCT(saber_matvec_t_##l, saber_matvec(out, left, 1, l, right, l, scratch)) \
    PRODUCT(saber_inner_##l, saber_inner(out, left, SABER_N, right, l, scratch))

NTRU(509, 512)
NTRU(677, 704)
NTRU(701, 704)
NTRU(821, 832)
SABER(2)
SABER(3)
SABER(4)
