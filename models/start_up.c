/* Proves the start-up bound. No instruction issues before its head (see heads.c), counted from when its call begins
 * to enter the window. The next call begins only once the window can hold all that is left of this one. */

#include <stdlib.h>

#include "bounds.h"

enum { BUCKETS = 1 << 14, ALL = PORTS };

/* The instructions that wait in the window and have heads in some range, on each port and in ALL. */
typedef struct {
    int64_t count[PORTS + 1], halves[PORTS], earliest;
} Bucket;

static double latest_issue(const Walk *walk, Bucket *buckets, int64_t width, int64_t bucket_count, int left) {
    const Machine *machine = walk->machine;
    int64_t lightest[PORTS] = {0}, heaviest[PORTS] = {0}, bound = 0;
    for (int64_t i = 0; i < walk->trace->length; i++) {
        const Shape *shape = shape_in(walk->trace, i);
        if (machine->queue[shape->unit]) continue;
        Bucket *bucket = &buckets[walk->heads[i] / width];
        if (!bucket->count[ALL]++ || walk->heads[i] < bucket->earliest) bucket->earliest = walk->heads[i];
        int halves = held_halves(machine, shape);
        for (int port = 0; port < PORTS; port++) {
            if (!(machine->ports[shape->unit] >> port & 1)) continue;
            bucket->count[port]++;
            bucket->halves[port] += halves;
            heaviest[port] = later(heaviest[port], halves);
            if (!lightest[port] || halves < lightest[port]) lightest[port] = halves;
        }
    }
    Bucket late = {0};
    for (const Bucket *bucket = buckets + bucket_count; bucket != buckets;) {
        if (!(--bucket)->count[ALL]) continue;
        if ((late.count[ALL] += bucket->count[ALL]) > left) bound = later(bound, bucket->earliest + 1);
        for (int port = 0; port < PORTS; port++) {
            late.halves[port] += bucket->halves[port];
            /* All but `left` issue in time, and the last of those waits for the port to be done with the others. */
            int64_t others = (late.count[port] += bucket->count[port]) - left - 1;
            int64_t halves = later(others * lightest[port], late.halves[port] - (left + 1) * heaviest[port]);
            if (others >= 0) bound = later(bound, bucket->earliest + halves / 2 + 1);
        }
    }
    return (double)bound;
}

int bound_start_up(Walk *walk, Bounds *bounds) {
    /* The next call's first instruction needs a place in the window, unless it can be one for the store queue. */
    int left = walk->machine->capacity[0] - 1;
    int64_t latest = 0;
    begin_walk(walk, 0, 0);
    for (int64_t i = 0; i < walk->trace->length; i++) {
        int64_t head = step(walk, i, 1);
        latest = later(latest, head);
        if (!head && walk->machine->queue[shape_in(walk->trace, i)->unit]) left = walk->machine->capacity[0];
    }
    int64_t width = latest / BUCKETS + 1, bucket_count = latest / width + 1;
    Bucket *buckets = calloc((size_t)bucket_count, sizeof(Bucket));
    if (!buckets) return 0;
    bounds->start_up = latest_issue(walk, buckets, width, bucket_count, left);
    free(buckets);
    return 1;
}
