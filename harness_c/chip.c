/* Implements chip.h, with real AMX instructions or with calls to the emulator. */
#include "chip.h"

#ifdef AMXGEN_EMULATE

void chip_on(void) { amxgen_emulate(SET_CLR, 0); }
void chip_off(void) { amxgen_emulate(SET_CLR, 1); }
void chip_execute(unsigned opcode, uint64_t operand) { amxgen_emulate(opcode, operand); }
void chip_drain(void) {}
bool chip_set_dit(void) { return false; }

#elif defined(__aarch64__)

void chip_on(void) { __asm__ volatile("nop\nnop\nnop\n.inst 0x00201220" : : : "memory"); }
void chip_off(void) { __asm__ volatile("nop\nnop\nnop\n.inst 0x00201221" : : : "memory"); }

#define CASE(opcode)                                                                                     \
    case opcode:                                                                                         \
        __asm__ volatile("mov x9, %0\n.inst 0x00201009 + 32 * " #opcode : : "r"(operand) : "x9", "memory"); \
        break;

void chip_execute(unsigned opcode, uint64_t operand) {
    switch (opcode) {
        CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11)
        CASE(12) CASE(13) CASE(14) CASE(15) CASE(16) CASE(18) CASE(19) CASE(20) CASE(21) CASE(22)
    default: __builtin_trap();
    }
}

void chip_drain(void) { __asm__ volatile("dsb sy" : : : "memory"); }

/* Every chip with AMX has DIT. The register is named by its number, which needs no flag of the assembler. */
bool chip_set_dit(void) {
    uint64_t dit = UINT64_C(1) << 24;
    __asm__ volatile("msr s3_3_c4_c2_5, %0\ndsb nsh\nisb\nmrs %0, s3_3_c4_c2_5" : "+r"(dit) : : "memory");
    return dit != 0;
}

#else
#error "the harness needs an AArch64 target, or AMXGEN_EMULATE"
#endif

static void transfer(unsigned opcode, const uint8_t *memory, uint64_t registers) {
    for (uint64_t r = 0; r < registers; r++) chip_execute(opcode, r << 56 | (uintptr_t)(memory + 64 * r));
}

void chip_load(const amxgen_amx *state) {
    transfer(LDX, state->x, 8);
    transfer(LDY, state->y, 8);
    transfer(LDZ, (const uint8_t *)state->z, 64);
}

void chip_save(amxgen_amx *state) {
    transfer(STX, state->x, 8);
    transfer(STY, state->y, 8);
    transfer(STZ, (const uint8_t *)state->z, 64);
}

bool is_valid_on(unsigned mask, int generation) { return mask >> (generation - 1) & 1; }
