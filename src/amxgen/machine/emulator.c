/* Emulates AMX's instructions, by computing the next state from a state, an opcode and an operand.
 * The facts are Peter Cawley's (github.com/corsix/amx). Widths and offsets are in bytes. */
#include "emulator.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "lanes are copied as little-endian integers"
#endif
_Static_assert(-3 >> 1 == -2, "right shifts must round down");

enum { LDX, LDY, STX, STY, LDZ, STZ, LDZI, STZI, EXTRH, EXTRV };
enum { FMA64 = 10, FMS64, FMA32, FMS32, MAC16, FMA16, FMS16, SET_CLR, VECINT, VECFP, MATINT, MATFP, GENLUT };
enum { MULTIPLY_ADD, MULTIPLY_SUBTRACT, SUM_ADD, SUM_SUBTRACT, REQUANTISE, HIGH_ADD, HIGH_SUBTRACT };
enum { BYTES_MULTIPLY_ADD = 8, AGREEMENT, MULTIPLY, ADD_X, ADD_Y };
enum { ZERO_RESULT = 3, ZERO_X, ZERO_Y };

/* Fields of the operand in scope, both ends included. */
#define BITS(low, high) ((unsigned)(operand >> (low)) & ((2u << ((high) - (low))) - 1))
#define BIT(n) BITS(n, n)
#define ADDRESS (operand & ((UINT64_C(1) << 56) - 1))
#define ALL_LANES UINT64_MAX

/* ---- Lanes. Every width, lane count and group size is a power of two. ---- */

static unsigned modulo(unsigned value, unsigned power) { return value & (power - 1); }
static unsigned align(unsigned value, unsigned power) { return value & ~(power - 1); }
static unsigned over(unsigned value, unsigned width) { return value >> (width == 8 ? 3 : width >> 1); }
static bool has(uint64_t lanes, unsigned k) { return lanes >> k & 1; }
static uint64_t first(unsigned count) { return count == 64 ? ALL_LANES : (UINT64_C(1) << count) - 1; }
static int64_t clamp(int64_t n, int64_t low, int64_t high) { return n < low ? low : n > high ? high : n; }

static inline int64_t get(const uint8_t *vector, unsigned k, unsigned width, bool is_signed) {
    uint16_t half;
    uint32_t word;
    int64_t wide;
    switch (width) {
    case 1: return is_signed ? (int64_t)(int8_t)vector[k] : vector[k];
    case 2: memcpy(&half, vector + 2 * k, 2); return is_signed ? (int64_t)(int16_t)half : half;
    case 4: memcpy(&word, vector + 4 * k, 4); return is_signed ? (int64_t)(int32_t)word : word;
    default: memcpy(&wide, vector + 8 * k, 8); return wide;
    }
}

static inline void put(uint8_t *vector, unsigned k, unsigned width, int64_t value) {
    switch (width) {
    case 1: memcpy(vector + k, &value, 1); break;
    case 2: memcpy(vector + 2 * k, &value, 2); break;
    case 4: memcpy(vector + 4 * k, &value, 4); break;
    default: memcpy(vector + 8 * k, &value, 8);
    }
}

static void read_window(uint8_t vector[64], const uint8_t ring[512], unsigned offset) {
    offset %= 512;
    if (offset <= 448) {
        memcpy(vector, ring + offset, 64);
    } else {
        memcpy(vector, ring + offset, 512 - offset);
        memcpy(vector + 512 - offset, ring, offset - 448);
    }
}

static uint64_t enabled(unsigned mode, unsigned value, unsigned lanes, bool is_long) {
    unsigned n = modulo(value, lanes);
    switch (mode) {
    case 0:
        if (value == 1 || value == 2) return UINT64_C(0x5555555555555555) << (value & 1);
        return value == 0 || (is_long && value <= ZERO_Y) ? ALL_LANES : 0;
    case 1: return UINT64_C(1) << n;
    case 2: return n ? first(n) : ALL_LANES;
    case 3: return n ? ~first(lanes - n) : ALL_LANES;
    case 4: return first(n);
    case 5: return ~first(lanes - n);
    default: return 0;
    }
}

/* Replace packed indices by the lanes of `table` that they name. */
static void expand(uint8_t vector[64], const uint8_t table[64], unsigned index_bits, unsigned width) {
    uint8_t packed[64];
    unsigned lanes = over(64, width);
    memcpy(packed, vector, 64);
    for (unsigned k = 0, bit = 0; k < lanes; k++, bit += index_bits) {
        unsigned index = modulo((unsigned)get(packed + bit / 8, 0, 2, false) >> bit % 8, 1u << index_bits);
        put(vector, k, width, get(table, modulo(index, lanes), width, false));
    }
}

static void shuffle(uint8_t vector[64], unsigned log_slices, unsigned width) {
    uint8_t old[64];
    unsigned lanes = over(64, width);
    memcpy(old, vector, 64);
    for (unsigned k = 0; k < lanes; k++) {
        unsigned from = modulo(k, 1u << log_slices) * (lanes >> log_slices) + (k >> log_slices);
        put(vector, k, width, get(old, from, width, false));
    }
}

static void fill(uint8_t vector[64], unsigned width, int64_t value) {
    for (unsigned k = 0; k < over(64, width); k++) put(vector, k, width, value);
}

typedef struct {
    unsigned shift, bits;
    bool round, saturate, signed_out;
} requantiser;

static int64_t requantise(int64_t value, requantiser how) {
    if (how.round && how.shift) value += INT64_C(1) << (how.shift - 1);
    value >>= how.shift;
    if (!how.saturate) return value;
    int64_t limit = INT64_C(1) << (how.bits - how.signed_out);
    return clamp(value, how.signed_out ? -limit : 0, limit - 1);
}

/* How many passes an extract or a vecint makes. Pass t works on row or selector z % (64 / passes) + t * 64 / passes. */
static unsigned count_passes(const amxgen_amx *amx, uint64_t operand) {
    return amx->generation >= 2 && BIT(31) ? 2u << BIT(25) : 1;
}

static unsigned pass_row(uint64_t operand, unsigned passes, unsigned t) {
    return modulo(BITS(20, 25), over(64, passes)) + t * over(64, passes);
}

#include "soft_floats.inc"

/* ---- Loads and stores ---- */

size_t amxgen_transfer_bytes(const amxgen_amx *amx, unsigned opcode, uint64_t operand) {
    if (opcode > STZI) return 0;
    if (opcode >= LDZI || !BIT(62)) return 64;
    return opcode <= LDY && amx->generation >= 2 && BIT(60) ? 256 : 128;
}

static amxgen_status transfer(amxgen_amx *amx, unsigned opcode, uint64_t operand, uint8_t *memory) {
    unsigned blocks = (unsigned)amxgen_transfer_bytes(amx, opcode, operand) / 64;
    unsigned stride = opcode <= LDY && amx->generation >= 3 && BIT(61) ? over(8, blocks) : 1;
    if (blocks > 1 && ADDRESS % 128) return AMXGEN_MISALIGNED;
    for (unsigned t = 0; t < blocks; t++, memory += 64) {
        uint8_t *block = opcode >= LDZ ? amx->z[(BITS(56, 61) + t) % 64]
                                       : (opcode & 1 ? amx->y : amx->x) + 64 * ((BITS(56, 58) + t * stride) % 8);
        if (opcode <= LDY || opcode == LDZ) memcpy(block, memory, 64);
        else memcpy(memory, block, 64);
    }
    return AMXGEN_OK;
}

static amxgen_status transfer_interleaved(amxgen_amx *amx, unsigned opcode, uint64_t operand, uint8_t *memory) {
    for (unsigned t = 0; t < 16; t++, memory += 4) {
        uint8_t *word = amx->z[2 * BITS(57, 61) + t % 2] + 4 * (8 * BIT(56) + t / 2);
        if (opcode == LDZI) memcpy(word, memory, 4);
        else memcpy(memory, word, 4);
    }
    return AMXGEN_OK;
}

/* ---- Extracts ---- */

/* Row or column `selector` of Z, each lane narrowed from `z_width` to `width` if they differ. */
static void gather(uint8_t out[64], const amxgen_amx *amx, unsigned opcode, uint64_t operand, unsigned selector,
                   unsigned z_width, unsigned width, unsigned row_stride) {
    if (z_width == width && opcode == EXTRH) {
        memcpy(out, amx->z[selector], 64);
    } else if (z_width == 2 && width == 2) {
        for (unsigned k = 0; k < 32; k++) memcpy(out + 2 * k, amx->z[2 * k + selector % 2] + align(selector, 2), 2);
    } else {
        requantiser how = {BITS(58, 62), 8 * width, BIT(54), BIT(55), BIT(56)};
        unsigned group = over(z_width, width);
        for (unsigned k = 0; k < over(64, width); k++) {
            unsigned row = align(opcode == EXTRH ? selector : k * width, z_width);
            row += modulo(selector + modulo(k, group) * row_stride, z_width);
            unsigned lane = opcode == EXTRH ? over(k, group) : over(selector, z_width);
            int64_t value = get(amx->z[row], lane, z_width, BIT(57));
            if (group > 1 && BIT(63)) value = (int64_t)converted(&F32, BIT(62) ? &BF16 : &F16, (uint32_t)value);
            else if (group > 1) value = requantise(value, how);
            put(out, k, width, value);
        }
    }
}

/* Write the first `written` bytes of each enabled lane to a window. */
static void scatter(uint8_t ring[512], unsigned offset, const uint8_t vector[64], unsigned width, unsigned written,
                    uint64_t lanes) {
    if (lanes == ALL_LANES && written == width && offset <= 448) {
        memcpy(ring + offset, vector, 64);
        return;
    }
    for (unsigned t = 0; t < 64; t++)
        if (has(lanes, over(t, width)) && modulo(t, width) < written) ring[(offset + t) % 512] = vector[t];
}

static amxgen_status extract_extended(amxgen_amx *amx, unsigned opcode, uint64_t operand) {
    unsigned code = BITS(11, 14), z_width = 2, width = 2;
    if (code == 8) z_width = width = 4;
    else if ((code == 9 || code == 10) && (!BIT(63) || amx->generation >= 2)) z_width = 4;
    else if (BIT(63)) z_width = width = code == 1 ? 8 : 2;
    else if (code == 0) z_width = width = 1;
    else if (code == 13) width = 1;
    else if (code == 11) z_width = 4, width = 1;

    unsigned passes = count_passes(amx, operand), offset = BITS(0, 8);
    unsigned mode = passes > 1 ? 0 : BITS(38, 40), value = passes > 1 ? 0 : BITS(32, 37);
    if (passes > 1 && amx->generation >= 4) offset = align(offset, 64);
    for (unsigned t = 0; t < passes; t++) {
        uint8_t vector[64] = {0};
        if (mode != 0 || value != ZERO_RESULT)
            gather(vector, amx, opcode, operand, pass_row(operand, passes, t), z_width, width, code == 10 ? 2 : 1);
        uint64_t lanes = enabled(mode, value, over(64, width), true);
        scatter(BIT(10) ? amx->y : amx->x, offset + 64 * t, vector, width, width, lanes);
    }
    return AMXGEN_OK;
}

static amxgen_status extract(amxgen_amx *amx, unsigned opcode, uint64_t operand) {
    bool row = opcode == EXTRH;
    if (BIT(26)) return extract_extended(amx, opcode, operand);
    if (BIT(27)) {
        if (row) memcpy(amx->x + 64 * BITS(16, 18), amx->y + 64 * BITS(20, 22), 64);
        else memcpy(amx->y + 64 * BITS(6, 8), amx->x + 64 * BITS(20, 22), 64);
        return AMXGEN_OK;
    }
    uint8_t vector[64];
    unsigned written = 8 >> BITS(28, 29), width = written == 1 ? 2 : written;
    unsigned mode = row ? BITS(46, 47) : BITS(37, 38), value = row ? BITS(41, 45) : BITS(32, 36);
    uint64_t lanes = enabled(mode, value, over(64, width), false);
    gather(vector, amx, opcode, operand, BITS(20, 25), width, width, 1);
    scatter(row ? amx->x : amx->y, row ? BITS(10, 18) : BITS(0, 8), vector, width, written, lanes);
    return AMXGEN_OK;
}

#include "arithmetic.inc"
#include "host_floats.inc"
#include "float_arithmetic.inc"

/* ---- genlut ---- */

/* `floats` is null for a table of integers. */
static void search(uint8_t vector[64], const uint8_t table[64], unsigned width, bool is_signed, const format *floats) {
    uint8_t packed[64] = {0};
    unsigned lanes = over(64, width), index_bits = width == 2 ? 5 : 4;
    for (unsigned k = 0, bit = 0; k < lanes; k++, bit += index_bits) {
        int64_t value = get(vector, k, width, is_signed);
        unsigned above = 0;
        for (; above < lanes; above++) {
            int64_t entry = get(table, above, width, is_signed);
            if (floats ? is_greater(floats, (uint64_t)entry, (uint64_t)value) : entry > value) break;
        }
        put(packed + bit / 8, 0, 2, packed[bit / 8] | modulo(above - 1, lanes) << bit % 8);
    }
    memcpy(vector, packed, 64);
}

static amxgen_status genlut(amxgen_amx *amx, uint64_t operand) {
    static const uint8_t widths[16] = {4, 2, 8, 4, 2, 4, 2, 4, 2, 1, 8, 4, 2, 1, 2, 1};
    const uint8_t *table = (BIT(59) ? amx->y : amx->x) + 64 * BITS(60, 62);
    unsigned mode = BITS(53, 56);
    bool lookup = mode >= 7;
    uint8_t vector[64];
    const format *floats[3] = {&F32, amx->generation >= 2 && BIT(30) ? &BF16 : &F16, &F64};
    read_window(vector, BIT(10) ? amx->y : amx->x, BITS(0, 8));
    if (lookup) expand(vector, table, mode <= 9 ? 2 : mode <= 13 ? 4 : 5, widths[mode]);
    else search(vector, table, widths[mode], mode <= 4, mode <= 2 ? floats[mode] : NULL);
    memcpy(lookup && BIT(26) ? amx->z[BITS(20, 25)] : (BIT(25) ? amx->y : amx->x) + 64 * BITS(20, 22), vector, 64);
    return AMXGEN_OK;
}

/* ---- Entry points ---- */

amxgen_status amxgen_execute_at(amxgen_amx *amx, unsigned opcode, uint64_t operand, uint8_t *memory) {
    if (opcode > GENLUT || (opcode == SET_CLR && operand > 1)) return AMXGEN_UNKNOWN;
    if (opcode == SET_CLR && operand == 0) {
        if (amx->on) return AMXGEN_ALREADY_ON;
        *amx = (amxgen_amx){.generation = amx->generation, .on = 1};
        return AMXGEN_OK;
    }
    if (!amx->on) return AMXGEN_OFF;
    if (opcode <= STZ) return transfer(amx, opcode, operand, memory);
    if (opcode <= STZI) return transfer_interleaved(amx, opcode, operand, memory);
    switch (opcode) {
    case EXTRH:
    case EXTRV: return extract(amx, opcode, operand);
    case GENLUT: return genlut(amx, operand);
    case MAC16: mac16(amx, operand); return AMXGEN_OK;
    case VECINT: vecint(amx, operand); return AMXGEN_OK;
    case MATINT: matint(amx, operand); return AMXGEN_OK;
    case FMA16:
    case FMS16: fma_or_fms(amx, operand, &F16, opcode == FMS16); return AMXGEN_OK;
    case FMA32:
    case FMS32: fma_or_fms(amx, operand, &F32, opcode == FMS32); return AMXGEN_OK;
    case FMA64:
    case FMS64: fma_or_fms(amx, operand, &F64, opcode == FMS64); return AMXGEN_OK;
    case VECFP: vecfp(amx, operand); return AMXGEN_OK;
    case MATFP: matfp(amx, operand); return AMXGEN_OK;
    case SET_CLR: amx->on = 0; return AMXGEN_OK;
    default: return AMXGEN_UNKNOWN;
    }
}

amxgen_status amxgen_execute(amxgen_amx *amx, unsigned opcode, uint64_t operand) {
    return amxgen_execute_at(amx, opcode, operand, (uint8_t *)(uintptr_t)ADDRESS);
}

const char *amxgen_status_text(amxgen_status status) {
    switch (status) {
    case AMXGEN_OK: return "no fault";
    case AMXGEN_OFF: return "AMX is off";
    case AMXGEN_ALREADY_ON: return "AMX is already on, and set does not nest";
    case AMXGEN_MISALIGNED: return "a transfer of several registers needs an address that is a multiple of 128";
    default: return "not a known AMX instruction";
    }
}

static _Thread_local amxgen_amx own = {.generation = 1};

amxgen_amx *amxgen_emulate_state(void) { return &own; }

void amxgen_emulate_generation(int generation) { own.generation = generation; }

__attribute__((weak, visibility("default"))) _Thread_local unsigned amxgen_emulate_valid_on;

void amxgen_emulate(unsigned opcode, uint64_t operand) {
    int32_t chosen = own.generation;
    unsigned valid_on = amxgen_emulate_valid_on;
    if (valid_on && !(chosen >= 1 && chosen <= 4 && valid_on >> (chosen - 1) & 1))
        own.generation = __builtin_ctz(valid_on) + 1;
    amxgen_status status = amxgen_execute(&own, opcode, operand);
    own.generation = chosen;
    if (status == AMXGEN_OK) return;
    fprintf(stderr, "AMX fault at opcode %u, operand 0x%016" PRIx64 ": %s\n", opcode, operand,
            amxgen_status_text(status));
    abort();
}
