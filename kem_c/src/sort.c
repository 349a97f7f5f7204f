/* Sorts with Batcher's bitonic network, four comparators at a time.
 *
 * Each merge begins by comparing a run with its mirror image, so that every comparator points the same way.
 * Padding up to a power of two would then never move, and the comparators that touch it are left out.
 */
#include "sort.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

INLINE void order(i32x4 *low, i32x4 *high) {
#ifdef __aarch64__
    int32x4_t a = (int32x4_t)*low, b = (int32x4_t)*high;
    *low = (i32x4)vminq_s32(a, b);
    *high = (i32x4)vmaxq_s32(a, b);
#else
    i32x4 swapped = (*low ^ *high) & (*low > *high);
    *low ^= swapped;
    *high ^= swapped;
#endif
}

INLINE i32x4 mirrored(i32x4 x) { return SHUFFLE(x, x, 3, 2, 1, 0); }

INLINE void interleave(i32x4 *a, i32x4 *b) {
    i32x4 x = *a, y = *b;
    *a = SHUFFLE(x, y, 0, 4, 1, 5);
    *b = SHUFFLE(x, y, 2, 6, 3, 7);
}

/* The last three stages of a merge. Interleaving rotates the three bits of a value's place, so the vectors hold
 * the values that are four apart, then two, then one, and then all are back where they were. */
INLINE void finish_pair(i32x4 *a, i32x4 *b) {
    UNROLLED for (int stage = 0; stage < 3; stage++) order(a, b), interleave(a, b);
}

/* The last four. */
INLINE void finish_pairs(i32x4 *low, i32x4 *high) {
    i32x4 a = low[0], b = low[1], c = high[0], d = high[1];
    order(&a, &c), order(&b, &d);
    finish_pair(&a, &b), finish_pair(&c, &d);
    low[0] = a, low[1] = b, high[0] = c, high[1] = d;
}

/* Sorts sixteen values: the columns become runs of one vector, which are merged twice. */
INLINE void sort_pairs(i32x4 *low, i32x4 *high) {
    i32x4 a = low[0], b = low[1], c = high[0], d = high[1];
    order(&a, &b), order(&c, &d), order(&a, &c), order(&b, &d), order(&b, &c);
    interleave(&a, &c), interleave(&b, &d), interleave(&a, &b), interleave(&c, &d);
    b = mirrored(b), d = mirrored(d);
    finish_pair(&a, &b), finish_pair(&c, &d);
    low[0] = a, low[1] = b, high[0] = mirrored(d), high[1] = mirrored(c);
    finish_pairs(low, high);
}

/* The first stage of merging runs of `run` vectors. Each vector of an upper run is left mirrored, which does no harm:
 * the next stages treat all lanes alike, and the last two sort a vector whichever way round it is. */
static void mirror_stage(i32x4 *v, size_t count, size_t run) {
    for (size_t middle = run; middle < count; middle += 2 * run) {
        i32x4 *low = v + middle, *high = low, *end = v + (middle + run < count ? middle + run : count);
        for (; high < end; high += 2) {
            low -= 2;
            i32x4 a = low[0], b = low[1], c = mirrored(high[0]), d = mirrored(high[1]);
            order(&b, &c), order(&a, &d);
            low[0] = a, low[1] = b, high[0] = c, high[1] = d;
        }
    }
}

/* Orders the vectors that are `gap` apart. */
static void stage(i32x4 *v, size_t count, size_t gap) {
    for (size_t i = gap; i < count; i = (i + 2) | gap) {
        i32x4 *high = v + i, *low = high - gap, a = low[0], b = low[1], c = high[0], d = high[1];
        order(&a, &c), order(&b, &d);
        low[0] = a, low[1] = b, high[0] = c, high[1] = d;
    }
}

/* Those 2·gap apart, then those `gap` apart: in one pass, as far as the padding allows. */
static void two_stages(i32x4 *v, size_t count, size_t gap) {
    for (; count >= 4 * gap; count -= 4 * gap, v += 4 * gap)
        for (i32x4 *at = v; at < v + gap; at += 2) {
            i32x4 x[4][2];
            UNROLLED for (size_t i = 0; i < 4; i++) x[i][0] = at[i * gap], x[i][1] = at[i * gap + 1];
            UNROLLED for (size_t k = 0; k < 2; k++) {
                order(&x[0][k], &x[2][k]), order(&x[1][k], &x[3][k]);
                order(&x[0][k], &x[1][k]), order(&x[2][k], &x[3][k]);
            }
            UNROLLED for (size_t i = 0; i < 4; i++) at[i * gap] = x[i][0], at[i * gap + 1] = x[i][1];
        }
    stage(v, count, 2 * gap);
    stage(v, count, gap);
}

void amxkem_sort(i32x4 *v, size_t count) {
    const i32x4 padding = {INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};
    if (count % 2) v[count++] = padding;
    i32x4 *rest = v + count / 4 * 4; /* a pair, or nothing */
    for (i32x4 *at = v; at < rest; at += 4) sort_pairs(at, at + 2);
    if (count % 4) sort_pairs(rest, (i32x4[]){padding, padding});

    for (size_t run = 4; run < count; run *= 2) {
        size_t gap = run / 2;
        mirror_stage(v, count, run);
        for (; gap >= 8; gap /= 4) two_stages(v, count, gap / 2);
        if (gap == 4) stage(v, count, gap);
        for (i32x4 *at = v; at < rest; at += 4) finish_pairs(at, at + 2);
        if (count % 4) finish_pair(rest, rest + 1);
    }
}
