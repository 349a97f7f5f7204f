/* Declares an emulator of Apple's AMX, M1 to M4. Link emulator.c, which needs only the files beside it, and no libm. */
#ifndef AMXGEN_EMULATOR_H
#define AMXGEN_EMULATOR_H

#include <stddef.h>
#include <stdint.h>

/* One thread's AMX. All zeros but for the generation is a thread with AMX off. */
typedef struct {
    uint8_t x[512], y[512], z[64][64];
    int32_t generation; /* 1 to 4 */
    int32_t on;
} amxgen_amx;

/* An instruction that fails changes nothing. */
typedef enum {
    AMXGEN_OK,
    AMXGEN_OFF,
    AMXGEN_ALREADY_ON,
    AMXGEN_MISALIGNED,
    AMXGEN_FLOATING_POINT, /* never returned; it keeps the next value in place */
    AMXGEN_UNKNOWN,
} amxgen_status;

const char *amxgen_status_text(amxgen_status status);

/* Execute one instruction, whose address, if it has one, is a pointer. Opcode 17 is set (operand 0) or clr (1). */
amxgen_status amxgen_execute(amxgen_amx *amx, unsigned opcode, uint64_t operand);

/* The same for another address space: `memory` is where the instruction's address is found in this one. */
amxgen_status amxgen_execute_at(amxgen_amx *amx, unsigned opcode, uint64_t operand, uint8_t *memory);

/* How many bytes of memory the instruction moves: 0 unless it is a load or a store. */
size_t amxgen_transfer_bytes(const amxgen_amx *amx, unsigned opcode, uint64_t operand);

/* Execute on the calling thread's own AMX. A failure is printed and aborts, as the chip would trap. */
void amxgen_emulate(unsigned opcode, uint64_t operand);

/* Choose the calling thread's generation, 1 to 4. It starts as 1. */
void amxgen_emulate_generation(int generation);

/* Generated code sets this to its VALID_ON while it runs, and to 0 afterwards. If the thread's generation is not among
 * those, the code runs as on the oldest that is. */
extern _Thread_local unsigned amxgen_emulate_valid_on;

/* The calling thread's AMX, for tests that fill or inspect it. */
amxgen_amx *amxgen_emulate_state(void);

#endif
