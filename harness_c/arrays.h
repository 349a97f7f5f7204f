/* Lays out a kernel's arguments in memory, fills them for a trial, and calls the kernel with them. */
#ifndef HARNESS_ARRAYS_H
#define HARNESS_ARRAYS_H

#include "floats.h"
#include "table.h"
#include "timing.h"

enum { SLACK_BYTES = 64, BUFFER_ALIGNMENT = 128 };
/* In an input with limits, UNIFORM is its lowest value and ZERO its nearest to zero. Otherwise UNIFORM is all ones.
 * Floats are ordinary numbers in RANDOM, and tiny ones in UNIFORM, where all ones would be nothing but NaNs. */
enum trial { RANDOM, EXTREME, UNIFORM, ZERO };

/* The buffers in order, and then scratch. */
struct arrays {
    const struct specification *specification;
    size_t count, offsets[ARGUMENTS], bytes[ARGUMENTS], total_bytes;
    uint8_t *base;
};

/* The caller sets `base`, to `total_bytes` of memory with this alignment. */
struct arrays lay_out(const struct specification *specification, size_t scratch_bytes, size_t alignment);

/* Each array on pages of its own, filled for the trial, with random bytes all around. The caller frees `base`. */
struct arrays arrays_for_trial(const struct specification *specification, size_t scratch_bytes, enum trial trial);

struct float_format format_of(struct buffer buffer);
enum role role_of(const struct arrays *arrays, size_t index);
void copy_inputs(const struct arrays *to, const struct arrays *from);
uint64_t output_digest(const struct arrays *arrays);

void call(entry_point *function, const struct arrays *arrays, uint64_t calls);

/* An entry point with all that it needs to be timed. */
struct callee {
    entry_point *function;
    bool needs_amx_on;
    const struct arrays *arrays;
};

/* For a struct subject whose context is a struct callee. */
struct span sample_callee(const void *context, uint64_t warm_up, uint64_t calls);

#endif
