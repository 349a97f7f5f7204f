/* Declares what the parts of the annealer share. stretch.py mirrors Timing and Stretch. Only integers are used, so
 * that the result is the same on every machine.
 */

#include <stdint.h>

enum {
    MOST_NODES = 1024,
    LONGEST = 319, /* instructions in the stretch */
    MOST_PORTS = 4,
    PAIRS = 1 << MOST_PORTS, /* among a node's ports: two such nodes can share a cycle */
    QUEUES = 2,
    MODELS = 2,
    RING = 8,
    REGISTERS = 2 * RING,
    MOST_VALUES = RING * LONGEST + REGISTERS,
};

/* The nodes under one model. Where an array is named first_..., item n's entries run from first[n] to first[n + 1]. */
typedef struct {
    int32_t nodes, capacity[QUEUES], width, weight;
    const int32_t *ports, *cycles, *queue;      /* by node; ports as bits */
    const int32_t *settle;                      /* by node: the cycles after which nothing still waits for it */
    const int32_t *first_edge, *source, *delay; /* the edges into a node */
} Timing;

/* The nodes are `before` fixed ones, `copies` of the stretch (several of a loop's body), and fixed ones again. */
typedef struct {
    Timing timings[MODELS];
    int32_t before, length, copies, moves, webs;
    const uint8_t *precedes; /* length × length: whether one must stay before another */
    /* A web is values of X or Y that can only turn round their ring together. Web 0 holds all that cannot turn. */
    const int32_t *first_value, *value_register;
    const int32_t *maker;             /* by value; -1 if it is there from the start */
    const int32_t *first_user, *user; /* `length` stands for the code that follows */
} Stretch;

typedef struct {
    int16_t node[MOST_NODES];  /* by position */
    int32_t entry[MOST_NODES]; /* by position: the cycle in which it enters the window */
    int32_t issue[MOST_NODES]; /* by node */
} Timeline;

/* The registers that each instruction of the stretch reads and writes, as bits. */
typedef struct {
    uint16_t reads[LONGEST + 1], writes[LONGEST + 1];
} Touches;

static inline int32_t draw(uint64_t *random, int32_t bound) {
    *random = *random * 6364136223846793005u + 1442695040888963407u;
    return (int32_t)((*random >> 33) * (uint32_t)bound >> 31);
}

/* `timeline` is a copy of `old` whose nodes from position `first` to `last` have moved. Brings its times up to date. */
void retime(const Timing *t, const Timeline *old, Timeline *timeline, int32_t first, int32_t last);

/* An order lists the instructions of the stretch, each by its first position. `turns` is by web. */
void find_touches(const Stretch *s, const uint8_t *turns, Touches *touches);
/* Turns webs until no two values meet in a register. Returns 0 on giving up. */
int place_webs(const Stretch *s, const int16_t *order, uint8_t *turns, uint64_t *random);

/* Writes the best order found, and how far each web turns for it. */
void amxgen_anneal(const Stretch *s, int16_t *best_order, uint8_t *best_turns);
