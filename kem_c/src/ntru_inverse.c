/* Inverts polynomials by Bernstein and Yang's division steps, bit-sliced, working up from the constant term.
 *
 * Two pairs start as (f, v) = (Φₙ, 0) and (g, w) = (a, 1), and keep f ≡ v·a and g ≡ w·a modulo Φₙ. A step subtracts
 * the multiple of (f, v) that clears g's constant term, and divides (g, w) by x; if g's bound on the degree was the
 * lower one, the old (g, w) becomes (f, v). After 2n − 3 steps f is a constant, and the inverse is v / f.
 *
 * Dividing by x is a rotation of n bits for g and w alike, so a pair shares a vector: one lane each.
 */
#include "ntru_inverse.h"

#include "lanes.h"
#include "secret.h"

enum { MAX_WORDS = NTRU_MAX_N / 64 + 1 };

typedef u64x2 plane[MAX_WORDS]; /* one bit for each coefficient of a pair */

static void slice(plane pair, const uint16_t *a, size_t n, int bit) {
    for (size_t word = 0; word <= n / 64; word++) {
        uint64_t bits = 0;
        for (size_t i = 0; i < 64 && 64 * word + i < n; i++) bits |= (uint64_t)(a[64 * word + i] >> bit & 1) << i;
        pair[word][0] = bits;
    }
}

static void set_to_phi(plane pair, size_t n) {
    for (size_t word = 0; word < n / 64; word++) pair[word][0] = UINT64_MAX;
    pair[n / 64][0] = ((uint64_t)1 << n % 64) - 1;
}

INLINE uint16_t second_bit(const plane pair, size_t i) { return pair[i / 64][1] >> i % 64 & 1; }

INLINE u64x2 both(uint64_t mask) { return (u64x2){mask, mask}; }

INLINE u64x2 choose(u64x2 mask, u64x2 if_set, u64x2 if_clear) { return if_clear ^ (mask & (if_set ^ if_clear)); }

/* Whether this step swaps. `excess` is how far f's bound on the degree lies above g's. */
INLINE u64x2 next_swap(uint64_t *excess, uint64_t g0_is_nonzero) {
    uint64_t swap = opaque(mask_of_bit((0 - *excess) >> 63) & g0_is_nonzero);
    *excess = (*excess ^ swap) - swap + 1;
    return both(swap);
}

void amxkem_invert_mod2(uint16_t *out, const uint16_t *a, size_t n) {
    plane f = {{0}}, g = {{0, 1}};
    uint64_t excess = 1;
    set_to_phi(f, n);
    slice(g, a, n, 0);

    for (size_t step = 0; step < 2 * n - 3; step++) {
        uint64_t g0 = mask_of_bit(g[0][0]);
        u64x2 swap = next_swap(&excess, g0), add = both(g0);
        u64x2 carried = (g[0] ^ (f[0] & add)) << 63 >> (64 - n % 64);
        for (size_t i = n / 64 + 1; i-- > 0;) {
            u64x2 sum = g[i] ^ (f[i] & add);
            f[i] = choose(swap, g[i], f[i]);
            g[i] = sum >> 1 | carried;
            carried = sum << 63;
        }
    }
    for (size_t i = 0; i < n; i++) out[i] = second_bit(f, i);
}

typedef struct { u64x2 plus, minus; } trits; /* a bit in `plus` for 1, in `minus` for −1 */

/* g + c·f, where the masks in `c` are all ones or all zeros. */
INLINE trits add_multiple(trits g, trits c, trits f) {
    u64x2 plus = (c.plus & f.plus) | (c.minus & f.minus), minus = (c.plus & f.minus) | (c.minus & f.plus);
    u64x2 unequal = (g.plus | minus) ^ (g.minus | plus);
    return (trits){(g.minus | minus) ^ unequal, (g.plus | plus) ^ unequal};
}

void amxkem_invert_mod3(uint16_t *out, const uint16_t *a, size_t n) {
    plane f_plus = {{0}}, f_minus = {{0}}, g_plus = {{0, 1}}, g_minus = {{0}};
    uint64_t excess = 1;
    set_to_phi(f_plus, n);
    slice(g_plus, a, n, 0);
    slice(g_minus, a, n, 1);

    for (size_t step = 0; step < 2 * n - 3; step++) {
        uint64_t g0 = mask_of_bit(g_plus[0][0] | g_minus[0][0]);
        uint64_t opposite = mask_of_bit(f_minus[0][0] ^ g_minus[0][0]);
        u64x2 swap = next_swap(&excess, g0);
        trits c = {both(g0 & opposite), both(g0 & ~opposite)};

        trits lowest = add_multiple((trits){g_plus[0], g_minus[0]}, c, (trits){f_plus[0], f_minus[0]});
        trits carried = {lowest.plus << 63 >> (64 - n % 64), lowest.minus << 63 >> (64 - n % 64)};
        for (size_t i = n / 64 + 1; i-- > 0;) {
            trits sum = add_multiple((trits){g_plus[i], g_minus[i]}, c, (trits){f_plus[i], f_minus[i]});
            f_plus[i] = choose(swap, g_plus[i], f_plus[i]);
            f_minus[i] = choose(swap, g_minus[i], f_minus[i]);
            g_plus[i] = sum.plus >> 1 | carried.plus;
            g_minus[i] = sum.minus >> 1 | carried.minus;
            carried = (trits){sum.plus << 63, sum.minus << 63};
        }
    }
    u64x2 negate = both(mask_of_bit(f_minus[0][0]));
    for (size_t i = 0; i <= n / 64; i++) {
        u64x2 plus = f_plus[i];
        f_plus[i] = choose(negate, f_minus[i], plus);
        f_minus[i] = choose(negate, plus, f_minus[i]);
    }
    for (size_t i = 0; i < n; i++) out[i] = (uint16_t)(second_bit(f_plus, i) | second_bit(f_minus, i) << 1);
}
