/* Makes FrodoKEM's matrix A a few rows at a time, and feeds each such strip to the kernels or the portable code. */
#include "frodo_matrices.h"

#include "aes.h"
#include "keccak.h"

enum { PORTABLE_STRIP_ROWS = 8 };

struct strips {
    struct frodo_parameters p;
    const uint8_t *seed;
    struct aes aes;
    uint16_t *rows;
};

static void start_strips(struct strips *strips, const struct matrices *m, const uint8_t *seed, size_t height) {
    strips->p = m->p;
    strips->seed = seed;
    strips->rows = amxkem_take_public(m->job, height * m->p.n * sizeof(uint16_t));
    if (m->p.uses_aes) amxkem_aes_start(&strips->aes, seed, SEED_A_BYTES);
}

/* `count` rows from `first`, or as many as A has. Both are even. */
static const uint16_t *make_strip(const struct strips *strips, size_t first, size_t count) {
    size_t n = strips->p.n, end = first + count < n ? first + count : n;
    uint16_t *out = strips->rows;
    if (strips->p.uses_aes) { /* a block starts with its row and column, 16 bits each */
        for (size_t row = first; row < end; row++, out += n)
            amxkem_aes_counters(&strips->aes, out, n / 8, (u32x4){(uint32_t)row}, (u32x4){8 << 16});
        return strips->rows;
    }
    for (size_t row = first; row < end; row += 2, out += 2 * n) {
        uint16_t numbers[2] = {(uint16_t)row, (uint16_t)(row + 1)};
        struct sponge sponge;
        amxkem_sponge_start(&sponge, SHAKE128);
        amxkem_absorb(&sponge, &numbers[0], &numbers[1], sizeof *numbers);
        amxkem_absorb(&sponge, strips->seed, strips->seed, SEED_A_BYTES);
        amxkem_squeeze(&sponge, out, out + n, n * sizeof *out);
    }
    return strips->rows;
}

static bool is_portable(const struct matrices *m) { return !m->kernels->as_rows; }

struct matrices amxkem_frodo_matrices(struct job *job, struct frodo_parameters p) {
    const struct frodo_kernels *kernels = &job->kernels->frodo[p.kernels];
    return (struct matrices){job, p, kernels, amxkem_take(job, kernels->scratch_bytes)};
}

void amxkem_frodo_sample(const struct matrices *m, uint16_t *values, size_t ways) {
    for (size_t way = 0; way < ways; way++) {
        uint16_t *next = values + NBAR * m->p.n;
        uint8_t slack[SLACK_BYTES]; /* the kernel may overwrite it, and it is the start of the next matrix */
        memcpy(slack, next, sizeof slack);
        m->kernels->sample(values, m->scratch);
        memcpy(next, slack, sizeof slack);
        values = next;
    }
}

void amxkem_frodo_public_matrix(const struct matrices *m, uint16_t *b, const uint8_t *seed_a, const uint16_t *s_t,
                                const uint16_t *e) {
    size_t n = m->p.n, height = is_portable(m) ? PORTABLE_STRIP_ROWS : AS_STRIP_ROWS;
    struct strips strips;
    start_strips(&strips, m, seed_a, height);
    if (is_portable(m)) {
        for (size_t row = 0; row < n; row += height)
            amxkem_rows_times_s(b + row * NBAR, make_strip(&strips, row, height), s_t, e + row * NBAR, height, n);
        return;
    }
    uint16_t *s = take_values(m->job, n * NBAR);
    m->kernels->transpose(s, s_t, m->scratch);
    for (size_t row = 0; row < n; row += height)
        m->kernels->as_rows(b + row * NBAR, make_strip(&strips, row, height), s, e + row * NBAR, m->scratch);
}

/* Returns s transposed, which the batched product with B needs again. */
static const uint16_t *add_s_times_a_on_amx(const struct matrices *m, size_t ways, uint16_t *sum, const uint16_t *s,
                                            const struct strips *strips) {
    size_t n = m->p.n, width = NBAR * ways, height = m->kernels->sa_strip_rows;
    uint16_t *columns = take_values(m->job, n * width), *aligned = take_values(m->job, height * NBAR);
    (ways == 1 ? m->kernels->transpose : m->kernels->transpose4)(columns, s, m->scratch);
    for (size_t row = 0; row < n; row += height) {
        const uint16_t *part = columns + row * width;
        if (row * width * sizeof *part % 128) part = memcpy(aligned, part, height * NBAR * sizeof *part);
        (ways == 1 ? m->kernels->sa_rows : m->kernels->sa4_rows)(sum, part, make_strip(strips, row, height),
                                                                 m->scratch);
    }
    return columns;
}

void amxkem_frodo_ciphertext_matrices(const struct matrices *m, size_t ways, uint16_t *c1, uint16_t *v,
                                      const uint16_t *s, const uint8_t *seed_a, const uint16_t *b, const uint16_t *e) {
    size_t n = m->p.n;
    struct strips strips;
    start_strips(&strips, m, seed_a, is_portable(m) ? PORTABLE_STRIP_ROWS : m->kernels->sa_strip_rows);
    if (is_portable(m)) {
        for (size_t row = 0; row < n; row += PORTABLE_STRIP_ROWS)
            amxkem_add_s_times_rows(c1, s + row, make_strip(&strips, row, PORTABLE_STRIP_ROWS), NBAR * ways, n);
    } else {
        const uint16_t *columns = add_s_times_a_on_amx(m, ways, c1, s, &strips);
        if (ways == 4) { /* a single 8 × 8 result would leave AMX all but idle */
            m->kernels->sb4(v, columns, b, e, m->scratch);
            return;
        }
    }
    for (size_t way = 0; way < ways; way++)
        amxkem_s_times_b(v + way * SMALL, s + way * NBAR * n, b, e + way * SMALL, n);
}
