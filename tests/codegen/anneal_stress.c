/* Anneals made-up stretches of every shape up to the largest. Each order must be a legal permutation with no two values
 * in one register, and timing a move must give what timing everything again gives.
 */

#include "search.c"

enum { SPAN = 3 };

static int32_t ports[MOST_NODES], cycles[MOST_NODES], queue[MOST_NODES], settle[MOST_NODES];
static int32_t first_edge[MOST_NODES + 1], source[MOST_NODES], delay[MOST_NODES];
static int32_t first_value[LONGEST + 2], value_register[LONGEST];
static int32_t maker[LONGEST], first_user[LONGEST + 1], user[LONGEST];
static uint8_t precedes[LONGEST * LONGEST];

/* SPAN chains, in which each instruction hands a value to the next. */
static Stretch chains(int32_t before, int32_t length, int32_t copies) {
    int32_t nodes = 2 * before + length * copies, edges = 0, values = length > SPAN ? length - SPAN : 0;
    for (int32_t n = 0; n < nodes; n++) {
        ports[n] = n % 5 < 2 ? 1 | PAIRS : 1 + n % 15;
        cycles[n] = ports[n] & PAIRS ? 1 : 1 + n % 4;
        queue[n] = n % 7 < 2;
        settle[n] = 4 + n % 5;
        first_edge[n] = edges;
        if (n >= SPAN) source[edges] = n - SPAN, delay[edges++] = settle[n - SPAN];
    }
    first_edge[nodes] = edges;
    memset(precedes, 0, sizeof precedes);
    for (int32_t n = 0; n < values; n++) {
        precedes[n * length + n + SPAN] = 1;
        value_register[n] = n % RING, maker[n] = n, user[n] = n + SPAN;
        first_user[n + 1] = first_value[n + 2] = n + 1;
    }
    Timing wide = {nodes, {23, 4}, 2, 8, ports, cycles, queue, settle, first_edge, source, delay}, narrow = wide;
    narrow.capacity[0] = 5, narrow.capacity[1] = 1, narrow.width = narrow.weight = 1;
    return (Stretch){
        {wide, narrow}, before, length, copies, .moves = 300, .webs = values + 1,
        precedes, first_value, value_register, maker, first_user, user,
    };
}

static int anneals_legally(const Stretch *s) {
    int16_t order[LONGEST];
    uint8_t turns[LONGEST + 1];
    int32_t held[RING], seen[LONGEST] = {0};
    memset(held, -1, sizeof held);
    amxgen_anneal(s, order, turns);
    for (int32_t at = 0; at < s->length; at++) {
        int32_t n = order[at], used = n - SPAN;
        if (seen[n]++ || (used >= 0 && held[(used + turns[used + 1]) % RING] != used)) return 0;
        if (n + SPAN < s->length) held[(n + turns[n + 1]) % RING] = n;
    }
    return 1;
}

static int retimes_exactly(const Stretch *s) {
    State current = first_state(s);
    Touches touches = {{0}, {0}};
    uint64_t random = 7;
    for (int n = 0; n < s->moves; n++) {
        State next = current;
        Move moved = move(s, &touches, next.order, &random);
        if (moved.last < moved.first) continue;
        time_move(s, &current, &next, moved);
        for (int model = 0; model < MODELS; model++) {
            Timeline blank = next.timelines[model], afresh = blank;
            memset(blank.entry, 0, sizeof blank.entry);
            retime(&s->timings[model], &blank, &afresh, 0, MOST_NODES);
            if (memcmp(afresh.issue, next.timelines[model].issue, sizeof afresh.issue)) return 0;
        }
        current = next;
    }
    return 1;
}

int main(void) {
    const int32_t shapes[][3] = {{0, 1, 1}, {170, 200, 1}, {0, 7, 18}, {33, LONGEST, 3}};
    for (int n = 0; n < 4; n++) {
        Stretch s = chains(shapes[n][0], shapes[n][1], shapes[n][2]);
        if (!anneals_legally(&s)) return 1;
        if (!retimes_exactly(&s)) return 2;
    }
    return 0;
}
