/* Runs each random instruction once on the chip and once on the emulator, from the same random state. */
#include "conformance.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "chip.h"
#include "floats.h"

#ifndef RANDOM_INSTRUCTIONS
#define RANDOM_INSTRUCTIONS (EMULATED ? 2000 : 100000)
#endif
#define BIT(n) (UINT64_C(1) << (n))

struct world {
    _Alignas(256) uint8_t memory[512];
    amxgen_amx amx;
};

enum outcome { SAME, DIFFERENT, NOT_EMULATED };

/* Random bytes hold hardly any f32 or f64 that is special, or that lies near enough to another to round or cancel. */
static void fill_with_floats(amxgen_amx *amx, unsigned opcode) {
    static const struct float_format FORMATS[] = {{8, 52}, {4, 23}, {2, 10}, {2, 7}};
    size_t own_format = opcode <= FMS64 ? 0 : opcode <= FMS32 ? 1 : 2;
    struct float_format format = FORMATS[opcode >= FMA64 && opcode <= FMS16 ? own_format : random_word() % 4];
    for (size_t t = 0; t < offsetof(amxgen_amx, generation); t += format.width) {
        uint64_t bits = extreme_float(format, random_word(), 8);
        memcpy((uint8_t *)amx + t, &bits, format.width);
    }
}

static bool may_read_floats(unsigned opcode) {
    return opcode >= EXTRH && opcode != MAC16 && opcode != VECINT && opcode != MATINT;
}

/* The address of a load or a store is an offset into the world's memory. */
static enum outcome compare(int generation, unsigned opcode, uint64_t operand) {
    static struct world chip, model;
    random_bytes(&chip, sizeof chip);
    if (may_read_floats(opcode) && random_word() % 2) fill_with_floats(&chip.amx, opcode);
    chip.amx.generation = generation;
    chip.amx.on = true;
    model = chip;
    bool has_address = opcode <= STZI;
    if (amxgen_execute(&model.amx, opcode, operand + has_address * (uintptr_t)model.memory) != AMXGEN_OK)
        return NOT_EMULATED;
    chip_load(&chip.amx);
    chip_execute(opcode, operand + has_address * (uintptr_t)chip.memory);
    chip_save(&chip.amx);
    bool same =
        !memcmp(chip.memory, model.memory, sizeof chip.memory) && !memcmp(&chip.amx, &model.amx, sizeof chip.amx);
    return same ? SAME : DIFFERENT;
}

/* Each of these is legal on every chip, and took on a new meaning with the next generation. */
static void probe(void *state) {
    static const struct {
        unsigned opcode;
        uint64_t operand;
    } CHANGES[] = {
        {LDX, BIT(62) | BIT(60)},       /* four registers, not two */
        {LDX, BIT(62) | BIT(61)},       /* two registers that are not neighbours */
        {EXTRH, BIT(31) | BIT(26) | 2}, /* the offset of a repeated extract is rounded down */
    };
    int generation = 1;
    chip_on();
    for (size_t i = 0; i < COUNT(CHANGES) && compare(generation, CHANGES[i].opcode, CHANGES[i].operand) != SAME; i++)
        generation++;
    chip_off();
    *(int *)state = generation;
}

int find_generation(void) {
    int generation = 0;
    return in_child(probe, &generation, sizeof generation) ? 0 : generation;
}

/* Uniform bits would mostly disable every lane, or name no operation, so most operands are sparser. */
static uint64_t random_operand(unsigned opcode) {
    uint64_t operand = random_word();
    if (opcode <= STZI) {
        uint64_t offset = random_word() % 256;
        return (operand & ~(BIT(56) - 1)) | (operand & BIT(62) ? offset & 128 : offset);
    }
    if (random_word() % 2) operand &= random_word();
    if (random_word() % 2) operand &= ~(BIT(41) - BIT(32));
    if (opcode == MATFP && random_word() % 2) operand &= ~(BIT(63) - BIT(58) + BIT(26) - BIT(23));
    if ((opcode == VECFP || opcode == MATFP) && random_word() % 2) operand &= ~(BIT(50) + BIT(45));
    if (opcode >= VECINT && opcode <= MATFP && random_word() % 8)
        operand &= ~(BIT(57) - BIT(54) + BIT(52) + BIT(51));
    return operand;
}

static void compare_many(void *state) {
    static const unsigned OPCODES[] = {
        LDX, LDY, STX, STY, LDZ, STZ, LDZI, STZI, EXTRH, EXTRH, EXTRV, EXTRV, GENLUT,
        MAC16, MAC16, VECINT, VECINT, VECINT, MATINT, MATINT, MATINT,
        FMA16, FMS16, FMA32, FMS32, FMA64, FMS64, VECFP, VECFP, VECFP, MATFP, MATFP,
    };
    struct conformance *result = state;
    chip_on();
    while (result->instructions < RANDOM_INSTRUCTIONS) {
        unsigned opcode = OPCODES[random_word() % COUNT(OPCODES)];
        uint64_t operand = random_operand(opcode);
        /* Written first, so that it is there if the instruction faults. */
        if (!result->mismatches)
            snprintf(result->detail, sizeof result->detail, "opcode %u, operand 0x%016" PRIx64, opcode, operand);
        enum outcome outcome = compare(result->generation, opcode, operand);
        result->instructions += outcome != NOT_EMULATED;
        result->mismatches += outcome == DIFFERENT;
    }
    chip_off();
}

struct conformance check_emulator(int generation) {
    struct conformance result = {.generation = generation};
    const char *fate = in_child(compare_many, &result, sizeof result);
    if (fate) {
        size_t used = strlen(result.detail);
        snprintf(result.detail + used, sizeof result.detail - used, "; the check ended with %s", fate);
        result.mismatches++;
    }
    if (!result.mismatches) result.detail[0] = '\0';
    return result;
}
