/* Implements FrodoKEM, salted and ephemeral, for one operation or four at a time.
 *
 * Public key: the seed of A, B. Secret key: s, the public key, Sᵀ, the public key's hash. Ciphertext: B′, C, the salt.
 * The ephemeral scheme is the salted one with no salt and a shorter seed for the errors.
 */
#include "frodo_matrices.h"
#include "keccak.h"
#include "packing.h"
#include "secret.h"

enum { MAX_WAYS = 4, MAX_KEY = 32, MAX_SALT = 64, MAX_ERROR_SEED = 64 };
enum { KEY_DOMAIN = 0x5f, CIPHERTEXT_DOMAIN = 0x96 };

struct frodo {
    struct matrices m;
    enum hash shake;
    size_t n, ways;
    unsigned q_bits, message_bits;
    size_t key_bytes; /* also of a message, of s, and of the public key's hash */
    size_t salt_bytes, error_seed_bytes, c1_bytes, c2_bytes, pk_bytes, ct_bytes;
};

/* What one encapsulation derives from its message. */
struct coins {
    uint8_t message_and_salt[MAX_KEY + MAX_SALT];
    uint8_t error_seed[MAX_ERROR_SEED];
    uint8_t key[MAX_KEY];
};

static struct frodo prepare(struct job *job, const struct scheme *scheme, size_t ways) {
    struct frodo_parameters p = scheme->frodo;
    size_t key_bytes = scheme->sizes.shared_secret_bytes;
    return (struct frodo){
        .m = amxkem_frodo_matrices(job, p),
        .shake = p.n == 640 ? SHAKE128 : SHAKE256,
        .n = p.n,
        .ways = ways,
        .q_bits = p.q_bits,
        .message_bits = (unsigned)(8 * key_bytes / SMALL),
        .key_bytes = key_bytes,
        .salt_bytes = p.is_salted ? 2 * key_bytes : 0,
        .error_seed_bytes = p.is_salted ? 2 * key_bytes : key_bytes,
        .c1_bytes = packed_bytes(NBAR * p.n, p.q_bits),
        .c2_bytes = packed_bytes(SMALL, p.q_bits),
        .pk_bytes = scheme->sizes.public_key_bytes,
        .ct_bytes = scheme->sizes.ciphertext_bytes,
    };
}

/* The operations of a batch go through SHAKE two at a time. The second one's bytes lie `stride` after the first's. */
static void absorb(const struct frodo *frodo, struct sponge *sponge, const void *in, size_t stride, size_t bytes) {
    amxkem_absorb(sponge, in, frodo->ways > 1 ? (const uint8_t *)in + stride : NULL, bytes);
}

static void squeeze(const struct frodo *frodo, struct sponge *sponge, void *out, size_t stride, size_t bytes) {
    amxkem_squeeze(sponge, out, frodo->ways > 1 ? (uint8_t *)out + stride : NULL, bytes);
}

static void start_errors(const struct frodo *frodo, struct sponge *sponge, uint8_t domain, const uint8_t *seed) {
    amxkem_sponge_start(sponge, frodo->shake);
    absorb(frodo, sponge, &domain, 0, 1);
    absorb(frodo, sponge, seed, sizeof(struct coins), frodo->error_seed_bytes);
}

static bool keypair(struct job *job, const struct scheme *scheme, uint8_t *pk, uint8_t *sk) {
    struct frodo frodo = prepare(job, scheme, 1);
    size_t count = NBAR * frodo.n, padded = count + NBAR * AS_STRIP_ROWS;
    uint16_t *s_t = take_values(job, count), *e = take_values(job, padded), *b = take_values(job, padded);
    uint8_t random[MAX_KEY + MAX_ERROR_SEED + SEED_A_BYTES];
    const uint8_t *s = random, *error_seed = s + frodo.key_bytes, *z = error_seed + frodo.error_seed_bytes;
    if (!amxkem_draw_random(random, frodo.key_bytes + frodo.error_seed_bytes + SEED_A_BYTES)) return false;

    struct sponge sponge;
    start_errors(&frodo, &sponge, KEY_DOMAIN, error_seed);
    amxkem_squeeze(&sponge, s_t, NULL, count * sizeof *s_t);
    amxkem_squeeze(&sponge, e, NULL, count * sizeof *e);
    amxkem_frodo_sample(&frodo.m, s_t, 1);
    amxkem_frodo_sample(&frodo.m, e, 1);
    amxkem_hash(frodo.shake, pk, SEED_A_BYTES, z, SEED_A_BYTES);
    amxkem_frodo_public_matrix(&frodo.m, b, pk, s_t, e);
    amxkem_pack_msb(pk + SEED_A_BYTES, b, count, frodo.q_bits);

    memcpy(sk, s, frodo.key_bytes);
    sk += frodo.key_bytes;
    memcpy(sk, pk, frodo.pk_bytes);
    sk += frodo.pk_bytes;
    memcpy(sk, s_t, count * sizeof *s_t);
    amxkem_hash(frodo.shake, sk + count * sizeof *s_t, frodo.key_bytes, pk, frodo.pk_bytes);
    return true;
}

/* Completes the coins from their messages and salts, and writes the ciphertexts that they determine. */
static void encrypt(const struct frodo *frodo, uint8_t *ct, struct coins *coins, const uint8_t *pk,
                    const uint8_t *pk_hash) {
    struct job *job = frodo->m.job;
    size_t count = NBAR * frodo->n, ways = frodo->ways, bytes = count * sizeof(uint16_t);
    uint16_t *s = take_values(job, ways * count), *c1 = take_values(job, ways * count);
    uint16_t *e = take_values(job, ways * SMALL), *v = take_values(job, ways * SMALL);
    uint16_t *b = amxkem_take_public(job, bytes);

    for (size_t way = 0; way < ways; way += 2) {
        struct sponge sponge;
        amxkem_sponge_start(&sponge, frodo->shake);
        absorb(frodo, &sponge, pk_hash, 0, frodo->key_bytes);
        absorb(frodo, &sponge, coins[way].message_and_salt, sizeof *coins, frodo->key_bytes + frodo->salt_bytes);
        squeeze(frodo, &sponge, coins[way].error_seed, sizeof *coins, frodo->error_seed_bytes);
        squeeze(frodo, &sponge, coins[way].key, sizeof *coins, frodo->key_bytes);

        start_errors(frodo, &sponge, CIPHERTEXT_DOMAIN, coins[way].error_seed);
        squeeze(frodo, &sponge, s + way * count, bytes, bytes);
        squeeze(frodo, &sponge, c1 + way * count, bytes, bytes);
        squeeze(frodo, &sponge, e + way * SMALL, SMALL * sizeof *e, SMALL * sizeof *e);
    }
    amxkem_frodo_sample(&frodo->m, s, ways);
    amxkem_frodo_sample(&frodo->m, c1, ways);
    amxkem_sample_errors(e, ways * SMALL, frodo->n);
    amxkem_unpack_msb(b, pk + SEED_A_BYTES, count, frodo->q_bits);
    amxkem_frodo_ciphertext_matrices(&frodo->m, ways, c1, v, s, pk, b, e);

    for (size_t way = 0; way < ways; way++, ct += frodo->ct_bytes) {
        uint16_t c2[SMALL];
        amxkem_unpack(c2, coins[way].message_and_salt, SMALL, frodo->message_bits);
        for (size_t i = 0; i < SMALL; i++)
            c2[i] = (uint16_t)(v[way * SMALL + i] + (c2[i] << (frodo->q_bits - frodo->message_bits)));
        amxkem_pack_msb(ct, c1 + way * count, count, frodo->q_bits);
        amxkem_pack_msb(ct + frodo->c1_bytes, c2, SMALL, frodo->q_bits);
        memcpy(ct + frodo->c1_bytes + frodo->c2_bytes, coins[way].message_and_salt + frodo->key_bytes,
               frodo->salt_bytes);
    }
}

/* Decodes C − B′·S into each of the coins, beside the ciphertext's salt. */
static void decrypt(const struct frodo *frodo, struct coins *coins, const uint8_t *ct, const uint8_t *packed_s_t) {
    size_t count = NBAR * frodo->n;
    unsigned dropped = frodo->q_bits - frodo->message_bits;
    uint16_t *s_t = take_values(frodo->m.job, count), *c1 = amxkem_take_public(frodo->m.job, count * sizeof *c1);
    memcpy(s_t, packed_s_t, count * sizeof *s_t);

    for (size_t way = 0; way < frodo->ways; way++, ct += frodo->ct_bytes) {
        uint16_t minus_c2[SMALL], m[SMALL];
        amxkem_unpack_msb(c1, ct, count, frodo->q_bits);
        amxkem_unpack_msb(minus_c2, ct + frodo->c1_bytes, SMALL, frodo->q_bits);
        for (size_t i = 0; i < SMALL; i++) minus_c2[i] = (uint16_t)-minus_c2[i];
        amxkem_rows_times_s(m, c1, s_t, minus_c2, NBAR, frodo->n);
        for (size_t i = 0; i < SMALL; i++) m[i] = (uint16_t)((1 << (dropped - 1)) - m[i]) >> dropped;
        amxkem_pack(coins[way].message_and_salt, m, SMALL, frodo->message_bits);
        memcpy(coins[way].message_and_salt + frodo->key_bytes, ct + frodo->c1_bytes + frodo->c2_bytes,
               frodo->salt_bytes);
    }
}

static void derive_secrets(const struct frodo *frodo, uint8_t *ss, const uint8_t *ct, const struct coins *coins) {
    for (size_t way = 0; way < frodo->ways; way += 2) {
        struct sponge sponge;
        amxkem_sponge_start(&sponge, frodo->shake);
        absorb(frodo, &sponge, ct + way * frodo->ct_bytes, frodo->ct_bytes, frodo->ct_bytes);
        absorb(frodo, &sponge, coins[way].key, sizeof *coins, frodo->key_bytes);
        squeeze(frodo, &sponge, ss + way * frodo->key_bytes, frodo->key_bytes, frodo->key_bytes);
    }
}

static bool enc(struct job *job, const struct scheme *scheme, size_t ways, uint8_t *ct, uint8_t *ss,
                const uint8_t *pk) {
    struct frodo frodo = prepare(job, scheme, ways);
    struct coins coins[MAX_WAYS];
    uint8_t pk_hash[MAX_KEY];
    for (size_t way = 0; way < ways; way++)
        if (!amxkem_draw_random(coins[way].message_and_salt, frodo.key_bytes + frodo.salt_bytes)) return false;

    amxkem_hash(frodo.shake, pk_hash, frodo.key_bytes, pk, frodo.pk_bytes);
    encrypt(&frodo, ct, coins, pk, pk_hash);
    derive_secrets(&frodo, ss, ct, coins);
    return true;
}

static void dec(struct job *job, const struct scheme *scheme, size_t ways, uint8_t *ss, const uint8_t *ct,
                const uint8_t *sk) {
    struct frodo frodo = prepare(job, scheme, ways);
    const uint8_t *s = sk, *pk = s + frodo.key_bytes, *s_t = pk + frodo.pk_bytes;
    const uint8_t *pk_hash = s_t + NBAR * frodo.n * sizeof(uint16_t);
    uint8_t *expected = amxkem_take(job, ways * frodo.ct_bytes);
    struct coins coins[MAX_WAYS];

    decrypt(&frodo, coins, ct, s_t);
    encrypt(&frodo, expected, coins, pk, pk_hash);
    for (size_t way = 0, at = 0; way < ways; way++, at += frodo.ct_bytes)
        copy_if(mask_of_difference(ct + at, expected + at, frodo.ct_bytes), coins[way].key, s, frodo.key_bytes);
    derive_secrets(&frodo, ss, ct, coins);
}

const struct family amxkem_frodo_family = {MAX_WAYS, keypair, enc, dec};
