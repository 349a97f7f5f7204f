/* For the sanitizers: stress PATH SCHEME... gives each scheme a thread, on that path, with buffers of the exact size at
 * odd addresses. Honest keys must agree with the portable path, and any bytes at all must decapsulate. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "amxkem.h"
#include "emulator.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "%s: %s\n", scheme->name, #condition), exit(1)))

static amxkem_path path;

static int generate(void *context, uint8_t *out, size_t bytes) {
    uint64_t *state = context;
    for (size_t i = 0; i < bytes; i++) out[i] = (uint8_t)((*state = *state * 6364136223846793005u + 1) >> 56);
    return 0;
}

static uint8_t *odd(size_t bytes) { return (uint8_t *)malloc(bytes + 1) + 1; }

static void *stress(void *name) {
    const amxkem_scheme *scheme = amxkem_scheme_named(name);
    size_t ct_bytes = scheme->ciphertext_bytes, ss_bytes = scheme->shared_secret_bytes;
    int is_frodo = strstr(name, "frodo") != NULL;
    uint8_t *pk = odd(scheme->public_key_bytes), *sk = odd(scheme->secret_key_bytes);
    uint8_t *ct = odd(ct_bytes), *sent = odd(ss_bytes), *received = odd(ss_bytes);
    uint8_t *four_ct = odd(4 * ct_bytes), *four_sent = odd(4 * ss_bytes);
    uint64_t state = 1;
    amxkem_use_random(generate, &state);
    amxgen_emulate_generation(path == AMXKEM_PATH_M3 ? 3 : 1);

    REQUIRE(amxkem_use_path(path) == AMXKEM_OK);
    REQUIRE(amxkem_keypair(scheme, pk, sk) == AMXKEM_OK);
    REQUIRE(amxkem_enc(scheme, ct, sent, pk) == AMXKEM_OK);
    REQUIRE(amxkem_use_path(AMXKEM_PATH_PORTABLE) == AMXKEM_OK);
    REQUIRE(amxkem_dec(scheme, received, ct, sk) == AMXKEM_OK && memcmp(sent, received, ss_bytes) == 0);
    REQUIRE(amxkem_use_path(path) == AMXKEM_OK);

    if (is_frodo) {
        memset(four_ct, 0, ct_bytes);
        memset(four_ct + ct_bytes, 0xff, ct_bytes);
        generate(&state, four_ct + 2 * ct_bytes, ct_bytes);
        memcpy(four_ct + 3 * ct_bytes, ct, ct_bytes);
        REQUIRE(amxkem_dec4(scheme, four_sent, four_ct, sk) == AMXKEM_OK);
        REQUIRE(memcmp(four_sent + 3 * ss_bytes, sent, ss_bytes) == 0);
    }
    for (int round = 0, rounds = is_frodo ? 1 : 12; round < rounds; round++) {
        generate(&state, ct, ct_bytes);
        if (round == 1 || round == 2) memset(ct, round == 1 ? 0 : 0xff, ct_bytes);
        if (round >= rounds / 2) generate(&state, sk, scheme->secret_key_bytes);
        REQUIRE(amxkem_dec(scheme, received, ct, sk) == AMXKEM_OK && memcmp(sent, received, ss_bytes) != 0);
    }
    uint8_t *buffers[] = {pk, sk, ct, sent, received, four_ct, four_sent};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) free(buffers[i] - 1);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[32];
    path = (amxkem_path)atoi(argv[1]);
    for (int i = 2; i < argc; i++)
        if (pthread_create(&threads[i], NULL, stress, argv[i])) return 1;
    for (int i = 2; i < argc; i++) pthread_join(threads[i], NULL);
    return 0;
}
