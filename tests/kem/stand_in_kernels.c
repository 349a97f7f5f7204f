/* Kernels in plain C that insist on everything the calling convention promises them, and use every freedom it gives:
 * they read all slack, and fill the scratch and their output's slack with rubbish. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

struct buffer {
    const void *start;
    size_t values;
};

static void require(int condition, const char *promise) {
    if (condition) return;
    fprintf(stderr, "a kernel's buffers must %s\n", promise);
    abort();
}

/* The arena starts on a page of the Mac's size only on a Mac, so pages are counted from the scratch. */
static intptr_t page(const void *byte, const void *scratch) {
    return ((intptr_t)byte - (intptr_t)scratch + ARENA_BYTES) / PAGE_BYTES;
}

/* The output comes first and the scratch last. */
static void abuse(const struct buffer *buffers, size_t count) {
    const void *scratch = buffers[count - 1].start;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *start = buffers[i].start, *last = start + 2 * buffers[i].values + SLACK_BYTES - 1;
        (void)*(const volatile uint8_t *)last;
        require((uintptr_t)start % 128 == 0, "be aligned");
        for (size_t j = 0; j < count; j++)
            require(i == j || page(buffers[j].start, scratch) < page(start, scratch) ||
                        page(buffers[j].start, scratch) > page(last, scratch),
                    "share no page");
    }
    memset((uint16_t *)buffers[0].start + buffers[0].values, 0xa5, SLACK_BYTES);
    memset((void *)buffers[count - 1].start, 0x5a, 2 * buffers[count - 1].values + SLACK_BYTES);
}

#define ABUSE(...)                                                   \
    const struct buffer buffers[] = {__VA_ARGS__, {scratch, 131072}}; \
    abuse(buffers, sizeof buffers / sizeof *buffers)

static void transpose(uint16_t *out, const uint16_t *in, size_t rows, size_t columns) {
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++) out[j * rows + i] = in[i * columns + j];
}

/* sum[height][n] += s[depth][height]ᵀ · a[depth][n] */
static void add_product(uint16_t *sum, const uint16_t *s, const uint16_t *a, size_t depth, size_t height, size_t n) {
    typedef uint16_t lanes __attribute__((vector_size(16)));
    for (size_t k = 0; k < depth; k++)
        for (size_t i = 0; i < height; i++)
            for (size_t j = 0; j < n; j += 8)
                *(lanes *)(sum + i * n + j) += *(const lanes *)(a + k * n + j) * s[k * height + i];
}

#define RING(name, soc, out_values, a_values, b_values)                                          \
    void amx_##name##_##soc(uint16_t *out, const uint16_t *a, const uint16_t *b, void *scratch) { \
        amxkem_portable_##name(out, a, b, scratch);                                              \
        ABUSE({out, out_values}, {a, a_values}, {b, b_values});                                  \
    }

static void multiply_trits(int16_t *out, const int8_t *a, const int8_t *b, size_t n, product_kernel *mul,
                           void *scratch) {
    uint16_t wide[2][1024] = {{0}};
    for (size_t i = 0; i < n; i++) {
        require(abs(a[i]) <= 2 && abs(b[i]) <= 2, "keep to their ranges");
        wide[0][i] = (uint16_t)a[i], wide[1][i] = (uint16_t)b[i];
    }
    mul((uint16_t *)out, wide[0], wide[1], scratch);
}

#define NTRU(n, soc)                                                                                         \
    RING(ntru_mul_##n, soc, n, n, n)                                                                         \
    void amx_ntru_mul_##n##_##soc##_raw(uint16_t *out, const uint16_t *a, const uint16_t *b, void *scratch) { \
        amx_ntru_mul_##n##_##soc(out, a, b, scratch);                                                        \
    }                                                                                                        \
    void amx_ntru_mul_trits_##n##_##soc##_raw(int16_t *out, const int8_t *a, const int8_t *b, void *scratch) { \
        multiply_trits(out, a, b, n, amxkem_portable_ntru_mul_##n, scratch);                                 \
        ABUSE({out, n}, {a, n / 2}, {b, n / 2});                                                             \
    }

#define SABER(l, soc)                                             \
    RING(saber_matvec_##l, soc, l * 256, l * l * 256, l * 256)    \
    RING(saber_matvec_t_##l, soc, l * 256, l * l * 256, l * 256)  \
    RING(saber_inner_##l, soc, 256, l * 256, l * 256)

#define STACKED(four, height, n, rows, soc)                                                                     \
    void amx_frodo_transpose##four##_##n##_##soc(uint16_t *s, const uint16_t *s_t, void *scratch) {             \
        transpose(s, s_t, height, n);                                                                           \
        ABUSE({s, height * n}, {s_t, height * n});                                                              \
    }                                                                                                           \
    void amx_frodo_sa##four##_rows_##n##_##soc(uint16_t *sum, const uint16_t *s, const uint16_t *a, void *scratch) { \
        add_product(sum, s, a, rows, height, n);                                                                \
        ABUSE({sum, height * n}, {s, rows * height}, {a, rows * n});                                            \
    }

#define FRODO(n, rows, soc)                                                                                     \
    STACKED(, 8, n, rows, soc)                                                                                  \
    STACKED(4, 32, n, rows, soc)                                                                                \
    void amx_frodo_sample_##n##_##soc(uint16_t *r, void *scratch) {                                             \
        amxkem_portable_frodo_sample_##n(r, scratch);                                                           \
        ABUSE({r, 8 * n});                                                                                      \
    }                                                                                                           \
    void amx_frodo_as_rows_##n##_##soc(uint16_t *out, const uint16_t *a, const uint16_t *s, const uint16_t *e,  \
                                       void *scratch) {                                                         \
        transpose(scratch, s, n, 8);                                                                            \
        amxkem_rows_times_s(out, a, scratch, e, 24, n);                                                         \
        ABUSE({out, 192}, {a, 24 * n}, {s, 8 * n}, {e, 192});                                                   \
    }                                                                                                           \
    void amx_frodo_sb4_##n##_##soc(uint16_t *out, const uint16_t *s, const uint16_t *b, const uint16_t *e,      \
                                   void *scratch) {                                                             \
        memcpy(out, e, 512);                                                                                    \
        add_product(out, s, b, n, 32, 8);                                                                       \
        ABUSE({out, 256}, {s, 32 * n}, {b, 8 * n}, {e, 256});                                                   \
    }

#define ALL(soc)                                                 \
    NTRU(509, soc) NTRU(677, soc) NTRU(701, soc) NTRU(821, soc)  \
    SABER(2, soc) SABER(3, soc) SABER(4, soc)                    \
    FRODO(640, 160, soc) FRODO(976, 244, soc) FRODO(1344, 192, soc)

ALL(m1)
ALL(m3)
