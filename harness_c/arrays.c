/* Lays out and fills a kernel's arguments. The inputs and the digest must match those of selftest/vectors.py. */
#include "arrays.h"

#include <string.h>

#include "chip.h"

struct arrays lay_out(const struct specification *specification, size_t scratch_bytes, size_t alignment) {
    /* The first bytes stay free, so that a store just below the first array shows. */
    struct arrays arrays = {.specification = specification, .total_bytes = alignment};
    for (const struct buffer *buffer = specification->buffers;; buffer++) {
        size_t bytes = buffer->role ? buffer->elements * buffer->width : scratch_bytes;
        arrays.offsets[arrays.count] = arrays.total_bytes;
        arrays.bytes[arrays.count++] = bytes;
        arrays.total_bytes += round_up(bytes + 2 * SLACK_BYTES, alignment);
        if (!buffer->role) return arrays;
    }
}

struct float_format format_of(struct buffer buffer) {
    return (struct float_format){buffer.width, buffer.fraction_bits};
}

enum role role_of(const struct arrays *arrays, size_t index) { return arrays->specification->buffers[index].role; }

static uint64_t place(size_t buffer, size_t element) { return ((uint64_t)(buffer + 1) << 28) + element; }

static int64_t input_within(enum trial trial, uint64_t place, struct limits limits) {
    int64_t low = limits.low, high = limits.high, zero = low > 0 ? low : high < 0 ? high : 0;
    int64_t extremes[] = {low, high, zero, low, high};
    if (trial == RANDOM) return low + (int64_t)(mix(place) % (uint64_t)(high - low + 1));
    return trial == EXTREME ? extremes[mix(place) % COUNT(extremes)] : trial == UNIFORM ? low : zero;
}

static uint64_t float_input(enum trial trial, uint64_t place, struct buffer buffer) {
    /* One NaN spoils every sum that it enters, so even a large buffer gets only about eight such values. */
    if (trial == EXTREME) return extreme_float(format_of(buffer), mix(place), buffer.elements / 8 + 4);
    return trial == ZERO ? 0 : (trial == RANDOM ? ordinary_float : tiny_float)(format_of(buffer), mix(place));
}

static uint64_t input(enum trial trial, uint64_t place, struct buffer buffer) {
    if (buffer.fraction_bits) return float_input(trial, place, buffer);
    if (buffer.contract.given.declared) return (uint64_t)input_within(trial, place, buffer.contract.given);
    uint64_t sign = UINT64_C(1) << (8 * buffer.width - 1), extremes[] = {0, 1, sign - 1, sign, UINT64_MAX};
    if (trial == ZERO) return 0;
    return trial == RANDOM ? mix(place) : trial == EXTREME ? extremes[mix(place) % COUNT(extremes)] : UINT64_MAX;
}

struct arrays arrays_for_trial(const struct specification *specification, size_t scratch_bytes, enum trial trial) {
    struct arrays arrays = lay_out(specification, scratch_bytes, APPLE_PAGE_BYTES);
    arrays.base = allocate(arrays.total_bytes);
    random_bytes(arrays.base, arrays.total_bytes);
    for (size_t b = 0; b < arrays.count; b++) {
        struct buffer buffer = specification->buffers[b];
        uint8_t *next = arrays.base + arrays.offsets[b];
        for (size_t i = 0; buffer.role & INPUT && i < buffer.elements; i++) {
            uint64_t value = input(trial, place(b, i), buffer);
            for (unsigned byte = 0; byte < buffer.width; byte++) *next++ = (uint8_t)(value >> 8 * byte);
        }
    }
    return arrays;
}

void copy_inputs(const struct arrays *to, const struct arrays *from) {
    for (size_t b = 0; b < from->count; b++)
        if (role_of(from, b) & INPUT) memcpy(to->base + to->offsets[b], from->base + from->offsets[b], from->bytes[b]);
}

/* What counts of an element: its low bits, or its residue. Outside its limits, it matches no right result. */
static uint64_t counted(uint64_t bits, struct buffer buffer) {
    struct contract contract = buffer.contract;
    uint64_t sign = contract.is_signed ? UINT64_C(1) << (8 * buffer.width - 1) : 0;
    int64_t value = (int64_t)(bits ^ sign) - (int64_t)sign, modulus = contract.modulus;
    if (contract.result.declared && (value < contract.result.low || value > contract.result.high)) return UINT64_MAX;
    return modulus ? (uint64_t)((value % modulus + modulus) % modulus) : bits & ((UINT64_C(1) << buffer.bits) - 1);
}

uint64_t output_digest(const struct arrays *arrays) {
    uint64_t digest = 0;
    for (size_t b = 0; b < arrays->count; b++) {
        struct buffer buffer = arrays->specification->buffers[b];
        for (size_t i = 0; buffer.role & OUTPUT && i < buffer.elements; i++) {
            uint64_t value = 0;
            memcpy(&value, arrays->base + arrays->offsets[b] + i * buffer.width, buffer.width);
            digest += mix(place(b, i) << 32 ^ (buffer.fraction_bits ? value : counted(value, buffer)));
        }
    }
    return digest;
}

/* The loop stores nothing, since a store by the core stalls AMX. */
void call(entry_point *function, const struct arrays *arrays, uint64_t calls) {
    void *a[ARGUMENTS];
    for (size_t i = 0; i < ARGUMENTS; i++) a[i] = arrays->base + arrays->offsets[i];
    while (calls--) function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
}

struct span sample_callee(const void *context, uint64_t warm_up, uint64_t calls) {
    const struct callee *callee = context;
    if (callee->needs_amx_on) chip_on();
    call(callee->function, callee->arrays, warm_up);
    struct moment start = now();
    call(callee->function, callee->arrays, calls);
    struct span span = since(start);
    if (callee->needs_amx_on) chip_off();
    return span;
}
