/* Simulated annealing over the order of a stretch of allocated instructions, timed out of order.
 *
 * The nodes are `before` fixed ones, then `copies` of the stretch (several for a loop body), then fixed ones again.
 * Only integers are used, so the result is the same on every machine. anneal.py mirrors the structures.
 */

#include <stdint.h>
#include <string.h>

enum { MOST_NODES = 1024, MOST_PORTS = 3, FARTHEST_MOVE = 64, JUDGED = 16, JUDGED_WEIGHT = 64 };

typedef struct {
    int32_t count, before, length, copies, window, width, moves, heat;
    const int32_t *ports, *cycles;         /* by node; ports as bits */
    const int32_t *first, *target, *delay; /* the timing edges out of node n are first[n] to first[n + 1] - 1 */
    const uint8_t *precedes;               /* length × length: whether one of the stretch must stay before another */
} Stretch;

typedef struct {
    const Stretch *stretch;
    int32_t sources[MOST_NODES];
    uint64_t random;
} Search;

static uint32_t draw(Search *search, uint32_t bound) {
    search->random = search->random * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((search->random >> 33) * bound >> 31);
}

static int32_t node_at(const Stretch *s, const int32_t *order, int32_t position) {
    int32_t offset = position - s->before;
    if (offset < 0 || offset >= s->length * s->copies) return position;
    return position - offset % s->length + order[offset % s->length];
}

/* Mostly when the last nodes issue, and a little when all do, which gives the search a slope on a plateau. */
static int64_t score(const Search *search, const int32_t *order) {
    const Stretch *s = search->stretch;
    int32_t unmet[MOST_NODES], ready[MOST_NODES], waiting[MOST_NODES], free_at[MOST_PORTS] = {0};
    memcpy(unmet, search->sources, sizeof(int32_t) * (size_t)s->count);
    memset(ready, 0, sizeof(int32_t) * (size_t)s->count);
    int64_t total = 0;
    for (int32_t now = 0, entered = 0, held = 0, issued = 0; issued < s->count; now++) {
        for (int32_t n = 0; n < s->width && held < s->window && entered < s->count; n++)
            waiting[held++] = node_at(s, order, entered++);
        int32_t busy = 0, kept = 0;
        for (int port = 0; port < MOST_PORTS; port++) busy |= (free_at[port] > now) << port;
        for (int32_t n = 0; n < held; n++) {
            int32_t node = waiting[n];
            if (s->ports[node] & busy || unmet[node] || ready[node] > now) {
                waiting[kept++] = node;
                continue;
            }
            busy |= s->ports[node];
            for (int32_t ports = s->ports[node]; ports; ports &= ports - 1)
                free_at[__builtin_ctz((unsigned)ports)] = now + s->cycles[node];
            for (int32_t edge = s->first[node]; edge < s->first[node + 1]; edge++) {
                int32_t target = s->target[edge], arrival = now + s->delay[edge];
                unmet[target]--;
                if (arrival > ready[target]) ready[target] = arrival;
            }
            total += ++issued > s->count - JUDGED ? (int64_t)now * JUDGED_WEIGHT : now;
        }
        held = kept;
    }
    return total;
}

/* Carries one instruction up or down, along with those on the way that must stay on that side of it. */
static void move(Search *search, const int32_t *order, int32_t *moved) {
    const Stretch *s = search->stretch;
    int32_t from = (int32_t)draw(search, (uint32_t)s->length), step = draw(search, 2) ? 1 : -1;
    int32_t reach = 1 + (int32_t)draw(search, 1 + draw(search, FARTHEST_MOVE));
    int32_t carried[FARTHEST_MOVE + 1] = {order[from]}, carrying = 1, out = from;
    memcpy(moved, order, sizeof(int32_t) * (size_t)s->length);
    for (int32_t at = from + step; reach && at >= 0 && at < s->length; at += step, reach--) {
        int32_t node = order[at], bound = 0;
        for (int32_t n = 0; n < carrying; n++)
            bound |= s->precedes[step > 0 ? carried[n] * s->length + node : node * s->length + carried[n]];
        if (bound) {
            carried[carrying++] = node;
        } else {
            moved[out] = node;
            out += step;
        }
    }
    for (int32_t n = 0; n < carrying; n++) moved[out + n * step] = carried[n];
}

/* Writes the best order found to `best`. */
void amxgen_anneal(const Stretch *s, int32_t *best) {
    Search search = {.stretch = s, .random = 1};
    int32_t order[MOST_NODES], moved[MOST_NODES];
    size_t bytes = sizeof(int32_t) * (size_t)s->length;
    for (int32_t edge = 0; edge < s->first[s->count]; edge++) search.sources[s->target[edge]]++;
    for (int32_t n = 0; n < s->length; n++) best[n] = order[n] = n;
    int64_t current = score(&search, order), least = current;
    for (int32_t left = s->moves; left; left--) {
        move(&search, order, moved);
        if (!memcmp(order, moved, bytes)) continue;
        int64_t next = score(&search, moved);
        if (next > current + (int64_t)draw(&search, (uint32_t)s->heat) * left / s->moves) continue;
        memcpy(order, moved, bytes);
        current = next;
        if (current < least) {
            least = current;
            memcpy(best, order, bytes);
        }
    }
}
