/* Gives access to the AMX unit under test, which is the chip's own or, with AMXGEN_EMULATE, the emulator's. */
#ifndef HARNESS_CHIP_H
#define HARNESS_CHIP_H

#include "support.h"

#include "emulator.h"

#ifdef AMXGEN_EMULATE
#define EMULATED true
#else
#define EMULATED false
#endif

enum { LDX, LDY, STX, STY, LDZ, STZ, LDZI, STZI, EXTRH, EXTRV };
enum { FMA64 = 10, FMS64, FMA32, FMS32, MAC16, FMA16, FMS16, SET_CLR, VECINT, VECFP, MATINT, MATFP, GENLUT };

void chip_on(void);
void chip_off(void);

/* Any instruction but set and clr. */
void chip_execute(unsigned opcode, uint64_t operand);

/* Move all of X, Y and Z. */
void chip_load(const amxgen_amx *state);
void chip_save(amxgen_amx *state);

/* Waits for the memory accesses issued so far. */
void chip_drain(void);

/* Turns on data-independent timing, and returns whether it reads back as on. */
bool chip_set_dit(void);

/* Whether a VALID_ON mask holds this generation, 1 to 4. */
bool is_valid_on(unsigned mask, int generation);

#endif
