/* Planted faults, which the checks of constant time and of wiping must find. */
#include <stdint.h>

static volatile uint8_t table[256];

void leak_by_branch(const uint8_t *secret) {
    if (*secret & 1) table[0] = 1;
}

void leak_by_address(const uint8_t *secret) { table[*secret] = 1; }

void leak_on_stack(const uint8_t *secret) {
    volatile uint8_t copy = *secret;
    (void)copy;
}
