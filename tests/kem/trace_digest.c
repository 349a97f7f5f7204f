/* Hooks for Unicorn that fold every block executed and every address touched into one number. */
#include <stdint.h>

static void fold(uint64_t *digest, uint64_t value) {
    *digest = (*digest ^ value) * 0x9e3779b97f4a7c15;
    *digest ^= *digest >> 32;
}

void on_block(void *engine, uint64_t address, uint32_t size, uint64_t *digest) {
    (void)engine, (void)size;
    fold(digest, address);
}

void on_access(void *engine, int kind, uint64_t address, int size, int64_t value, uint64_t *digest) {
    (void)engine, (void)kind, (void)size, (void)value;
    fold(digest, address);
}
