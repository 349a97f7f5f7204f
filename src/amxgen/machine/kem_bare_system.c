/* Implements kem_c's system.h without an operating system. The caller supplies the chip, arena and randomness. */
#include "system.h"

static struct chip chip;
static struct settings settings;
static uint8_t *arena;
static const volatile uint8_t *random_bytes; /* so that no memcpy reads them, which a profile would count */

void pretend_chip(uint32_t family, bool is_virtual) { chip = (struct chip){family, is_virtual}; }

void supply(uint8_t *pages, const uint8_t *randomness) { arena = pages, random_bytes = randomness; }

struct chip amxkem_chip(void) { return chip; }

struct settings *amxkem_thread_settings(void) { return &settings; }

uint8_t *amxkem_borrow_arena(void) { return arena; }

void amxkem_return_arena(uint8_t *borrowed) { (void)borrowed; }

int amxkem_system_random(void *context, uint8_t *out, size_t bytes) {
    (void)context;
    for (size_t i = 0; i < bytes; i++) out[i] = *random_bytes++;
    return 0;
}

bool amxkem_set_independent_timing(bool on) {
    (void)on;
    return false;
}
