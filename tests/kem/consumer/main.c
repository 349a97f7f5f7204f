/* Both C and C++. It prints the language that it was compiled as, once an operation has worked. */
#include <amxkem.h>
#include <stdio.h>

int main(void) {
    uint8_t pk[AMXKEM_SABER_PUBLICKEYBYTES], sk[AMXKEM_SABER_SECRETKEYBYTES];
    if (amxkem_saber_keypair(pk, sk) != AMXKEM_OK) return 1;
#ifdef __cplusplus
    puts("CXX");
#else
    puts("C");
#endif
    return 0;
}
