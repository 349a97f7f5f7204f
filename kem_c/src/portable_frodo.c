/* Computes FrodoKEM's matrix products and samples its errors, without AMX.
 *
 * A is only ever read along its rows, eight rows at a time for S·A, as in Bos, Ofner, Renes, Schneider and
 * van Vredendaal, "The Matrix Reloaded" (CANS 2021).
 */
#include "lanes.h"
#include "portable.h"

/* Two rows at a time: sixteen sums for ten loads. */
void amxkem_rows_times_s(uint16_t *out, const uint16_t *a, const uint16_t *s_t, const uint16_t *e, size_t rows,
                         size_t n) {
    for (size_t row = 0; row < rows; row += 2, a += 2 * n, e += 16, out += 16) {
        u16x8 sums[16];
        UNROLLED for (int i = 0; i < 16; i++) sums[i] = splat8(0);
        for (size_t k = 0; k < n; k += 8) {
            u16x8 upper = load8(a + k), lower = load8(a + n + k);
            UNROLLED for (size_t j = 0; j < 8; j++) {
                u16x8 column = load8(s_t + j * n + k);
                sums[j] = multiply_add8(sums[j], upper, column);
                sums[8 + j] = multiply_add8(sums[8 + j], lower, column);
            }
        }
        UNROLLED for (int i = 0; i < 16; i++) out[i] = (uint16_t)(e[i] + sum8(sums[i]));
    }
}

/* Two rows of the sum at a time, with their sixteen factors in registers. */
void amxkem_add_s_times_rows(uint16_t *sum, const uint16_t *s, const uint16_t *a, size_t height, size_t n) {
    for (size_t row = 0; row < height; row += 2, sum += 2 * n, s += 2 * n) {
        u16x8 upper_factors = load8(s), lower_factors = load8(s + n);
        for (size_t j = 0; j < n; j += 8) {
            u16x8 upper = load8(sum + j), lower = load8(sum + n + j);
            UNROLLED for (size_t k = 0; k < 8; k++) {
                u16x8 entries = load8(a + k * n + j);
                upper = multiply_add8(upper, entries, splat8(upper_factors[k]));
                lower = multiply_add8(lower, entries, splat8(lower_factors[k]));
            }
            store8(sum + j, upper);
            store8(sum + n + j, lower);
        }
    }
}

void amxkem_s_times_b(uint16_t *out, const uint16_t *s, const uint16_t *b, const uint16_t *e, size_t n) {
    u16x8 sums[8], factors[8];
    UNROLLED for (size_t i = 0; i < 8; i++) sums[i] = load8(e + 8 * i);
    for (size_t first = 0; first < n; first += 8) {
        UNROLLED for (size_t i = 0; i < 8; i++) factors[i] = load8(s + i * n + first);
        UNROLLED for (size_t k = 0; k < 8; k++) {
            u16x8 row = load8(b + 8 * (first + k));
            UNROLLED for (size_t i = 0; i < 8; i++) sums[i] = multiply_add8(sums[i], row, splat8(factors[i][k]));
        }
    }
    UNROLLED for (size_t i = 0; i < 8; i++) store8(out + 8 * i, sums[i]);
}

INLINE void sample(uint16_t *values, size_t count, const uint16_t *thresholds, size_t levels) {
    for (size_t i = 0; i < count; i += 8) {
        u16x8 r = load8(values + i), magnitude = splat8(0), sign = -(r & 1);
        UNROLLED for (size_t k = 0; k < levels; k++) magnitude += (splat8(thresholds[k]) - (r >> 1)) >> 15;
        store8(values + i, (magnitude ^ sign) - sign);
    }
}

void amxkem_sample_errors(uint16_t *values, size_t count, size_t n) {
    /* The specification's cumulative tables, less the last entry, which nothing exceeds. */
    static const uint16_t T640[] = {4643, 13363, 20579, 25843, 29227, 31145, 32103, 32525, 32689, 32745, 32762, 32766};
    static const uint16_t T976[] = {5638, 15915, 23689, 28571, 31116, 32217, 32613, 32731, 32760, 32766};
    static const uint16_t T1344[] = {9142, 23462, 30338, 32361, 32725, 32765};
    switch (n) {
    case 640: sample(values, count, T640, sizeof T640 / sizeof *T640); break;
    case 976: sample(values, count, T976, sizeof T976 / sizeof *T976); break;
    case 1344: sample(values, count, T1344, sizeof T1344 / sizeof *T1344); break;
    }
}

static void s_times_a(uint16_t *out, const uint16_t *s, const uint16_t *a, const uint16_t *e, size_t height, size_t n) {
    memcpy(out, e, height * n * sizeof *e);
    for (size_t row = 0; row < n; row += 8) amxkem_add_s_times_rows(out, s + row, a + row * n, height, n);
}

#define PRODUCT_SUM(name, call)                                                                                \
    void amxkem_portable_##name(uint16_t *out, const uint16_t *left, const uint16_t *right, const uint16_t *e, \
                                void *scratch) {                                                               \
        (void)scratch;                                                                                         \
        call;                                                                                                  \
    }

#define FRODO(n)                                                              \
    PRODUCT_SUM(frodo_as_##n, amxkem_rows_times_s(out, left, right, e, n, n)) \
    PRODUCT_SUM(frodo_sa_##n, s_times_a(out, left, right, e, 8, n))           \
    PRODUCT_SUM(frodo_sa4_##n, s_times_a(out, left, right, e, 32, n))         \
    void amxkem_portable_frodo_sample_##n(uint16_t *values, void *scratch) {  \
        (void)scratch;                                                        \
        amxkem_sample_errors(values, 8 * n, n);                               \
    }

FRODO(640)
FRODO(976)
FRODO(1344)
