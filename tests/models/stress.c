/* For the sanitizers: random traces on random machines, up to the limits of every parameter. */

#include <stdlib.h>

#include "simulator.h"

enum { SHAPES = UNITS };

static int below(int bound) { return rand() % bound; }

static int32_t extreme(int least, int most) { return below(4) ? least + below(most - least + 1) : most; }

static int trial(int64_t length) {
    Machine machine = {
        .capacity = {extreme(1, 128), extreme(1, 128)},
        .dispatch_width = extreme(1, 8),
        .renamed = below(2),
        .overwrite = extreme(0, 32),
        .repeated_store = extreme(1, 128),
        .overlapping_store = extreme(1, 128),
        .core_store = {extreme(0, 256), extreme(0, 256)},
    };
    for (int unit = 0; unit < UNITS; unit++) {
        machine.ports[unit] = 1 + below(2 * PAIRS - 1);
        machine.cycles[unit] = extreme(1, 32);
        machine.split[unit] = extreme(0, 32);
        machine.queue[unit] = below(QUEUES);
        machine.forward[unit] = extreme(1, 256);
        machine.reload[unit] = below(2) * extreme(0, 32);
        for (int to = 0; to < UNITS; to++) machine.latency[unit][to] = extreme(1, 128);
    }
    Shape *shapes = calloc(SHAPES, sizeof(Shape));
    const Shape *pointers[SHAPES];
    for (int s = 0; s < SHAPES; s++) {
        for (int count = below(3) ? 2 : 64; count--;) shapes[s].read[below(REGISTERS)] = UINT64_MAX >> 8 * below(2);
        for (int count = below(3) ? 1 : 64; count--;) shapes[s].written[below(REGISTERS)] = UINT64_MAX >> 8 * below(2);
        shapes[s].unit = s;
        shapes[s].passes = extreme(1, 4);
        shapes[s].loads = s % 4 == 1;
        shapes[s].stores = s % 4 == 2;
        pointers[s] = &shapes[s];
    }
    int64_t *which = malloc((size_t)length * sizeof(int64_t));
    uint64_t *addresses = malloc((size_t)length * sizeof(uint64_t));
    uint8_t *core_stores = malloc((size_t)length);
    Event *events = malloc((size_t)length * sizeof(Event));
    for (int64_t i = 0; i < length; i++) {
        core_stores[i] = (uint8_t)(below(20) ? 0 : 1 + below(2));
        which[i] = below(SHAPES);
        addresses[i] = (uint64_t)below(below(2) ? 512 : 1 << 30);
    }
    Trace trace = {length, SHAPES, pointers, which, addresses, below(2) ? core_stores : NULL};
    double cycles = amxgen_simulate(&trace, &machine, events), bound = amxgen_recurrence(&trace, &machine);
    free(shapes);
    free(which);
    free(addresses);
    free(core_stores);
    free(events);
    return bound >= 0 && cycles >= 0.99 * bound;
}

int main(void) {
    for (int round = 0; round < 120; round++)
        if (!trial(round < 100 ? 1 + below(40) : 1 + below(3000))) return 1;
    return 0;
}
