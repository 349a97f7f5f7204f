/* amxkem: NTRU, Saber and FrodoKEM on Apple's AMX coprocessor, with a portable path for every other machine.
 *
 * This is research code, without an independent review.
 *
 * Any thread may call any function. Byte arrays need no alignment, and those of one call must not overlap.
 * There is nothing to set up or shut down. The library may be unloaded whenever no thread is inside it.
 */
#ifndef AMXKEM_H
#define AMXKEM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every function that returns int returns one of these, and writes no output unless it is AMXKEM_OK.
 * A forged ciphertext is not an error: it decapsulates to the scheme's pseudorandom rejection secret. */
enum {
    AMXKEM_OK = 0,
    AMXKEM_NO_MEMORY = -1,
    AMXKEM_NO_RANDOMNESS = -2,
    AMXKEM_UNSUPPORTED = -3
};

/* X(name, NAME, bytes of the public key, secret key, ciphertext, shared secret) */
#define AMXKEM_SCHEMES(X)                                              \
    X(ntruhps2048509, NTRUHPS2048509, 699, 935, 699, 32)               \
    X(ntruhps2048677, NTRUHPS2048677, 930, 1234, 930, 32)              \
    X(ntruhps4096821, NTRUHPS4096821, 1230, 1590, 1230, 32)            \
    X(ntruhrss701, NTRUHRSS701, 1138, 1450, 1138, 32)                  \
    X(lightsaber, LIGHTSABER, 672, 1568, 736, 32)                      \
    X(saber, SABER, 992, 2304, 1088, 32)                               \
    X(firesaber, FIRESABER, 1312, 3040, 1472, 32)                      \
    X(frodokem640aes, FRODOKEM640AES, 9616, 19888, 9752, 16)           \
    X(frodokem640shake, FRODOKEM640SHAKE, 9616, 19888, 9752, 16)       \
    X(frodokem976aes, FRODOKEM976AES, 15632, 31296, 15792, 24)         \
    X(frodokem976shake, FRODOKEM976SHAKE, 15632, 31296, 15792, 24)     \
    X(frodokem1344aes, FRODOKEM1344AES, 21520, 43088, 21696, 32)       \
    X(frodokem1344shake, FRODOKEM1344SHAKE, 21520, 43088, 21696, 32)   \
    X(efrodokem640aes, EFRODOKEM640AES, 9616, 19888, 9720, 16)         \
    X(efrodokem640shake, EFRODOKEM640SHAKE, 9616, 19888, 9720, 16)     \
    X(efrodokem976aes, EFRODOKEM976AES, 15632, 31296, 15744, 24)       \
    X(efrodokem976shake, EFRODOKEM976SHAKE, 15632, 31296, 15744, 24)   \
    X(efrodokem1344aes, EFRODOKEM1344AES, 21520, 43088, 21632, 32)     \
    X(efrodokem1344shake, EFRODOKEM1344SHAKE, 21520, 43088, 21632, 32)

/* NIST's API for each parameter set: amxkem_saber_keypair, AMXKEM_SABER_PUBLICKEYBYTES and so on. */
#define AMXKEM_DECLARE(name, NAME, pk_bytes, sk_bytes, ct_bytes, ss_bytes) \
    enum {                                                                 \
        AMXKEM_##NAME##_PUBLICKEYBYTES = pk_bytes,                         \
        AMXKEM_##NAME##_SECRETKEYBYTES = sk_bytes,                         \
        AMXKEM_##NAME##_CIPHERTEXTBYTES = ct_bytes,                        \
        AMXKEM_##NAME##_BYTES = ss_bytes                                   \
    };                                                                     \
    int amxkem_##name##_keypair(uint8_t *pk, uint8_t *sk);                 \
    int amxkem_##name##_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk);  \
    int amxkem_##name##_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);
AMXKEM_SCHEMES(AMXKEM_DECLARE)
#undef AMXKEM_DECLARE

/* The same operations on a parameter set chosen at run time. Only the library makes these descriptions. */
typedef struct amxkem_scheme {
    const char *name;
    size_t public_key_bytes, secret_key_bytes, ciphertext_bytes, shared_secret_bytes;
} amxkem_scheme;

const amxkem_scheme *amxkem_scheme_at(size_t index);        /* NULL past the last */
const amxkem_scheme *amxkem_scheme_named(const char *name); /* NULL if unknown */

/* AMXKEM_UNSUPPORTED if `scheme` is NULL. */
int amxkem_keypair(const amxkem_scheme *scheme, uint8_t *pk, uint8_t *sk);
int amxkem_enc(const amxkem_scheme *scheme, uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int amxkem_dec(const amxkem_scheme *scheme, uint8_t *ss, const uint8_t *ct, const uint8_t *sk);

/* Four operations under one key, equal to four single calls. `ct` and `ss` hold four values end to end.
 * AMXKEM_UNSUPPORTED unless the scheme is a FrodoKEM. */
int amxkem_enc4(const amxkem_scheme *scheme, uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int amxkem_dec4(const amxkem_scheme *scheme, uint8_t *ss, const uint8_t *ct, const uint8_t *sk);

/* Where the products are computed. Every path gives the same bytes. */
typedef enum amxkem_path {
    AMXKEM_PATH_BEST = 0, /* the default: this chip's kernels, or the newest that are valid on it, or else portable */
    AMXKEM_PATH_PORTABLE = 1,
    AMXKEM_PATH_M1 = 2,
    AMXKEM_PATH_M3 = 3,
    AMXKEM_PATH_M2 = 4, /* this and the next are built in only if their kernels have been generated */
    AMXKEM_PATH_M4 = 5
} amxkem_path;

/* For the calling thread. AMXKEM_UNSUPPORTED if the kernels are not built in, or not valid on this chip. */
int amxkem_use_path(amxkem_path path);
amxkem_path amxkem_path_in_use(void); /* never AMXKEM_PATH_BEST */

/* Replaces the operating system's randomness in the calling thread, for tests; NULL brings it back.
 * The source returns 0 once it has filled `out`, and must not call this library. */
typedef int amxkem_random_source(void *context, uint8_t *out, size_t bytes);
void amxkem_use_random(amxkem_random_source *source, void *context);

#ifdef __cplusplus
}
#endif
#endif
