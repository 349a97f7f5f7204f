/* Two parties agree on a secret with Saber. */
#include <stdio.h>
#include <string.h>

#include <amxkem.h>

int main(void) {
    uint8_t pk[AMXKEM_SABER_PUBLICKEYBYTES], sk[AMXKEM_SABER_SECRETKEYBYTES], ct[AMXKEM_SABER_CIPHERTEXTBYTES];
    uint8_t sent[AMXKEM_SABER_BYTES], received[AMXKEM_SABER_BYTES];

    if (amxkem_saber_keypair(pk, sk) != AMXKEM_OK) return 1;       /* the receiver publishes pk */
    if (amxkem_saber_enc(ct, sent, pk) != AMXKEM_OK) return 1;     /* the sender answers with ct */
    if (amxkem_saber_dec(received, ct, sk) != AMXKEM_OK) return 1; /* and the receiver opens it */
    if (memcmp(sent, received, sizeof sent) != 0) return 1;

    printf("Both sides hold the same secret, computed on %s.\n",
           amxkem_path_in_use() == AMXKEM_PATH_PORTABLE ? "the core" : "AMX");
    return 0;
}
