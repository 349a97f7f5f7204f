/* Implements the public functions. Each finds a parameter set and a path, and runs the operation as a job. */
#include <string.h>

#include "scheme.h"

#define NTRU(...) .family = &amxkem_ntru_family, .ntru = {__VA_ARGS__}
#define SABER(...) .family = &amxkem_saber_family, .saber = {__VA_ARGS__}
#define FRODO(...) .family = &amxkem_frodo_family, .frodo = {__VA_ARGS__}

#define NTRUHPS2048509_IS NTRU(.kernels = 0, .n = 509, .q_bits = 11)
#define NTRUHPS2048677_IS NTRU(.kernels = 1, .n = 677, .q_bits = 11)
#define NTRUHRSS701_IS NTRU(.kernels = 2, .n = 701, .q_bits = 13, .is_hrss = true)
#define NTRUHPS4096821_IS NTRU(.kernels = 3, .n = 821, .q_bits = 12)

#define LIGHTSABER_IS SABER(.kernels = 0, .l = 2, .mu = 10, .t_bits = 3)
#define SABER_IS SABER(.kernels = 1, .l = 3, .mu = 8, .t_bits = 4)
#define FIRESABER_IS SABER(.kernels = 2, .l = 4, .mu = 6, .t_bits = 6)

#define FRODO_640 .kernels = 0, .n = 640, .q_bits = 15
#define FRODO_976 .kernels = 1, .n = 976, .q_bits = 16
#define FRODO_1344 .kernels = 2, .n = 1344, .q_bits = 16
#define FRODOKEM640AES_IS FRODO(FRODO_640, .uses_aes = true, .is_salted = true)
#define FRODOKEM976AES_IS FRODO(FRODO_976, .uses_aes = true, .is_salted = true)
#define FRODOKEM1344AES_IS FRODO(FRODO_1344, .uses_aes = true, .is_salted = true)
#define FRODOKEM640SHAKE_IS FRODO(FRODO_640, .is_salted = true)
#define FRODOKEM976SHAKE_IS FRODO(FRODO_976, .is_salted = true)
#define FRODOKEM1344SHAKE_IS FRODO(FRODO_1344, .is_salted = true)
#define EFRODOKEM640AES_IS FRODO(FRODO_640, .uses_aes = true)
#define EFRODOKEM976AES_IS FRODO(FRODO_976, .uses_aes = true)
#define EFRODOKEM1344AES_IS FRODO(FRODO_1344, .uses_aes = true)
#define EFRODOKEM640SHAKE_IS FRODO(FRODO_640)
#define EFRODOKEM976SHAKE_IS FRODO(FRODO_976)
#define EFRODOKEM1344SHAKE_IS FRODO(FRODO_1344)

#define DEFINE(name, NAME, ...)                                                                           \
    static const struct scheme NAME##_SET = {{#name, __VA_ARGS__}, NAME##_IS};                            \
    int amxkem_##name##_keypair(uint8_t *pk, uint8_t *sk) { return amxkem_keypair(&NAME##_SET.sizes, pk, sk); } \
    int amxkem_##name##_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk) {                                \
        return amxkem_enc(&NAME##_SET.sizes, ct, ss, pk);                                                 \
    }                                                                                                     \
    int amxkem_##name##_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {                          \
        return amxkem_dec(&NAME##_SET.sizes, ss, ct, sk);                                                 \
    }
AMXKEM_SCHEMES(DEFINE)

const amxkem_scheme *amxkem_scheme_at(size_t index) {
#define LIST(name, NAME, ...) &NAME##_SET.sizes,
    static const amxkem_scheme *const ALL[] = {AMXKEM_SCHEMES(LIST)};
    return index < sizeof ALL / sizeof *ALL ? ALL[index] : NULL;
}

const amxkem_scheme *amxkem_scheme_named(const char *name) {
    const amxkem_scheme *scheme;
    for (size_t i = 0; (scheme = amxkem_scheme_at(i)); i++)
        if (strcmp(scheme->name, name) == 0) break;
    return scheme;
}

int amxkem_use_path(amxkem_path path) {
    if (path != AMXKEM_PATH_BEST && !amxkem_kernels(path)) return AMXKEM_UNSUPPORTED;
    amxkem_thread_settings()->path = path;
    return AMXKEM_OK;
}

amxkem_path amxkem_path_in_use(void) {
    amxkem_path chosen = amxkem_thread_settings()->path;
    return chosen == AMXKEM_PATH_BEST ? amxkem_best_path() : chosen;
}

void amxkem_use_random(amxkem_random_source *source, void *context) {
    struct settings *settings = amxkem_thread_settings();
    settings->random = source;
    settings->random_context = context;
}

static int start(struct job *job, const struct scheme *scheme, size_t ways) {
    if (!scheme || ways > scheme->family->max_ways) return AMXKEM_UNSUPPORTED;
    return amxkem_start(job, amxkem_kernels(amxkem_path_in_use())) ? AMXKEM_OK : AMXKEM_NO_MEMORY;
}

int amxkem_keypair(const amxkem_scheme *sizes, uint8_t *pk, uint8_t *sk) {
    const struct scheme *scheme = (const struct scheme *)sizes;
    struct job job;
    int status = start(&job, scheme, 1);
    if (status != AMXKEM_OK) return status;
    if (!scheme->family->keypair(&job, scheme, pk, sk)) status = AMXKEM_NO_RANDOMNESS;
    amxkem_finish(&job);
    return status;
}

static int enc(const amxkem_scheme *sizes, size_t ways, uint8_t *ct, uint8_t *ss, const uint8_t *pk) {
    const struct scheme *scheme = (const struct scheme *)sizes;
    struct job job;
    int status = start(&job, scheme, ways);
    if (status != AMXKEM_OK) return status;
    if (!scheme->family->enc(&job, scheme, ways, ct, ss, pk)) status = AMXKEM_NO_RANDOMNESS;
    amxkem_finish(&job);
    return status;
}

static int dec(const amxkem_scheme *sizes, size_t ways, uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
    const struct scheme *scheme = (const struct scheme *)sizes;
    struct job job;
    int status = start(&job, scheme, ways);
    if (status != AMXKEM_OK) return status;
    scheme->family->dec(&job, scheme, ways, ss, ct, sk);
    amxkem_finish(&job);
    return status;
}

int amxkem_enc(const amxkem_scheme *scheme, uint8_t *ct, uint8_t *ss, const uint8_t *pk) {
    return enc(scheme, 1, ct, ss, pk);
}

int amxkem_enc4(const amxkem_scheme *scheme, uint8_t *ct, uint8_t *ss, const uint8_t *pk) {
    return enc(scheme, 4, ct, ss, pk);
}

int amxkem_dec(const amxkem_scheme *scheme, uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
    return dec(scheme, 1, ss, ct, sk);
}

int amxkem_dec4(const amxkem_scheme *scheme, uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
    return dec(scheme, 4, ss, ct, sk);
}
