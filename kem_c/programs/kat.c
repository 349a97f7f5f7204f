/* Computes NIST's known answers for one scheme. PATH is best, portable, or m1 to m4.
 *
 *   amxkem_kat SCHEME PATH COUNT   prints the first COUNT records of NIST's response text
 *   amxkem_kat SCHEME PATH dec     reads raw secret keys and ciphertexts by turns, and prints each secret in hex
 *
 * It says on standard error which path ran, since every path gives the same answers.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "amxkem.h"
#include "drbg.h"

#ifdef AMXGEN_EMULATE
#include "emulator.h"
#endif

enum { CHECK_FAILED = 1, BAD_INPUT = 2, FAILED = 3 };

static uint8_t pk[AMXKEM_FRODOKEM1344AES_PUBLICKEYBYTES], sk[AMXKEM_FRODOKEM1344AES_SECRETKEYBYTES];
static uint8_t ct[AMXKEM_FRODOKEM1344AES_CIPHERTEXTBYTES], ss[AMXKEM_FRODOKEM1344AES_BYTES], received[sizeof ss];

static void require(int condition, int status, const char *failure) {
    if (condition) return;
    fprintf(stderr, "%s\n", failure);
    exit(status);
}

static void succeed(int status) { require(status == AMXKEM_OK, FAILED, "out of memory"); }

static void print_hex(const char *label, const uint8_t *bytes, size_t count) {
    static char text[2 * sizeof sk];
    for (size_t i = 0; i < 2 * count; i++) text[i] = "0123456789ABCDEF"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    printf("%s%.*s\n", label, (int)(2 * count), text);
}

static void print_records(const amxkem_scheme *scheme, long count) {
    struct drbg seeds, randomness;
    uint8_t seed[DRBG_SEED_BYTES];
    for (size_t i = 0; i < sizeof seed; i++) seed[i] = (uint8_t)i;
    drbg_seed(&seeds, seed);
    amxkem_use_random(drbg_generate, &randomness);

    for (long record = 0; record < count; record++) {
        drbg_generate(&seeds, seed, sizeof seed);
        drbg_seed(&randomness, seed);
        succeed(amxkem_keypair(scheme, pk, sk));
        succeed(amxkem_enc(scheme, ct, ss, pk));
        succeed(amxkem_dec(scheme, received, ct, sk));
        require(memcmp(ss, received, scheme->shared_secret_bytes) == 0, CHECK_FAILED,
                "decapsulation did not give the encapsulated secret");
        printf("%scount = %ld\n", record ? "\n" : "", record);
        print_hex("seed = ", seed, sizeof seed);
        print_hex("pk = ", pk, scheme->public_key_bytes);
        print_hex("sk = ", sk, scheme->secret_key_bytes);
        print_hex("ct = ", ct, scheme->ciphertext_bytes);
        print_hex("ss = ", ss, scheme->shared_secret_bytes);
    }
    amxkem_use_random(NULL, NULL);
}

static void decapsulate_input(const amxkem_scheme *scheme) {
    for (size_t got; (got = fread(sk, 1, scheme->secret_key_bytes, stdin)) > 0;) {
        got += fread(ct, 1, scheme->ciphertext_bytes, stdin);
        require(got == scheme->secret_key_bytes + scheme->ciphertext_bytes, BAD_INPUT,
                "the input ends inside a record");
        succeed(amxkem_dec(scheme, ss, ct, sk));
        print_hex("", ss, scheme->shared_secret_bytes);
    }
}

static void use_path(const char *name, const char *chip) {
    static const char *const NAMES[] = {[AMXKEM_PATH_BEST] = "best", [AMXKEM_PATH_PORTABLE] = "portable",
                                        [AMXKEM_PATH_M1] = "m1",     [AMXKEM_PATH_M2] = "m2",
                                        [AMXKEM_PATH_M3] = "m3",     [AMXKEM_PATH_M4] = "m4"};
    int status = AMXKEM_UNSUPPORTED;
    for (size_t asked = 0; asked < sizeof NAMES / sizeof *NAMES; asked++)
        if (strcmp(name, NAMES[asked]) == 0) status = amxkem_use_path((amxkem_path)asked);
    require(status == AMXKEM_OK, BAD_INPUT, "that path is unknown, not built in, or not valid on this chip");
    amxkem_path path = amxkem_path_in_use();
#ifdef AMXGEN_EMULATE
    chip = chip ? chip : path == AMXKEM_PATH_PORTABLE ? "m1" : NAMES[path];
    require(chip[0] == 'm' && chip[1] >= '1' && chip[1] <= '4' && !chip[2], BAD_INPUT, "CHIP must be m1 to m4");
    amxgen_emulate_generation(chip[1] - '0');
    const char *amx = "the AMX emulator";
#else
    require(!chip, BAD_INPUT, "CHIP chooses what to emulate, and this build has no emulator");
    const char *amx = "AMX";
#endif
    fprintf(stderr, "path: %s (%s)\n", NAMES[path], path == AMXKEM_PATH_PORTABLE ? "the core alone" : amx);
}

int main(int argc, char **argv) {
    require(argc == 4 || argc == 5, BAD_INPUT, "usage: amxkem_kat SCHEME best|portable|m1|m2|m3|m4 COUNT|dec [CHIP]");
    const amxkem_scheme *scheme = amxkem_scheme_named(argv[1]);
    require(scheme != NULL, BAD_INPUT, "unknown scheme");
    use_path(argv[2], argv[4]);

    if (strcmp(argv[3], "dec") == 0) {
        decapsulate_input(scheme);
    } else {
        char *end;
        long count = strtol(argv[3], &end, 10);
        require(count > 0 && !*end, BAD_INPUT, "COUNT must be a positive number");
        print_records(scheme, count);
    }
    require(fflush(stdout) == 0, FAILED, "cannot write the output");
    return 0;
}
