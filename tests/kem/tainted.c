/* For valgrind's memcheck, which reports any branch or address that depends on an undefined value.
 * Runs the operations of each scheme named, with all randomness undefined, and so with every key and ciphertext too. */
#include <stdlib.h>
#include <string.h>
#include <valgrind/memcheck.h>

#include "amxkem.h"

void leak_by_branch(const uint8_t *secret), leak_by_address(const uint8_t *secret);

static int secret_bytes(void *context, uint8_t *out, size_t bytes) {
    (void)context;
    for (size_t i = 0; i < bytes; i++) out[i] = (uint8_t)rand();
    (void)VALGRIND_MAKE_MEM_UNDEFINED(out, bytes);
    return 0;
}

int main(int argc, char **argv) {
    static uint8_t pk[1 << 16], sk[1 << 16], ct[4 << 16], ss[128];
    amxkem_use_random(secret_bytes, NULL);
    for (int i = 1; i < argc; i++) {
        const amxkem_scheme *scheme = amxkem_scheme_named(argv[i]);
        if (!scheme) {
            secret_bytes(NULL, ss, 1);
            (strcmp(argv[i], "branch") == 0 ? leak_by_branch : leak_by_address)(ss);
            continue;
        }
        if (amxkem_keypair(scheme, pk, sk) || amxkem_enc(scheme, ct, ss, pk) || amxkem_dec(scheme, ss, ct, sk))
            return 2;
        if (i == 1 && (amxkem_enc4(scheme, ct, ss, pk) || amxkem_dec4(scheme, ss, ct, sk))) return 2;
    }
    return 0;
}
