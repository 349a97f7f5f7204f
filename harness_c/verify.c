/* Checks that every entry point of a kernel computes the right outputs, and stores nothing anywhere else. */
#include "parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "chip.h"

struct check {
    const struct kernel *kernel;
    const struct specification *specification;
    char doing[120];
    const char *problem;
};

static bool stored_elsewhere(const struct arrays *after, const struct arrays *before) {
    size_t start = 0;
    for (size_t b = 0; b < after->count; b++) {
        if (role_of(after, b) == INPUT) continue;
        if (memcmp(after->base + start, before->base + start, after->offsets[b] - start)) return true;
        start = after->offsets[b] + after->bytes[b] + SLACK_BYTES;
    }
    return memcmp(after->base + start, before->base + start, after->total_bytes - start) != 0;
}

static const char *problem_with(struct callee callee, const struct arrays *before, uint64_t digest) {
    memcpy(callee.arrays->base, before->base, before->total_bytes);
    if (callee.needs_amx_on) {
        static _Alignas(BUFFER_ALIGNMENT) amxgen_amx arbitrary;
        random_bytes(&arbitrary, sizeof arbitrary);
        chip_on();
        chip_load(&arbitrary);
    }
    call(callee.function, callee.arrays, 1);
    if (!callee.needs_amx_on) chip_on(); /* faults if the kernel left AMX on */
    chip_off();
    if (output_digest(callee.arrays) != digest) return "a wrong result";
    return stored_elsewhere(callee.arrays, before) ? "a store outside its outputs and scratch" : NULL;
}

static const char *trial_name(enum trial trial, const struct specification *specification) {
    if (trial != UNIFORM) return trial == RANDOM ? "random" : "extreme";
    for (const struct buffer *buffer = specification->buffers; buffer->role; buffer++) {
        if (buffer->contract.given.declared) return "lowest";
        if (buffer->fraction_bits && buffer->role & INPUT) return "tiny";
    }
    return "all-ones";
}

static void run_trials(void *state) {
    struct check *check = state;
    const struct kernel *kernel = check->kernel;
    const struct {
        entry_point *function;
        bool is_raw;
        const char *name;
    } entry_points[] = {
        {kernel->assembly.set_clr, false, "the .S"},
        {kernel->assembly.raw, true, "the raw entry point of the .S"},
        {kernel->c.set_clr, false, "the .c"},
        {kernel->c.raw, true, "the raw entry point of the .c"},
    };
    for (enum trial trial = RANDOM; trial <= UNIFORM && !check->problem; trial++) {
        struct arrays before = arrays_for_trial(check->specification, kernel->scratch_bytes, trial), arrays = before;
        arrays.base = allocate(arrays.total_bytes);
        const char *inputs = trial_name(trial, check->specification);
        for (size_t i = 0; i < COUNT(entry_points) && !check->problem; i++) {
            if (!entry_points[i].function) continue;
            snprintf(check->doing, sizeof check->doing, "%s on %s inputs", entry_points[i].name, inputs);
            struct callee callee = {entry_points[i].function, entry_points[i].is_raw, &arrays};
            check->problem = problem_with(callee, &before, check->specification->digests[trial]);
        }
        free(before.base);
        free(arrays.base);
    }
}

void verify(struct entry *entry, const struct kernel *kernel, const struct specification *specification) {
    struct check check = {.kernel = kernel, .specification = specification};
    const char *fate = in_child(run_trials, &check, sizeof check);
    if (fate || check.problem)
        set_verdict(entry, fate ? CRASHED : WRONG, "%s from %s", fate ? fate : check.problem, check.doing);
    else set_verdict(entry, RIGHT, "checked %s", kernel->assembly.raw ? "the .S and the .c" : "the .c");
}
