/* What the stand-in for macOS offers the stand-ins for the chip. */
#define _DEFAULT_SOURCE
#include <stdbool.h>
#include <stdint.h>

bool asked(const char *behaviour);
void spend(uint64_t cycles);
