/* Chooses the best clock that the machine has, and times several subjects side by side. */
#ifndef HARNESS_TIMING_H
#define HARNESS_TIMING_H

#include "system.h"

/* Chooses the clock, brings the core up to speed, and finds what a reading costs. */
void start_clock(void);
enum counters clock_counters(void);
const char *clock_unit(void);

struct moment {
    uint64_t nanoseconds;
    struct cycles cycles;
    bool is_valid;
};

struct span {
    double time; /* in the clock's unit, less the cost of reading it */
    uint64_t nanoseconds;
    bool is_valid; /* not if a reading failed, or any of it ran on an efficiency core */
};

struct moment now(void);
struct span since(struct moment start);

/* Readings by core type are rationed. So where samples come by the million, they read the total, and the core type is
 * asked only around a batch of them. Ending it tells whether it ran on performance cores throughout. */
struct moment start_batch(void);
bool end_batch(struct moment start);

/* For one call. `low` and `high` are the quartiles. */
struct timing {
    double median, low, high;
    unsigned samples, dropped;
};

struct subject {
    /* Prepares, makes `warm_up` calls, and times `calls` more. */
    struct span (*sample)(const void *context, uint64_t warm_up, uint64_t calls);
    const void *context;
    struct timing *timing;
};

/* How many calls make a sample long enough that the clock's own cost does not matter. */
uint64_t calls_per_sample(struct subject subject);

/* Samples each subject once a round, in a new order each time. Past `seconds`, it settles for fewer rounds. */
void time_together(const struct subject *subjects, size_t count, double seconds);

void sort_numbers(double *values, size_t count);

#endif
