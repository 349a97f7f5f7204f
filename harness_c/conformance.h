/* Finds out which generation the chip is, and whether it agrees with the emulator on random instructions. */
#ifndef HARNESS_CONFORMANCE_H
#define HARNESS_CONFORMANCE_H

#include "support.h"

struct conformance {
    int generation;
    unsigned instructions, mismatches;
    char detail[120]; /* of the first mismatch */
};

/* 1 to 4, or 0 where there is no AMX. */
int find_generation(void);

struct conformance check_emulator(int generation);

#endif
