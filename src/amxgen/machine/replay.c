/* Runs a whole trace on the emulator in one call from Python, inside one block of memory. */
#include "emulator.h"

enum { OUT_OF_BOUNDS = -1 };

/* Returns AMXGEN_OK, or why instruction `*done` failed. `memory` holds the addresses from `base` upwards. */
int amxgen_replay(amxgen_amx *amx, const uint8_t *opcodes, const uint64_t *operands, uint64_t count, uint8_t *memory,
                  uint64_t base, uint64_t size, uint64_t *done) {
    for (*done = 0; *done < count; ++*done) {
        unsigned opcode = opcodes[*done];
        uint64_t operand = operands[*done], offset = (operand << 8 >> 8) - base;
        size_t bytes = amxgen_transfer_bytes(amx, opcode, operand);
        if (bytes && (offset > size || bytes > size - offset)) return OUT_OF_BOUNDS;
        amxgen_status status = amxgen_execute_at(amx, opcode, operand, bytes ? memory + offset : NULL);
        if (status != AMXGEN_OK) return (int)status;
    }
    return AMXGEN_OK;
}
