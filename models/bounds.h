/* Declares what the arguments for a lower bound share. docs/certificates.md gives each of them. */

#include "simulator.h"

enum {
    WORDS = 4,
    REACH = 64 * WORDS, /* how far back a walk remembers an instruction's ancestors */
    UNREACHED = -1,
    BOTH_Z_PORTS = 3, /* the z port and the row port */
    REMEMBERED = 4,
};

/* Cycles per call that each argument proves. `core.py` mirrors it. */
typedef struct {
    double recurrence, start_up;
    double room[2], shared_half[2]; /* each on the plain clock, then on the stopped one */
} Bounds;

/* Some of the instructions within reach of a position. The last word is that of the position itself. */
typedef struct {
    uint64_t words[WORDS];
} Set;

/* The earliest that the last of a set can issue, and that each port can be done with them all. */
typedef struct {
    int64_t last_issue, free_at[PORTS];
} Drained;

/* The instruction at this position must have issued this many cycles before. */
typedef struct {
    int64_t position, latency;
} Wait;

/* Follows the data through a stretch of the trace, no longer than one call, and finds each instruction's head: the
 * earliest cycle at which any schedule can issue it. Positions count on through the repeated calls. */
typedef struct {
    const Trace *trace;
    const Machine *machine;
    const Graph *graph;
    int64_t *heads; /* from `begin` on */
    int64_t begin;
    int stopped; /* the clock stands still while an instruction holds both ports into Z */
    Set ancestors[REACH];
    struct {
        int ports, cycles, halves;
    } holds[REACH];
    struct {
        int64_t word;
        Set set;
        Drained drained;
    } remembered[REMEMBERED]; /* the readers of a tile all ask about the same ancestors */
    unsigned asked;
} Walk;

static inline int64_t place_of(const Trace *trace, int64_t position) {
    while (position >= trace->length) position -= trace->length;
    return position;
}

static inline const Shape *shape_in(const Trace *trace, int64_t position) {
    return trace->shapes[trace->which[place_of(trace, position)]];
}

/* The fewest cycles for which it holds its ports. */
static inline int held_cycles(const Machine *machine, const Shape *shape) {
    return machine->ports[shape->unit] & PAIRS ? 1 : shape->passes * machine->cycles[shape->unit];
}

/* Its load on them in half cycles, since two can share a cycle. */
static inline int held_halves(const Machine *machine, const Shape *shape) {
    return machine->ports[shape->unit] & PAIRS ? 1 : 2 * held_cycles(machine, shape);
}

static inline int stops_clock(const Machine *machine, const Shape *shape) {
    return (machine->ports[shape->unit] & (BOTH_Z_PORTS | PAIRS)) == BOTH_Z_PORTS;
}

static inline int64_t later(int64_t a, int64_t b) { return a > b ? a : b; }

void begin_walk(Walk *walk, int64_t position, int stopped);
/* Takes each position in turn. A source issues at 0 or later; what descends from no source is UNREACHED. */
int64_t step(Walk *walk, int64_t position, int is_source);
/* A wait for a position within reach, as the walk's clock counts it. */
Wait wait_for(const Walk *walk, int64_t position, int latency);
/* The head of an instruction that holds these ports, and comes after `position` and after these waits. */
int64_t head_after(Walk *walk, int64_t position, const Wait *waits, int count, int ports);

/* Each returns 0 if memory ran out. */
int bound_start_up(Walk *walk, Bounds *bounds);
int bound_room(Walk *walk, Bounds *bounds);
/* 0, or negative if memory ran out. */
double amxgen_bounds(const Trace *trace, const Machine *machine, Bounds *bounds);
