/* Implements Saber, as submitted to NIST's third round.
 *
 * Public key: b, the seed of A. Secret key: s, the public key, its hash, z. Ciphertext: b′, cₘ.
 */
#include "keccak.h"
#include "packing.h"
#include "scheme.h"
#include "secret.h"

enum { N = 256, Q_BITS = 13, P_BITS = 10, SEED = 32, MAX_L = 4, MAX_MU = 10 };
enum { H1 = 1 << (Q_BITS - P_BITS - 1) };

struct saber {
    struct saber_parameters p;
    const struct saber_kernels *kernels;
    size_t rounded_bytes, secret_bytes; /* of a vector modulo p, and of one modulo q */
    uint16_t *a, *s, *b, *rounded, *v;
    uint8_t *stream;
    void *scratch;
};

static struct saber prepare(struct job *job, const struct scheme *scheme) {
    size_t l = scheme->saber.l;
    struct saber saber = {.p = scheme->saber, .kernels = &job->kernels->saber[scheme->saber.kernels]};
    saber.rounded_bytes = packed_bytes(l * N, P_BITS);
    saber.secret_bytes = packed_bytes(l * N, Q_BITS);
    saber.a = amxkem_take_public(job, l * l * N * sizeof(uint16_t));
    saber.stream = amxkem_take_public(job, l * saber.secret_bytes);
    saber.s = take_values(job, l * N);
    saber.b = take_values(job, l * N);
    saber.rounded = take_values(job, l * N);
    saber.v = take_values(job, N);
    saber.scratch = amxkem_take(job, saber.kernels->scratch_bytes);
    return saber;
}

/* Of lanes that are not all ones. */
INLINE u16x8 count_ones(u16x8 x) {
    u16x8 by_pair = x - (x >> 1 & 0x5555);
    u16x8 by_nibble = (by_pair & 0x3333) + (by_pair >> 2 & 0x3333);
    return by_nibble * 0x1111 >> 12;
}

/* From μ bits to the weight of their low half less the weight of their high half, which is μ/2 less its zeros. */
static void to_binomial(uint16_t *values, size_t count, unsigned mu) {
    uint16_t half = (uint16_t)(mu / 2), high_half = (uint16_t)(((1 << half) - 1) << half);
    FOUR_AT_A_TIME for (size_t i = 0; i < count; i += 8)
        store8(values + i, count_ones(load8(values + i) ^ high_half) - half);
}

/* A and s, from one two-way SHAKE for as long as both need it. */
static void expand(const struct saber *saber, const uint8_t *matrix_seed, const uint8_t *secret_seed) {
    size_t l = saber->p.l, noise_bytes = packed_bytes(l * N, saber->p.mu);
    uint8_t noise[MAX_L * N * MAX_MU / 8];
    struct sponge sponge;
    amxkem_sponge_start(&sponge, SHAKE128);
    amxkem_absorb(&sponge, matrix_seed, secret_seed, SEED);
    amxkem_squeeze(&sponge, saber->stream, noise, noise_bytes);
    amxkem_squeeze(&sponge, saber->stream + noise_bytes, NULL, l * saber->secret_bytes - noise_bytes);
    amxkem_unpack(saber->a, saber->stream, l * l * N, Q_BITS);
    amxkem_unpack(saber->s, noise, l * N, saber->p.mu);
    to_binomial(saber->s, l * N, saber->p.mu);
}

static void encrypt(const struct saber *saber, uint8_t *ct, const uint8_t *message, const uint8_t *seed,
                    const uint8_t *pk) {
    size_t count = saber->p.l * N;
    uint16_t m[N];
    expand(saber, pk + saber->rounded_bytes, seed);
    amxkem_unpack(saber->b, pk, count, P_BITS);
    saber->kernels->matvec(saber->rounded, saber->a, saber->s, saber->scratch);
    saber->kernels->inner(saber->v, saber->b, saber->s, saber->scratch);

    amxkem_unpack(m, message, N, 1);
    for (size_t i = 0; i < N; i += 8)
        store8(m + i,
               (load8(saber->v + i) + (uint16_t)H1 - (load8(m + i) << (P_BITS - 1))) >> (P_BITS - saber->p.t_bits));
    amxkem_pack(ct, saber->rounded, count, P_BITS);
    amxkem_pack(ct + saber->rounded_bytes, m, N, saber->p.t_bits);
}

static void decrypt(const struct saber *saber, uint8_t *message, const uint8_t *ct, const uint8_t *sk) {
    unsigned dropped = P_BITS - saber->p.t_bits;
    uint16_t h2 = (uint16_t)((1 << (P_BITS - 2)) - (1 << (dropped - 1)) + H1), m[N];
    amxkem_unpack(saber->s, sk, saber->p.l * N, Q_BITS);
    amxkem_unpack(saber->b, ct, saber->p.l * N, P_BITS);
    saber->kernels->inner(saber->v, saber->b, saber->s, saber->scratch);

    amxkem_unpack(m, ct + saber->rounded_bytes, N, saber->p.t_bits);
    for (size_t i = 0; i < N; i += 8)
        store8(m + i, (load8(saber->v + i) + h2 - (load8(m + i) << dropped)) >> (P_BITS - 1));
    amxkem_pack(message, m, N, 1);
}

/* Encrypts with the coins that the message and the hash of the public key determine, and gives their pre-key. */
static void encrypt_derandomised(const struct saber *saber, uint8_t *ct, uint8_t *pre_key,
                                 const uint8_t message_and_hash[2 * SEED], const uint8_t *pk) {
    uint8_t key_and_coins[2 * SEED];
    amxkem_hash(SHA3_512, key_and_coins, 2 * SEED, message_and_hash, 2 * SEED);
    encrypt(saber, ct, message_and_hash, key_and_coins + SEED, pk);
    memcpy(pre_key, key_and_coins, SEED);
}

static void derive_secret(uint8_t *ss, const uint8_t *pre_key, const uint8_t *ct, size_t ct_bytes) {
    uint8_t key_and_hash[2 * SEED];
    memcpy(key_and_hash, pre_key, SEED);
    amxkem_hash(SHA3_256, key_and_hash + SEED, SEED, ct, ct_bytes);
    amxkem_hash(SHA3_256, ss, SEED, key_and_hash, 2 * SEED);
}

static bool keypair(struct job *job, const struct scheme *scheme, uint8_t *pk, uint8_t *sk) {
    struct saber saber = prepare(job, scheme);
    size_t pk_bytes = scheme->sizes.public_key_bytes;
    uint8_t matrix_seed[SEED], secret_seed[SEED], z[SEED];
    if (!amxkem_draw_random(matrix_seed, SEED) || !amxkem_draw_random(secret_seed, SEED) ||
        !amxkem_draw_random(z, SEED))
        return false;

    uint8_t *public_seed = pk + saber.rounded_bytes;
    amxkem_hash(SHAKE128, public_seed, SEED, matrix_seed, SEED);
    expand(&saber, public_seed, secret_seed);
    saber.kernels->matvec_t(saber.rounded, saber.a, saber.s, saber.scratch);
    amxkem_pack(pk, saber.rounded, saber.p.l * N, P_BITS);

    amxkem_pack(sk, saber.s, saber.p.l * N, Q_BITS);
    sk += saber.secret_bytes;
    memcpy(sk, pk, pk_bytes);
    amxkem_hash(SHA3_256, sk + pk_bytes, SEED, pk, pk_bytes);
    memcpy(sk + pk_bytes + SEED, z, SEED);
    return true;
}

static bool enc(struct job *job, const struct scheme *scheme, size_t ways, uint8_t *ct, uint8_t *ss,
                const uint8_t *pk) {
    struct saber saber = prepare(job, scheme);
    uint8_t message_and_hash[2 * SEED], pre_key[SEED];
    (void)ways;
    if (!amxkem_draw_random(message_and_hash, SEED)) return false;

    amxkem_hash(SHA3_256, message_and_hash, SEED, message_and_hash, SEED);
    amxkem_hash(SHA3_256, message_and_hash + SEED, SEED, pk, scheme->sizes.public_key_bytes);
    encrypt_derandomised(&saber, ct, pre_key, message_and_hash, pk);
    derive_secret(ss, pre_key, ct, scheme->sizes.ciphertext_bytes);
    return true;
}

static void dec(struct job *job, const struct scheme *scheme, size_t ways, uint8_t *ss, const uint8_t *ct,
                const uint8_t *sk) {
    struct saber saber = prepare(job, scheme);
    size_t ct_bytes = scheme->sizes.ciphertext_bytes;
    const uint8_t *pk = sk + saber.secret_bytes, *pk_hash = pk + scheme->sizes.public_key_bytes, *z = pk_hash + SEED;
    uint8_t message_and_hash[2 * SEED], pre_key[SEED], *expected = amxkem_take(job, ct_bytes);
    (void)ways;

    decrypt(&saber, message_and_hash, ct, sk);
    memcpy(message_and_hash + SEED, pk_hash, SEED);
    encrypt_derandomised(&saber, expected, pre_key, message_and_hash, pk);
    copy_if(mask_of_difference(ct, expected, ct_bytes), pre_key, z, SEED);
    derive_secret(ss, pre_key, ct, ct_bytes);
}

const struct family amxkem_saber_family = {1, keypair, enc, dec};
