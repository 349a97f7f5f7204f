/* Simulates the model's out-of-order machine, but only for the cycles that a move changes.
 * A property test holds it to models/simulator.c, cycle for cycle: change the two together.
 */

#include <string.h>

#include "anneal.h"

enum {
    WORDS = MOST_NODES / 64,
    PORT_SETS = 1 << MOST_PORTS,
    WHEEL = 512, /* cycles; longer than any latency that the parameters allow */
    CHECK_INTERVAL = 4,
    NONE = -1,
    NOT_YET = INT32_MAX,
};

/* The bit sets and the lists hold positions. */
typedef struct {
    const Timing *timing;
    Timeline *timeline;
    int32_t now, entered, waiting[QUEUES], oldest, free_at[MOST_PORTS];
    uint64_t ready[WORDS], pairing[WORDS], blocked_by[WORDS][PORT_SETS];
    int16_t next[MOST_NODES], wheel[WHEEL], sleepers[MOST_NODES];
} Machine;

/* Puts an instruction to sleep on a source that has not issued, else until its operands arrive. */
static void resolve(Machine *m, int32_t at) {
    const Timing *t = m->timing;
    int32_t node = m->timeline->node[at], arrival = 0;
    int16_t *list = NULL;
    for (int32_t edge = t->first_edge[node + 1] - 1; edge >= t->first_edge[node] && !list; edge--) {
        int32_t issue = m->timeline->issue[t->source[edge]];
        if (issue == NOT_YET) list = &m->sleepers[t->source[edge]];
        else if (issue + t->delay[edge] > arrival) arrival = issue + t->delay[edge];
    }
    if (!list && arrival <= m->now) {
        m->ready[at / 64] |= (uint64_t)1 << at % 64;
        return;
    }
    if (!list) list = &m->wheel[arrival % WHEEL];
    m->next[at] = *list;
    *list = (int16_t)at;
}

static void enter(Machine *m, int32_t at) {
    int32_t node = m->timeline->node[at], ports = m->timing->ports[node];
    for (int busy = 0; busy < PORT_SETS; busy++) m->blocked_by[at / 64][busy] |= (uint64_t)!!(busy & ports) << at % 64;
    m->pairing[at / 64] |= (uint64_t)!!(ports & PAIRS) << at % 64;
    m->timeline->issue[node] = NOT_YET;
    m->sleepers[node] = NONE;
    m->waiting[m->timing->queue[node]]++;
    resolve(m, at);
}

static void occupy(Machine *m, int32_t node) {
    int32_t until = m->timeline->issue[node] + m->timing->cycles[node];
    for (int port = 0; port < MOST_PORTS; port++)
        if (m->timing->ports[node] >> port & 1 && until > m->free_at[port]) m->free_at[port] = until;
}

/* Issues the oldest of `able`, which are positions in one word, and returns its ports. */
static int32_t issue(Machine *m, int32_t word, uint64_t able) {
    int32_t node = m->timeline->node[word * 64 + __builtin_ctzll(able)];
    m->ready[word] ^= able & -able;
    m->waiting[m->timing->queue[node]]--;
    m->timeline->issue[node] = m->now;
    occupy(m, node);
    for (int32_t at = m->sleepers[node], next; at != NONE; at = next) {
        next = m->next[at];
        resolve(m, at);
    }
    return m->timing->ports[node];
}

static void issue_partner(Machine *m, int32_t word) {
    while (word * 64 < m->entered && !(m->ready[word] & m->pairing[word])) word++;
    if (word * 64 < m->entered) issue(m, word, m->ready[word] & m->pairing[word]);
}

static int has_room(const Machine *m) {
    int32_t queue = m->timing->queue[m->timeline->node[m->entered]];
    return m->waiting[queue] < m->timing->capacity[queue];
}

static void run_cycle(Machine *m) {
    const Timing *t = m->timing;
    Timeline *timeline = m->timeline;
    for (int32_t at = m->wheel[m->now % WHEEL]; at != NONE; at = m->next[at])
        m->ready[at / 64] |= (uint64_t)1 << at % 64;
    m->wheel[m->now % WHEEL] = NONE;
    for (int32_t n = 0; n < t->width && m->entered < t->nodes && has_room(m); n++) {
        timeline->entry[m->entered] = m->now;
        enter(m, m->entered++);
    }
    int32_t busy = 0;
    for (int port = 0; port < MOST_PORTS; port++) busy |= (m->free_at[port] > m->now) << port;
    for (int32_t word = m->oldest / 64; word * 64 < m->entered; word++)
        for (uint64_t able; (able = m->ready[word] & ~m->blocked_by[word][busy]);) {
            int32_t ports = issue(m, word, able);
            if (ports & PAIRS) issue_partner(m, word);
            busy |= ports & ~PAIRS;
        }
    while (m->oldest < m->entered && timeline->issue[timeline->node[m->oldest]] != NOT_YET) m->oldest++;
}

/* Whether the machine is where it was `shift` cycles earlier in the old timeline, so that the rest will be too. */
static int has_caught_up(const Machine *m, const Timeline *old, int32_t shift) {
    if (old->entry[m->entered] + shift <= m->now) return 0;
    for (int32_t at = m->entered - 1; at >= 0; at--) {
        int32_t node = m->timeline->node[at], is = m->timeline->issue[node], was = old->issue[node] + shift;
        int32_t settled = m->now - m->timing->settle[node];
        if (is == NOT_YET) {
            if (was <= m->now || node != old->node[at]) return 0; /* its place decides who gets a port first */
        } else if (is != was && (is > settled || was > settled)) {
            return 0;
        }
    }
    return 1;
}

void retime(const Timing *t, const Timeline *old, Timeline *timeline, int32_t first, int32_t last) {
    Machine machine, *m = &machine;
    m->timing = t;
    m->timeline = timeline;
    /* What now stands at `first` may have another queue, and so enter as early as the one before it. */
    m->now = first ? old->entry[first - 1] : 0;
    m->oldest = 0;
    memset(m->waiting, 0, sizeof m->waiting);
    memset(m->pairing, 0, sizeof m->pairing);
    memset(m->free_at, 0, sizeof m->free_at);
    memset(m->ready, 0, sizeof m->ready);
    memset(m->blocked_by, 0, sizeof m->blocked_by);
    memset(m->wheel, NONE, sizeof m->wheel);
    for (m->entered = 0; old->entry[m->entered] < m->now; m->entered++) {
        int32_t node = old->node[m->entered];
        if (old->issue[node] >= m->now) enter(m, m->entered);
        else if (old->issue[node] + t->cycles[node] > m->now) occupy(m, node);
    }
    while (m->oldest < m->entered && timeline->issue[timeline->node[m->oldest]] != NOT_YET) m->oldest++;
    for (; m->oldest < t->nodes; m->now++) {
        run_cycle(m);
        if (m->entered <= last || m->entered == t->nodes || m->now % CHECK_INTERVAL) continue;
        int32_t shift = timeline->entry[m->entered - 1] - old->entry[m->entered - 1];
        if (!has_caught_up(m, old, shift)) continue;
        for (int32_t at = m->oldest; at < t->nodes; at++) {
            int32_t node = timeline->node[at];
            if (at >= m->entered) timeline->entry[at] = old->entry[at] + shift;
            if (at >= m->entered || timeline->issue[node] == NOT_YET) timeline->issue[node] = old->issue[node] + shift;
        }
        return;
    }
}
