/* Times calls with the best of the clocks that system.h offers. */
#include "timing.h"

#include <stdlib.h>

#include "chip.h"

/* An emulated run only shows that the code works, so it is brief. */
enum {
    SAMPLES = EMULATED ? 5 : 31,
    FEWEST_ROUNDS = EMULATED ? 1 : 5,
    MOST_ROUNDS = 4 * SAMPLES,
    SAMPLE_NANOSECONDS = 250000,
    SPIN_NANOSECONDS = EMULATED ? 1000000 : 300000000,
    MOST_CALLS = 1 << 24,
};

static enum counters counters;
static bool has_total, in_batch;
static double reading_cost;

enum counters clock_counters(void) { return counters; }

const char *clock_unit(void) { return counters == NO_COUNTERS ? "ns" : "cycles"; }

struct moment now(void) {
    struct moment moment = {.is_valid = true};
    chip_drain();
    moment.nanoseconds = system_nanoseconds();
    if (counters != NO_COUNTERS)
        moment.is_valid = system_cycles(in_batch && has_total ? COUNTERS_IN_TOTAL : counters, &moment.cycles);
    return moment;
}

struct span since(struct moment start) {
    struct moment end = now();
    uint64_t nanoseconds = end.nanoseconds - start.nanoseconds;
    double time = (double)(counters == NO_COUNTERS ? nanoseconds : end.cycles.performance - start.cycles.performance);
    bool is_valid = start.is_valid && end.is_valid && end.cycles.efficiency == start.cycles.efficiency &&
                    end.cycles.performance >= start.cycles.performance;
    return (struct span){time - reading_cost, nanoseconds, is_valid};
}

struct moment start_batch(void) {
    struct moment start = now();
    in_batch = true;
    return start;
}

bool end_batch(struct moment start) {
    in_batch = false;
    return since(start).is_valid;
}

static void spin(uint64_t nanoseconds) {
    for (uint64_t start = system_nanoseconds(); system_nanoseconds() - start < nanoseconds;) {}
}

/* A virtual machine may answer, but with counters that stand still. */
static bool counters_advance(enum counters tried) {
    struct cycles before, after;
    if (!system_cycles(tried, &before)) return false;
    spin(SAMPLE_NANOSECONDS);
    return system_cycles(tried, &after) &&
           after.performance + after.efficiency > before.performance + before.efficiency;
}

static int compare_numbers(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_numbers(double *values, size_t count) { qsort(values, count, sizeof *values, compare_numbers); }

void start_clock(void) {
    while (counters != NO_COUNTERS && !counters_advance(counters)) counters++;
    has_total = counters_advance(COUNTERS_IN_TOTAL);
    spin(SPIN_NANOSECONDS);
    double costs[101];
    size_t count = 0;
    for (size_t i = 0; i < COUNT(costs); i++) {
        struct span span = since(now());
        if (span.is_valid) costs[count++] = span.time;
    }
    sort_numbers(costs, count);
    if (count) reading_cost = costs[count / 2];
}

uint64_t calls_per_sample(struct subject subject) {
    for (uint64_t calls = 1;; calls *= 2) {
        /* One long sample may be an interruption, or a first touch of memory. */
        bool is_long = true;
        for (int tries = EMULATED ? 1 : 2; is_long && tries; tries--)
            is_long = subject.sample(subject.context, 0, calls).nanoseconds >= SAMPLE_NANOSECONDS;
        if (is_long || calls == MOST_CALLS) return calls;
    }
}

struct series {
    struct subject subject;
    uint64_t calls;
    bool is_slow;
    double times[SAMPLES];
};

static void take_sample(struct series *series) {
    struct timing *timing = series->subject.timing;
    uint64_t warm_up = series->is_slow ? 0 : series->calls / 4 + 1;
    struct span span = series->subject.sample(series->subject.context, warm_up, series->calls);
    /* A call of milliseconds warms its own caches. */
    series->is_slow = series->calls == 1 && span.nanoseconds > 8 * SAMPLE_NANOSECONDS;
    if (span.is_valid && span.time > 0) series->times[timing->samples++] = span.time / (double)series->calls;
    else timing->dropped++;
}

void time_together(const struct subject *subjects, size_t count, double seconds) {
    struct series *all = allocate(count * sizeof *all);
    uint64_t deadline = system_nanoseconds() + (uint64_t)(seconds * 1e9);
    for (size_t i = 0; i < count; i++)
        all[i] = (struct series){.subject = subjects[i], .calls = calls_per_sample(subjects[i])};
    for (int round = 0; round < MOST_ROUNDS && (round < FEWEST_ROUNDS || system_nanoseconds() < deadline); round++)
        for (size_t i = 0; i < count; i++) {
            size_t other = i + random_word() % (count - i);
            struct series next = all[other];
            all[other] = all[i];
            all[i] = next;
            if (next.subject.timing->samples < SAMPLES) take_sample(&all[i]);
        }
    for (size_t i = 0; i < count; i++) {
        struct timing *timing = all[i].subject.timing;
        unsigned samples = timing->samples;
        double *times = all[i].times;
        if (!samples) continue;
        sort_numbers(times, samples);
        timing->median = (times[(samples - 1) / 2] + times[samples / 2]) / 2;
        timing->low = times[samples / 4];
        timing->high = times[samples - 1 - samples / 4];
    }
    free(all);
}
