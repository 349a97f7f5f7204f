/* Implements NTRU-HPS and NTRU-HRSS, as submitted to NIST's third round.
 *
 * Public key: h. Secret key: f, 1/f modulo 3, 1/h modulo q, the rejection key. Ciphertext: r·h + Lift(m).
 * Every product is taken modulo (2¹⁶, xⁿ − 1), of which the scheme's other rings are quotients.
 */
#include "keccak.h"
#include "ntru_inverse.h"
#include "ntru_norm.h"
#include "ntru_ternary.h"
#include "scheme.h"
#include "secret.h"

enum { KEY_BYTES = 32, MAX_PACKED_TRIT_BYTES = (NTRU_MAX_N + 3) / 5 };

struct ntru {
    struct ntru_parameters p;
    product_kernel *mul;
    void *scratch;
    size_t trit_bytes, poly_bytes; /* packed */
    size_t weight;                 /* of HPS's g and m */
};

static struct ntru prepare(struct job *job, const struct scheme *scheme) {
    struct ntru_parameters p = scheme->ntru;
    const struct ntru_kernels *kernels = &job->kernels->ntru[p.kernels];
    return (struct ntru){p, kernels->mul, amxkem_take(job, kernels->scratch_bytes), packed_trit_bytes(p.n),
                         packed_bytes(p.n - 1, p.q_bits), ((size_t)1 << p.q_bits) / 8 - 2};
}

static void multiply(const struct ntru *ntru, uint16_t *c, const uint16_t *a, const uint16_t *b) {
    ntru->mul(c, a, b, ntru->scratch);
}

/* a = factor·a + b_factor·b */
INLINE void combine(uint16_t *a, int factor, const uint16_t *b, int b_factor, size_t n) {
    FOUR_AT_A_TIME for (size_t i = 0; i < n; i += 8)
        store8(a + i, load8(a + i) * (uint16_t)factor + load8(b + i) * (uint16_t)b_factor);
}

static void reduce_mod_phi(uint16_t *a, size_t n) {
    uint16_t last = a[n - 1];
    for (size_t i = 0; i < n; i += 8) store8(a + i, load8(a + i) - last);
}

/* In place; the last coefficient is zero on entry. */
static void times_x_minus_1(uint16_t *a, size_t n) {
    for (; n > 8; n -= 8) store8(a + n - 8, load8(a + n - 9) - load8(a + n - 8));
    while (--n) a[n] = (uint16_t)(a[n - 1] - a[n]);
    a[0] = (uint16_t)-a[0];
}

static uint16_t sum_of(const uint16_t *a, size_t count) {
    u16x8 sums = splat8(0);
    for (; count >= 8; count -= 8) sums += load8(a + count - 8);
    uint16_t sum = sum8(sums);
    while (count--) sum += a[count];
    return sum;
}

/* In place: a[i] becomes a[0] + ... + a[i]. */
static void to_running_sums(uint16_t *a, size_t n) {
    u16x8 zero = splat8(0), before = zero;
    for (size_t i = 0; i < n; i += 8) {
        u16x8 x = load8(a + i);
        x += SHUFFLE(zero, x, 7, 8, 9, 10, 11, 12, 13, 14);
        x += SHUFFLE(zero, x, 6, 7, 8, 9, 10, 11, 12, 13);
        x += SHUFFLE(zero, x, 4, 5, 6, 7, 8, 9, 10, 11);
        store8(a + i, before + x);
        before += splat8(x[7]);
    }
}

/* Public keys and ciphertexts leave out their last coefficient, since the coefficients sum to zero. */
static void unpack_sum_zero(const struct ntru *ntru, uint16_t *a, const uint8_t *in) {
    size_t n = ntru->p.n;
    amxkem_unpack(a, in, n - 1, ntru->p.q_bits);
    a[n - 1] = (uint16_t)-sum_of(a, n - 1);
}

/* Trits to the specification's Lift(m), in place. For HRSS that is (x − 1)·S3(m / (x − 1)). */
static void lift(const struct ntru *ntru, uint16_t *m) {
    size_t n = ntru->p.n;
    if (ntru->p.is_hrss) {
        /* As n ≡ 2 (mod 3), m + m(1)·Φₙ has the root 1, and the quotient's coefficients are minus its running sums. */
        uint16_t at_one = one_mod3(sum_of(m, n));
        for (size_t i = 0; i < n; i += 8) store8(m + i, 2 * (load8(m + i) + at_one));
        to_running_sums(m, n);
        amxkem_reduce_to_trits(m, n);
    }
    amxkem_trits_to_signed(m, m, n);
    if (ntru->p.is_hrss) times_x_minus_1(m, n);
}

/* Draws (f, g) for a key or (r, m) for a message, as trits. */
static bool sample_pair(struct job *job, const struct ntru *ntru, uint16_t *first, uint16_t *second, bool for_key) {
    size_t n = ntru->p.n, bytes = n - 1 + (ntru->p.is_hrss ? n - 1 : fixed_weight_bytes(n));
    uint8_t *random = amxkem_take(job, bytes);
    if (!amxkem_draw_random(random, bytes)) return false;

    if (ntru->p.is_hrss) {
        (for_key ? amxkem_sample_correlated_trits : amxkem_sample_trits)(first, random, n);
        (for_key ? amxkem_sample_correlated_trits : amxkem_sample_trits)(second, random + n - 1, n);
    } else {
        amxkem_sample_trits(first, random, n);
        amxkem_sample_fixed_weight(second, random + n - 1, n, ntru->weight,
                                   amxkem_take(job, (n + 3) * sizeof(int32_t)));
    }
    return true;
}

/* 1/a modulo (2¹⁶, Φₙ): each of Newton's steps v ← 2v − a·v² doubles the bits that are right. */
static void invert_mod_q(const struct ntru *ntru, uint16_t *v, uint16_t *a, uint16_t *spare, uint16_t *other_spare) {
    size_t n = ntru->p.n;
    reduce_mod_phi(a, n);
    amxkem_invert_mod2(v, a, n);
    for (unsigned bits = 1; bits < ntru->p.q_bits; bits *= 2) {
        multiply(ntru, spare, a, v);
        multiply(ntru, other_spare, spare, v);
        combine(v, 2, other_spare, -1, n);
    }
}

static bool keypair(struct job *job, const struct scheme *scheme, uint8_t *pk, uint8_t *sk) {
    struct ntru ntru = prepare(job, scheme);
    size_t n = ntru.p.n;
    uint16_t *f_trits = take_values(job, n), *f = take_values(job, n), *g = take_values(job, n);
    uint16_t *gf = take_values(job, n), *v = take_values(job, n);
    uint16_t *partial = take_values(job, n), *result = take_values(job, n);
    uint8_t rejection_key[KEY_BYTES];
    if (!sample_pair(job, &ntru, f_trits, g, true) || !amxkem_draw_random(rejection_key, KEY_BYTES)) return false;

    amxkem_trits_to_signed(f, f_trits, n);
    amxkem_trits_to_signed(g, g, n);
    if (ntru.p.is_hrss) times_x_minus_1(g, n);
    scale(g, 3, n);
    multiply(&ntru, gf, g, f);

    /* v = 1/(g·f) modulo q, and result = 1/f modulo 3. Inverting by the norm is faster only with AMX's products. */
    if (job->kernels->ntru[ntru.p.kernels].raw_mul) {
        amxkem_invert_by_norm(job, ntru.p, ntru.scratch, v, gf, result, f_trits);
    } else {
        invert_mod_q(&ntru, v, gf, partial, result);
        amxkem_invert_mod3(result, f_trits, n);
    }
    amxkem_reduce_to_trits(result, n);
    amxkem_pack_trits(sk, f_trits, n);
    amxkem_pack_trits(sk + ntru.trit_bytes, result, n);

    multiply(&ntru, partial, v, g);
    multiply(&ntru, result, partial, g);
    amxkem_pack(pk, result, n - 1, ntru.p.q_bits);

    multiply(&ntru, partial, v, f);
    multiply(&ntru, result, partial, f);
    reduce_mod_phi(result, n);
    amxkem_pack(sk + 2 * ntru.trit_bytes, result, n - 1, ntru.p.q_bits);
    memcpy(sk + 2 * ntru.trit_bytes + ntru.poly_bytes, rejection_key, KEY_BYTES);
    return true;
}

static void derive_secret(const struct ntru *ntru, uint8_t *ss, const uint16_t *r, const uint16_t *m) {
    uint8_t packed[2 * MAX_PACKED_TRIT_BYTES];
    amxkem_pack_trits(packed, r, ntru->p.n);
    amxkem_pack_trits(packed + ntru->trit_bytes, m, ntru->p.n);
    amxkem_hash(SHA3_256, ss, KEY_BYTES, packed, 2 * ntru->trit_bytes);
}

static bool enc(struct job *job, const struct scheme *scheme, size_t ways, uint8_t *ct, uint8_t *ss,
                const uint8_t *pk) {
    struct ntru ntru = prepare(job, scheme);
    size_t n = ntru.p.n;
    uint16_t *r = take_values(job, n), *m = take_values(job, n), *h = take_values(job, n), *c = take_values(job, n);
    (void)ways;
    if (!sample_pair(job, &ntru, r, m, false)) return false;

    derive_secret(&ntru, ss, r, m);
    amxkem_trits_to_signed(r, r, n);
    unpack_sum_zero(&ntru, h, pk);
    multiply(&ntru, c, r, h);
    lift(&ntru, m);
    combine(c, 1, m, 1, n);
    amxkem_pack(ct, c, n - 1, ntru.p.q_bits);
    return true;
}

/* From representatives in [−q/2, q/2) to trits, in place. */
static void centre_to_trits(const struct ntru *ntru, uint16_t *a) {
    /* Adding q/2 makes them unsigned; that adds a multiple of Φₙ, which the reduction removes. */
    uint16_t half = (uint16_t)(1 << (ntru->p.q_bits - 1)), mask = (uint16_t)(2 * half - 1);
    for (size_t i = 0; i < ntru->p.n; i += 8) store8(a + i, (load8(a + i) + half) & mask);
    amxkem_reduce_to_trits(a, ntru->p.n);
}

/* Nonzero unless half the weight is ones and half is twos. */
static uint64_t weight_fault(const struct ntru *ntru, uint16_t *m) {
    u16x8 ones = splat8(0), twos = splat8(0);
    store8(m + ntru->p.n, splat8(0));
    for (size_t i = 0; i < ntru->p.n; i += 8) {
        ones += load8(m + i) & 1;
        twos += load8(m + i) >> 1;
    }
    return (sum8(ones) ^ ntru->weight / 2) | (sum8(twos) ^ ntru->weight / 2);
}

/* Nonzero unless every coefficient is −1, 0 or 1 modulo q. If they are, they are left as trits. */
static uint64_t ternary_fault(const struct ntru *ntru, uint16_t *r) {
    uint16_t mask = (uint16_t)((1 << ntru->p.q_bits) - 1);
    u16x8 faults = splat8(0);
    store8(r + ntru->p.n, splat8(0));
    for (size_t i = 0; i < ntru->p.n; i += 8) {
        u16x8 x = load8(r + i) & mask;
        faults |= (2 - ((x + 1) & mask)) >> 15;
        store8(r + i, (x & 3) ^ x >> (ntru->p.q_bits - 1));
    }
    return sum8(faults);
}

static void dec(struct job *job, const struct scheme *scheme, size_t ways, uint8_t *ss, const uint8_t *ct,
                const uint8_t *sk) {
    struct ntru ntru = prepare(job, scheme);
    size_t n = ntru.p.n;
    uint16_t *c = take_values(job, n), *key = take_values(job, n), *partial = take_values(job, n);
    uint16_t *m = take_values(job, n), *r = take_values(job, n);
    (void)ways;

    unpack_sum_zero(&ntru, c, ct);
    amxkem_unpack_trits(key, sk, n);
    amxkem_trits_to_signed(key, key, n);
    multiply(&ntru, partial, c, key);
    centre_to_trits(&ntru, partial);
    amxkem_unpack_trits(key, sk + ntru.trit_bytes, n);
    multiply(&ntru, m, partial, key);
    amxkem_reduce_to_trits(m, n);

    memcpy(partial, m, n * sizeof *m);
    lift(&ntru, partial);
    combine(c, 1, partial, -1, n);
    amxkem_unpack(key, sk + 2 * ntru.trit_bytes, n - 1, ntru.p.q_bits);
    key[n - 1] = 0;
    multiply(&ntru, r, c, key);
    reduce_mod_phi(r, n);

    /* With r and m in their sample spaces, encrypting them again could only give c. */
    size_t spare_bits = 8 * ntru.poly_bytes - (n - 1) * ntru.p.q_bits;
    uint64_t fault = ternary_fault(&ntru, r) | (uint64_t)ct[ntru.poly_bytes - 1] >> (8 - spare_bits);
    if (!ntru.p.is_hrss) fault |= weight_fault(&ntru, m);

    uint8_t secret[KEY_BYTES], rejection[KEY_BYTES];
    struct sponge sponge;
    amxkem_sponge_start(&sponge, SHA3_256);
    amxkem_absorb(&sponge, sk + 2 * ntru.trit_bytes + ntru.poly_bytes, NULL, KEY_BYTES);
    amxkem_absorb(&sponge, ct, NULL, ntru.poly_bytes);
    amxkem_squeeze(&sponge, rejection, NULL, KEY_BYTES);
    derive_secret(&ntru, secret, r, m);
    copy_if(mask_of_nonzero(fault), secret, rejection, KEY_BYTES);
    memcpy(ss, secret, KEY_BYTES);
}

const struct family amxkem_ntru_family = {1, keypair, enc, dec};
