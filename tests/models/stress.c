/* For the sanitizers: random traces on random machines, up to the limits of every parameter. */

#include <stdlib.h>

#include "bounds.h"

enum { SHAPES = UNITS };

static int below(int bound) { return rand() % bound; }

static int32_t extreme(int least, int most) { return below(4) ? least + below(most - least + 1) : most; }

/* Where its state never recurs the simulator takes a mean, which may be a little low. */
static int is_under(const Bounds *b, double cycles) {
    const double all[] = {b->recurrence, b->start_up, b->room[0], b->room[1], b->shared_half[0], b->shared_half[1]};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (all[i] < 0 || cycles < 0.99 * all[i]) return 0;
    return 1;
}

static int trial(int64_t length, int tiles) {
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
        if (tiles) {
            /* The whole of Z, a half of it, or one of its first rows: read, replaced or changed in place. */
            int stride = below(2) ? 1 + below(2) : 64, first = below(stride < 64 ? stride : 4), effect = 1 + below(3);
            for (int row = 0; row < REGISTERS - XY_REGISTERS; row++) {
                shapes[s].read[XY_REGISTERS + row] = row % stride == first && effect & 1 ? UINT64_MAX : 0;
                shapes[s].written[XY_REGISTERS + row] = row % stride == first && effect & 2 ? UINT64_MAX : 0;
            }
        }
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
    Bounds bounds;
    int is_bounded = amxgen_bounds(&trace, &machine, &bounds) == 0 && bounds.recurrence == bound;
    free(shapes);
    free(which);
    free(addresses);
    free(core_stores);
    free(events);
    return is_bounded && is_under(&bounds, cycles);
}

int main(void) {
    for (int round = 0; round < 120; round++)
        if (!trial(round < 100 ? 1 + below(40) : 1 + below(3000), round % 2)) return 1;
    return 0;
}
