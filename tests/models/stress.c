/* For the sanitizers: random traces on random machines, up to the limits of every parameter. */

#include <stdlib.h>

#include "simulator.h"

enum { SHAPES = 12 };

static int below(int bound) { return rand() % bound; }

static int32_t extreme(int least, int most) { return below(4) ? least + below(most - least + 1) : most; }

static int trial(int64_t length) {
    Machine machine = {extreme(1, 128), extreme(1, 8),   below(2), extreme(0, 32), extreme(1, 128),
                       extreme(1, 128), extreme(1, 128), {0},      {0},            {{0}}};
    for (int unit = 0; unit < UNITS; unit++) {
        machine.ports[unit] = 1 + below((1 << PORTS) - 1);
        machine.cycles[unit] = extreme(1, 32);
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
    Event *events = malloc((size_t)length * sizeof(Event));
    for (int64_t i = 0; i < length; i++) {
        which[i] = below(SHAPES);
        addresses[i] = (uint64_t)below(below(2) ? 512 : 1 << 30);
    }
    Trace trace = {length, SHAPES, pointers, which, addresses};
    double cycles = amxgen_simulate(&trace, &machine, events), bound = amxgen_recurrence(&trace, &machine);
    free(shapes);
    free(which);
    free(addresses);
    free(events);
    return bound >= 0 && cycles >= 0.99 * bound;
}

int main(void) {
    for (int round = 0; round < 120; round++)
        if (!trial(round < 100 ? 1 + below(40) : 1 + below(3000))) return 1;
    return 0;
}
