/* Verifies each kernel that is built in, and times it beside its baselines. */
#include "parts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "accelerate.h"
#include "chip.h"
#include "portable.h"

enum { RAW, SET_AND_CLR, RAW_ON_STACK, SET_AND_CLR_ON_STACK, C_RAW };
static const char *const COLUMN_NAMES[COLUMNS] = {"raw", "set_clr", "raw_on_stack", "set_clr_on_stack", "c_raw"};
static const double SECONDS_FOR_A_GROUP = 0.6;
static const char PAPER[] = "_paper";

/* One line of the results. */
struct member {
    struct kernel kernel;
    bool is_accelerate;
    struct entry entry;
    struct arrays arrays;
    struct callee callees[COLUMNS];
};

/* A kernel and its baseline share a group, which is their name without "_paper". */
static size_t group_length(const char *name) {
    size_t length = strlen(name), suffix = strlen(PAPER);
    return length > suffix && !strcmp(name + length - suffix, PAPER) ? length - suffix : length;
}

static bool same_group(const char *a, const char *b) {
    return group_length(a) == group_length(b) && !strncmp(a, b, group_length(a));
}

/* Whether the user named it, or with `as_baseline` the kernel that it is the baseline of. */
static bool is_chosen(const struct options *options, const char *name, bool as_baseline) {
    for (int i = 0; i < options->name_count; i++) {
        if (!strcmp(options->names[i], name)) return true;
        if (as_baseline && same_group(options->names[i], name) && group_length(name) < strlen(name)) return true;
    }
    return options->name_count == 0;
}

static const struct specification *specification_of(const char *name) {
    for (const struct specification *one = SPECIFICATIONS; one->name; one++)
        if (!strcmp(one->name, name)) return one;
    return NULL;
}

static struct arrays packed(const struct arrays *arrays) {
    return lay_out(arrays->specification, arrays->bytes[arrays->count - 1], BUFFER_ALIGNMENT);
}

static bool fits_on_stack(const struct arrays *arrays) {
    struct rlimit limit;
    return getrlimit(RLIMIT_STACK, &limit) == 0 && packed(arrays).total_bytes + (1 << 20) < limit.rlim_cur;
}

/* The arrays share pages with one another and with the frames of the calls, as a caller's local arrays would. */
static struct span sample_on_stack(const void *context, uint64_t warm_up, uint64_t calls) {
    struct callee callee = *(const struct callee *)context;
    struct arrays arrays = packed(callee.arrays);
    uint8_t stack[arrays.total_bytes + BUFFER_ALIGNMENT];
    arrays.base = stack + (-(uintptr_t)stack & (BUFFER_ALIGNMENT - 1));
    copy_inputs(&arrays, callee.arrays);
    callee.arrays = &arrays;
    return sample_callee(&callee, warm_up, calls);
}

/* Returns how many subjects it added. */
static size_t add_subjects(struct member *member, const struct specification *specification, struct subject *subjects) {
    const struct kernel *kernel = &member->kernel;
    struct arrays *arrays = &member->arrays;
    struct callee *callees = member->callees;
    *arrays = arrays_for_trial(specification, kernel->scratch_bytes, RANDOM);
    if (kernel->assembly.raw) {
        callees[RAW] = (struct callee){kernel->assembly.raw, true, arrays};
        callees[SET_AND_CLR] = (struct callee){kernel->assembly.set_clr, false, arrays};
        callees[C_RAW] = (struct callee){kernel->c.raw, true, arrays};
    } else if (kernel->c.raw) {
        callees[RAW] = (struct callee){kernel->c.raw, true, arrays};
        callees[SET_AND_CLR] = (struct callee){kernel->c.set_clr, false, arrays};
    } else if (member->is_accelerate) {
        callees[SET_AND_CLR] = (struct callee){kernel->c.set_clr, false, arrays};
    } else { /* portable C, which has no AMX to turn on */
        callees[RAW] = (struct callee){kernel->c.set_clr, false, arrays};
    }
    if (fits_on_stack(arrays)) {
        callees[RAW_ON_STACK] = callees[RAW];
        callees[SET_AND_CLR_ON_STACK] = callees[SET_AND_CLR];
    }
    size_t count = 0;
    for (int column = 0; column < COLUMNS; column++) {
        bool on_stack = column == RAW_ON_STACK || column == SET_AND_CLR_ON_STACK;
        if (callees[column].function)
            subjects[count++] = (struct subject){on_stack ? sample_on_stack : sample_callee, &callees[column],
                                                 &member->entry.timings[column]};
    }
    return count;
}

static void run_group(const struct options *options, struct member *members, size_t count) {
    struct subject *subjects = allocate(count * COLUMNS * sizeof *subjects);
    size_t subject_count = 0;
    for (struct member *member = members; member < members + count; member++) {
        const struct kernel *kernel = &member->kernel;
        const struct specification *specification = specification_of(kernel->name);
        struct entry *entry = &member->entry;
        *entry = (struct entry){.name = kernel->name, .target = kernel->soc, .digest = kernel->digest};
        if (member->is_accelerate)
            member->kernel.c.set_clr = prepare_accelerate(entry, specification);
        else if (!is_valid_on(kernel->valid_on, options->generation))
            set_verdict(entry, NOT_VALID, "not run, since it is not valid on an M%d", options->generation);
        else if (!specification)
            set_verdict(entry, UNCHECKED, "not run, since it has no vectors here; use `amxgen harness run`");
        else
            verify(entry, kernel, specification);
        if (entry->verdict == RIGHT) subject_count += add_subjects(member, specification, subjects + subject_count);
    }
    time_together(subjects, subject_count, SECONDS_FOR_A_GROUP);
    for (struct member *member = members; member < members + count; member++) {
        bool is_tested = member->callees[RAW].needs_amx_on && is_chosen(options, member->kernel.name, false);
        if (options->constant_time && is_tested)
            member->entry.constant_time = test_constant_time(&member->callees[RAW], options->seconds);
        bool is_absent = EMULATED && member->is_accelerate && member->entry.verdict == UNCHECKED;
        if (!is_absent) add_entry(&member->entry);
        free(member->arrays.base);
    }
    free(subjects);
}

static struct kernel portable_version(const struct specification *specification) {
    return (struct kernel){.name = specification->name,
                           .soc = "portable-c",
                           .scratch_bytes = PORTABLE_SCRATCH_BYTES,
                           .valid_on = ~0u,
                           .c.set_clr = specification->portable};
}

void run_kernels(const struct options *options) {
    size_t total = 0;
    while (KERNELS[total].name) total++;
    bool *done = allocate(total);
    struct member *members = allocate((total + 2) * sizeof *members);
    start_section("kernels", COLUMN_NAMES);
    for (size_t first = 0; first < total; first++) {
        if (done[first]) continue;
        const struct specification *with_portable = NULL, *product = NULL;
        size_t count = 0;
        for (size_t i = first; i < total; i++) {
            if (!same_group(KERNELS[first].name, KERNELS[i].name) || !is_chosen(options, KERNELS[i].name, true))
                continue;
            const struct specification *specification = specification_of(KERNELS[i].name);
            if (specification && specification->portable) with_portable = specification;
            if (specification && specification->product.rows) product = specification;
            members[count++] = (struct member){.kernel = KERNELS[i]};
            done[i] = true;
        }
        if (with_portable) members[count++] = (struct member){.kernel = portable_version(with_portable)};
        if (product) members[count++] = (struct member){.kernel.name = product->name, .is_accelerate = true};
        run_group(options, members, count);
    }
    free(members);
    free(done);
}
