/* Finds each instruction's head, the earliest cycle at which it can issue. Its operands must have arrived, and the
 * ports must have run its ancestors. The result is still a lower bound if some ancestors are left out. */

#include <string.h>

#include "bounds.h"

enum {
    MOST_WAITS = REGISTERS + 8,
    MANY = 8, /* with fewer producers than this, only they are set against the ports, and not their ancestors */
};

void begin_walk(Walk *walk, int64_t position, int stopped) {
    walk->begin = position;
    walk->stopped = stopped;
    for (int i = 0; i < REMEMBERED; i++) walk->remembered[i].word = -1;
}

static int64_t head_of(const Walk *walk, int64_t position) { return walk->heads[position - walk->begin]; }

static void include(const Walk *walk, Set *set, int64_t word, int64_t position, int with_ancestors) {
    int64_t back = word - position / 64;
    if (back >= WORDS) return;
    set->words[WORDS - 1 - back] |= (uint64_t)1 << position % 64;
    const Set *ancestors = &walk->ancestors[position % REACH];
    for (int64_t i = back; with_ancestors && i < WORDS; i++) set->words[i - back] |= ancestors->words[i];
}

/* Jackson's bound: the instructions that cannot start before some cycle all need their ports after it. */
static Drained drain(const Walk *walk, const Set *set, int64_t word) {
    int64_t sorted[REACH]; /* each a head and a slot */
    int count = 0;
    for (int i = 0; i < WORDS; i++)
        for (uint64_t bits = set->words[i]; bits; bits &= bits - 1) {
            int64_t position = (word - (WORDS - 1 - i)) * 64 + __builtin_ctzll(bits);
            if (!walk->holds[position % REACH].cycles) continue;
            int64_t key = head_of(walk, position) * REACH + position % REACH;
            int at = count++;
            for (; at && sorted[at - 1] / REACH > key / REACH; at--) sorted[at] = sorted[at - 1];
            sorted[at] = key;
        }
    Drained drained = {0};
    int64_t halves[PORTS] = {0}, longest[PORTS] = {0};
    while (count--) {
        int slot = (int)(sorted[count] % REACH);
        for (int ports = walk->holds[slot].ports; ports; ports &= ports - 1) {
            int port = __builtin_ctz((unsigned)ports);
            halves[port] += walk->holds[slot].halves;
            longest[port] = later(longest[port], walk->holds[slot].cycles);
            int64_t end = sorted[count] / REACH + (halves[port] + 1) / 2;
            drained.free_at[port] = later(drained.free_at[port], end);
            drained.last_issue = later(drained.last_issue, end - longest[port]);
        }
    }
    return drained;
}

static Drained remembered_drain(Walk *walk, const Set *set, int64_t word) {
    for (int i = 0; i < REMEMBERED; i++)
        if (walk->remembered[i].word == word && !memcmp(&walk->remembered[i].set, set, sizeof(Set)))
            return walk->remembered[i].drained;
    unsigned oldest = walk->asked++ % REMEMBERED;
    walk->remembered[oldest].word = word;
    walk->remembered[oldest].set = *set;
    return walk->remembered[oldest].drained = drain(walk, set, word);
}

Wait wait_for(const Walk *walk, int64_t position, int latency) {
    /* Only while the producer holds a port into Z is the stopped clock sure to run. */
    int running = walk->stopped ? walk->holds[position % REACH].cycles : latency;
    return (Wait){position, running < latency ? running : latency};
}

/* Takes the waits by latency, the longest first: the last of those so far is followed by at least that latency. */
static int64_t crowded_head(Walk *walk, int64_t word, const Wait *waits, int count, int ports, int deep) {
    Set set = {0};
    Drained drained = {0};
    int64_t head = 0, latency = -1;
    for (int i = 0; i < count; i++) latency = later(latency, waits[i].latency);
    while (latency >= 0) {
        int64_t next = -1;
        for (int i = 0; i < count; i++)
            if (waits[i].latency == latency) include(walk, &set, word, waits[i].position, deep);
            else if (waits[i].latency < latency) next = later(next, waits[i].latency);
        drained = deep ? remembered_drain(walk, &set, word) : drain(walk, &set, word);
        head = later(head, drained.last_issue + latency);
        latency = next;
    }
    for (int port = 0; port < PORTS && !(ports & PAIRS); port++)
        if (ports >> port & 1) head = later(head, drained.free_at[port]);
    return head;
}

int64_t head_after(Walk *walk, int64_t position, const Wait *waits, int count, int ports) {
    return crowded_head(walk, position / 64, waits, count, ports, 1);
}

int64_t step(Walk *walk, int64_t position, int is_source) {
    const Graph *graph = walk->graph;
    int64_t place = place_of(walk->trace, position), word = position / 64, head = is_source ? 0 : UNREACHED;
    Wait waits[MOST_WAITS];
    Set ancestors = {0};
    int count = 0;
    for (const Edge *e = graph->edges + graph->first[place]; e < graph->edges + graph->first[place + 1]; e++) {
        int64_t producer = position - e->distance;
        if (!e->carries_data || producer < walk->begin || head_of(walk, producer) == UNREACHED) continue;
        int in_reach = word - producer / 64 < WORDS;
        Wait wait = in_reach ? wait_for(walk, producer, e->latency) : (Wait){producer, walk->stopped ? 0 : e->latency};
        head = later(head, head_of(walk, producer) + wait.latency);
        if (in_reach && count < MOST_WAITS) waits[count++] = wait;
        include(walk, &ancestors, word, producer, 1);
    }
    if (head == UNREACHED) return walk->heads[position - walk->begin] = head;

    const Shape *shape = shape_in(walk->trace, position);
    int ports = walk->machine->ports[shape->unit], slot = (int)(position % REACH);
    if (count > 1) head = later(head, crowded_head(walk, word, waits, count, ports, count >= MANY));
    int unseen = walk->stopped && (stops_clock(walk->machine, shape) || !(ports & BOTH_Z_PORTS));
    walk->ancestors[slot] = ancestors;
    walk->holds[slot].ports = ports & (PAIRS - 1);
    walk->holds[slot].cycles = unseen ? 0 : held_cycles(walk->machine, shape);
    walk->holds[slot].halves = held_halves(walk->machine, shape);
    return walk->heads[position - walk->begin] = head;
}
