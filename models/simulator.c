/* Finds a trace's cycles per call in steady state, and on request one call's timeline.
 *
 * Each cycle, instructions enter their queues in order, and then the oldest that have their operands and ports leave.
 * Instructions are numbered on through the repeated calls.
 */

#include <stdlib.h>

#include "simulator.h"

enum {
    RING = 2 * HORIZON,
    WHEEL = 512, /* cycles; longer than any latency that the parameters allow */
    PORT_SETS = 2 * PAIRS,
    CHECKPOINTS = 256,
    NONE = -1,
};

typedef struct {
    int64_t number, place, entry, ready, issue, finish, culprit;
    const Edge *unchecked; /* the edges below this one are still to be looked at */
    int32_t cause, next, sleepers;
} Slot;

typedef struct {
    int count;
    int64_t numbers[HORIZON];
} Heap;

typedef struct {
    const Trace *trace;
    const Machine *machine;
    Graph graph;
    int64_t now, entered, place, last_entry, last_issued, opener, free_at[PORTS], holder[PORTS];
    int waiting[QUEUES];
    Cause held_back;       /* what kept the next instruction out in the last cycle; DISPATCH if nothing did */
    uint32_t queued;       /* one bit for each heap that is not empty */
    int32_t settle[UNITS]; /* cycles until a result has reached every consumer */
    Event *events;
    int64_t recorded_from, unrecorded;
    int32_t wheel[WHEEL];
    Slot slots[RING];
    Heap ready[PORT_SETS]; /* by the set of ports needed */
} Simulation;

static Slot *slot_of(Simulation *s, int64_t number) { return &s->slots[number & (RING - 1)]; }

static const Shape *shape_of(const Simulation *s, const Slot *slot) {
    return s->trace->shapes[s->trace->which[slot->place]];
}

static void push(Simulation *s, const Slot *slot) {
    int ports = s->machine->ports[shape_of(s, slot)->unit];
    Heap *heap = &s->ready[ports];
    int i = heap->count++;
    for (; i && heap->numbers[(i - 1) / 2] > slot->number; i = (i - 1) / 2) heap->numbers[i] = heap->numbers[(i - 1) / 2];
    heap->numbers[i] = slot->number;
    s->queued |= 1u << ports;
}

static Slot *pop(Simulation *s, int ports) {
    Heap *heap = &s->ready[ports];
    int64_t oldest = heap->numbers[0], last = heap->numbers[--heap->count];
    int i = 0;
    for (int child; (child = 2 * i + 1) < heap->count; i = child) {
        child += child + 1 < heap->count && heap->numbers[child + 1] < heap->numbers[child];
        if (heap->numbers[child] > last) break;
        heap->numbers[i] = heap->numbers[child];
    }
    heap->numbers[i] = last;
    if (!heap->count) s->queued &= ~(1u << ports);
    return slot_of(s, oldest);
}

/* Puts an instruction to sleep on a producer that has not issued, else until its operands arrive. */
static void resolve(Simulation *s, Slot *slot) {
    int32_t *list = NULL;
    for (const Edge *first = s->graph.edges + s->graph.first[slot->place]; slot->unchecked > first; slot->unchecked--) {
        const Edge *edge = slot->unchecked - 1;
        if (edge->distance >= HORIZON || edge->distance > slot->number) continue;
        Slot *producer = slot_of(s, slot->number - edge->distance);
        if (producer->issue == NONE) {
            list = &producer->sleepers;
            break;
        }
        if (producer->issue + edge->latency >= slot->ready) {
            slot->ready = producer->issue + edge->latency;
            slot->cause = edge->cause;
            slot->culprit = producer->number;
        }
    }
    if (!list && slot->ready <= s->now) {
        push(s, slot);
        return;
    }
    if (!list) list = &s->wheel[slot->ready % WHEEL];
    slot->next = *list;
    *list = (int32_t)(slot - s->slots);
}

static void wake(Simulation *s, int32_t *list) {
    int32_t next = *list;
    for (*list = NONE; next != NONE;) {
        Slot *slot = &s->slots[next];
        next = slot->next;
        resolve(s, slot);
    }
}

static void issue(Simulation *s, Slot *slot, int ports) {
    const Shape *shape = shape_of(s, slot);
    int busy = shape->passes * s->machine->cycles[shape->unit];
    if (s->trace->addresses[slot->place] % LINE_BYTES) busy += s->machine->split[shape->unit];
    for (int port = 0; port < PORTS; port++) {
        if (!(ports >> port & 1)) continue;
        if (s->free_at[port] == s->now || (s->free_at[port] > s->now && slot->ready < s->now)) {
            slot->cause = PORT;
            /* A timeline cannot point into the call after its own. */
            if (s->holder[port] - s->trace->length < s->recorded_from) slot->culprit = s->holder[port];
        }
        s->free_at[port] = s->now + busy;
        s->holder[port] = slot->number;
    }
    int64_t last_pass = s->now + busy - s->machine->cycles[shape->unit];
    slot->issue = s->now;
    slot->finish = last_pass + s->settle[shape->unit];
    s->last_issued = slot->number;
    s->waiting[s->machine->queue[shape->unit]]--;
    if (slot->number >= s->recorded_from && slot->number - s->recorded_from < s->trace->length) {
        int64_t finish = last_pass + s->machine->latency[shape->unit][shape->unit];
        int32_t distance = (int32_t)(slot->number - slot->culprit);
        s->events[slot->place] = (Event){slot->entry, s->now, finish, slot->cause, distance};
        s->unrecorded--;
    }
    wake(s, &slot->sleepers);
}

static void issue_all(Simulation *s) {
    int busy = 0;
    for (int port = 0; port < PORTS; port++) busy |= (s->free_at[port] > s->now) << port;
    for (;;) {
        int best = 0;
        for (uint32_t queued = s->queued; queued; queued &= queued - 1) {
            int ports = __builtin_ctz(queued);
            if (!(ports & busy) && (!best || s->ready[ports].numbers[0] < s->ready[best].numbers[0])) best = ports;
        }
        if (!best) return;
        issue(s, pop(s, best), best);
        if (best & PAIRS && s->ready[best].count) issue(s, pop(s, best), best);
        busy |= best;
    }
}

static int next_queue(const Simulation *s) {
    return s->machine->queue[s->trace->shapes[s->trace->which[s->place]]->unit];
}

/* What keeps the next instruction from entering now; DISPATCH if nothing does. */
static Cause obstacle(Simulation *s) {
    int queue = next_queue(s), core_store = s->trace->core_stores ? s->trace->core_stores[s->place] : 0;
    if (s->waiting[queue] >= s->machine->capacity[queue]) return queue ? STORE_QUEUE : WINDOW;
    const Slot *far = slot_of(s, s->entered - HORIZON);
    if (s->entered >= HORIZON && (far->issue == NONE || far->finish > s->now)) return WINDOW;
    return core_store && s->now < s->last_entry + s->machine->core_store[core_store - 1] ? CORE_STORE : DISPATCH;
}

static void enter(Simulation *s) {
    if (s->held_back != DISPATCH) s->opener = s->last_issued;
    /* If nothing has held an instruction back for a whole call, dispatch alone has set the pace. */
    int64_t call_before = s->entered - s->trace->length;
    Slot *slot = slot_of(s, s->entered);
    *slot = (Slot){
        .number = s->entered,
        .place = s->place,
        .entry = s->now,
        .ready = s->now,
        .issue = NONE,
        .culprit = s->held_back != DISPATCH || s->opener > call_before ? s->opener : call_before,
        .unchecked = s->graph.edges + s->graph.first[s->place + 1],
        .cause = s->held_back,
        .sleepers = NONE,
    };
    s->entered++;
    s->last_entry = s->now;
    s->waiting[next_queue(s)]++;
    if (++s->place == s->trace->length) s->place = 0;
    resolve(s, slot);
}

/* Runs until `target` instructions have entered. `used` carries the part of the cycle's width already taken. */
static void run_to(Simulation *s, int64_t target, int *used) {
    for (;;) {
        for (; *used < s->machine->dispatch_width && obstacle(s) == DISPATCH; ++*used) {
            if (s->entered == target) return;
            enter(s);
        }
        s->held_back = obstacle(s);
        issue_all(s);
        *used = 0;
        wake(s, &s->wheel[++s->now % WHEEL]);
    }
}

/* A hash of all that decides the future: which instructions wait, and when those still in flight issued. */
static uint64_t signature(Simulation *s, int used) {
    uint64_t hash = (uint64_t)used;
    for (int64_t back = 1; back <= HORIZON && back <= s->entered; back++) {
        const Slot *slot = slot_of(s, s->entered - back);
        if (slot->issue != NONE && slot->finish <= s->now) continue;
        int64_t age = slot->issue == NONE ? 0 : s->now - slot->issue + 1;
        hash = (hash ^ hash >> 29 ^ (uint64_t)(back << 16 | age)) * 0x9E3779B97F4A7C15u;
    }
    return hash;
}

/* Steady state is reached when the state recurs at the same place in the trace. Failing that, take a mean. */
static double steady_cycles(Simulation *s, int *used) {
    int64_t n = s->trace->length, calls = (127 + n) / n, times[CHECKPOINTS];
    uint64_t signatures[CHECKPOINTS];
    for (int k = 0;; k++) {
        run_to(s, (n < 2048 ? n / 2 : 1024) + k * calls * n, used);
        times[k] = s->now;
        signatures[k] = signature(s, *used);
        int since = k - 1;
        while (since >= 0 && signatures[since] != signatures[k]) since--;
        if (since < 0 && (k == CHECKPOINTS - 1 || (k >= 8 && k * n > 1 << 17))) since = k / 2;
        if (since >= 0) return (double)(times[k] - times[since]) / (double)((k - since) * calls);
    }
}

static int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

static void start(Simulation *s) {
    const Machine *machine = s->machine;
    s->now = s->entered = s->place = s->last_entry = s->unrecorded = s->queued = 0;
    s->held_back = DISPATCH;
    for (int queue = 0; queue < QUEUES; queue++) s->waiting[queue] = 0;
    s->last_issued = s->opener = NONE;
    s->recorded_from = INT64_MAX;
    for (int port = 0; port < PORTS; port++) s->free_at[port] = s->holder[port] = NONE;
    for (int cycle = 0; cycle < WHEEL; cycle++) s->wheel[cycle] = NONE;
    for (int ports = 0; ports < PORT_SETS; ports++) s->ready[ports].count = 0;
    int32_t store = larger(machine->repeated_store, machine->overlapping_store);
    for (int unit = 0; unit < UNITS; unit++) {
        store = larger(store, machine->forward[unit]);
        s->settle[unit] = larger(machine->cycles[unit], larger(machine->overwrite, machine->reload[unit]));
        for (int to = 0; to < UNITS; to++) s->settle[unit] = larger(s->settle[unit], machine->latency[unit][to]);
    }
    for (int64_t i = 0; i < s->trace->shape_count; i++) {
        const Shape *shape = s->trace->shapes[i];
        if (shape->stores) s->settle[shape->unit] = larger(s->settle[shape->unit], store);
    }
}

double amxgen_simulate(const Trace *trace, const Machine *machine, Event *events) {
    Simulation *s = malloc(sizeof(Simulation));
    if (!s) return -1;
    s->trace = trace;
    s->machine = machine;
    s->events = events;
    double cycles = -1;
    if (build_graph(trace, machine, &s->graph)) {
        int used = 0;
        start(s);
        cycles = steady_cycles(s, &used);
        if (events) {
            s->recorded_from = s->entered + trace->length - s->place;
            s->unrecorded = trace->length;
            while (s->unrecorded) run_to(s, s->entered + HORIZON, &used);
        }
    }
    free_graph(&s->graph);
    free(s);
    return cycles;
}
