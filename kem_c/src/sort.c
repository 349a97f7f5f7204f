/* Batcher's bitonic network, four comparators at a time.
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

INLINE i32x4 mirrored(i32x4 x) { return (i32x4){x[3], x[2], x[1], x[0]}; }

/* Orders the lanes two apart in each vector, then neighbours. With `mirror`, lane 0 first meets lane 3. */
INLINE void merge_within(i32x4 *a, i32x4 *b, int mirror) {
    i32x4 x = *a, y = *b, low = {x[0], x[1], y[0], y[1]};
    i32x4 high = mirror ? (i32x4){x[3], x[2], y[3], y[2]} : (i32x4){x[2], x[3], y[2], y[3]};
    order(&low, &high);
    i32x4 even = {low[0], high[0], low[2], high[2]}, odd = {low[1], high[1], low[3], high[3]};
    order(&even, &odd);
    *a = (i32x4){even[0], odd[0], even[1], odd[1]};
    *b = (i32x4){even[2], odd[2], even[3], odd[3]};
}

INLINE void sort_within(i32x4 *a, i32x4 *b) {
    i32x4 x = *a, y = *b, even = {x[0], x[2], y[0], y[2]}, odd = {x[1], x[3], y[1], y[3]};
    order(&even, &odd);
    *a = (i32x4){even[0], odd[0], even[1], odd[1]};
    *b = (i32x4){even[2], odd[2], even[3], odd[3]};
    merge_within(a, b, 1);
}

/* The last three stages of a merge, on eight values in registers. */
INLINE void finish_merge(i32x4 *pair) {
    i32x4 a = pair[0], b = pair[1];
    order(&a, &b);
    merge_within(&a, &b, 0);
    pair[0] = a, pair[1] = b;
}

void amxkem_sort(i32x4 *v, size_t count) {
    if (count % 2) v[count++] = (i32x4){INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};
    for (size_t i = 0; i < count; i += 2) {
        sort_within(&v[i], &v[i + 1]);
        v[i + 1] = mirrored(v[i + 1]);
        finish_merge(v + i);
    }
    for (size_t run = 2; run < count; run *= 2) {
        for (size_t middle = run; middle < count; middle += 2 * run)
            for (size_t i = 0, end = count - middle < run ? count - middle : run; i < end; i++) {
                i32x4 high = mirrored(v[middle + i]);
                order(&v[middle - 1 - i], &high);
                v[middle + i] = mirrored(high);
            }
        for (size_t gap = run / 2; gap > 1; gap /= 2)
            for (size_t i = gap; i < count; i = (i + 2) | gap) {
                i32x4 a = v[i - gap], b = v[i - gap + 1], c = v[i], d = v[i + 1];
                order(&a, &c);
                order(&b, &d);
                v[i - gap] = a, v[i - gap + 1] = b, v[i] = c, v[i + 1] = d;
            }
        for (size_t i = 0; i < count; i += 2) finish_merge(v + i);
    }
}
